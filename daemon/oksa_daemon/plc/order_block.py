"""An order's name in the PLC's registers: UTF-8, with the first of each two bytes in a word's high byte."""

import struct

from oksa_daemon.plc.registers import ORDER_WORDS
from oksa_fastpath.errors import OksaError

_WORDS = struct.Struct(f">{ORDER_WORDS}H")


def text_words(text: str) -> list[int]:
    """Return the words that hold a name, filled up with zeros."""
    return list(_WORDS.unpack(text.encode().ljust(_WORDS.size, b"\0")))


def words_text(words: list[int]) -> str:
    """Return the name that ends at the first zero byte. Raises OksaError if it is not UTF-8."""
    try:
        return _WORDS.pack(*words).partition(b"\0")[0].decode()
    except UnicodeError:
        raise OksaError("order_name is not text in ASCII or UTF-8") from None


def as_number(name: str | None) -> int:
    """Return the number that a name is, or 0 unless it is one of 32 bits."""
    return int(name) if name and name.isascii() and name.isdigit() and int(name) < 2**32 else 0
