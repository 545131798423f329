"""The order in force: the name of the batch, or of the roll or coil, that the next piece belongs to."""

import unicodedata
from pathlib import Path

from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import FileFormat, Stored

MAX_ORDER_BYTES = 64  # in UTF-8, which is what the PLC's registers hold


class StoredOrder(Stored, frozen=True):
    """The file `order` in the state folder."""

    name: str | None = None


ORDER_FILE = FileFormat("order", StoredOrder, max_bytes=1 << 20)


def order_name(given: str) -> str | None:
    """Return a name as it is stored, without padding, or None for an empty one. Raises OksaError for an unfit one."""
    name = unicodedata.normalize("NFC", " ".join(given.split()))
    if not name.isprintable():
        raise OksaError(f"the order's name {name[:MAX_ORDER_BYTES]!r} holds control characters")
    if (size := len(name.encode())) > MAX_ORDER_BYTES:
        raise OksaError(f"the order's name takes {size} bytes; use at most {MAX_ORDER_BYTES}")
    return name or None


def load_order(state_dir: Path) -> str | None:
    """Return the stored order, or None if there is none. Raises OksaError if its file is damaged."""
    path = state_dir / "order"
    return ORDER_FILE.load(path).name if path.exists() else None


def save_order(state_dir: Path, name: str | None) -> None:
    """Store the order durably. Raises OksaError if the disk fails."""
    ORDER_FILE.save(StoredOrder(name), state_dir / "order")
