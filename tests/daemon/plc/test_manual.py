"""docs/plc.md against the code, and the code against the released map."""

import hashlib
import re
from pathlib import Path

from oksa_daemon.faults import Reason
from oksa_daemon.plc import registers
from oksa_daemon.plc.errors import ErrorCode
from oksa_daemon.plc.registers import (
    ACTIVE_ORDER,
    COMMANDS,
    DEFECT_FIELDS,
    ORDER_NAME,
    RESULT,
    STATUS,
    ControlBit,
    ResultFlag,
    StatusBit,
)
from oksa_fastpath.grading.stock import MAX_PARTS

MANUAL = (Path(__file__).parents[3] / "docs/plc.md").read_text()
REGISTERS = COMMANDS | {"order_name": ORDER_NAME} | STATUS | RESULT | {"active_order": ACTIVE_ORDER}
BITS = {
    bit.name.lower(): (register, bit.bit_length() - 1)
    for register, bits in (("control", ControlBit), ("status", StatusBit), ("result_flags", ResultFlag))
    for bit in bits
}


def rows(pattern):
    return re.findall(f"^{pattern}", MANUAL, re.MULTILINE)


def test_the_tables_are_the_codes():
    assert rows(r"\| (\d+) \| (\d+) \| (\d+) \| `(\w+)`") == [
        (str(each.address), str(40_001 + each.address), str(each.words), name)
        for name, each in (REGISTERS | registers.CUTS).items()
    ]
    assert rows(r"\| ([a-z_]+) \| (\d+) \| `(\w+)`") == [(word, str(bit), name) for name, (word, bit) in BITS.items()]
    assert rows(r"\| (\d+) \| `(\w+)`") == [(str(reason.value), reason.name.lower()) for reason in Reason]
    assert ", ".join(f"`{name}`" for name in DEFECT_FIELDS) in MANUAL


def test_the_structured_text_uses_the_addresses_that_its_comments_name():
    lines = rows(r"(.*(?:Cmd|Sts|Cuts)\[.*)\(\* ([a-z_]+) \*\)$")
    assert len(lines) > 10
    for code, name in lines:
        register, bit = BITS.get(name, (name, None))
        assert f"[{(REGISTERS | registers.CUTS)[register].address}]" in code
        assert bit is None or f"16#{1 << bit:04X}" in code


def test_the_released_map_has_not_moved():
    """PLC programs in the field depend on it. Change this hash only for additions."""
    numbers = [(each.name, each.value) for kind in (Reason, ErrorCode) for each in kind]
    places = [(name, each.address, each.words) for name, each in REGISTERS.items()]
    assert hashlib.sha256(repr((places, BITS, DEFECT_FIELDS, numbers)).encode()).hexdigest()[:12] == "9a24b64d826c"


def test_the_block_of_cuts_has_not_moved_and_holds_every_part():
    places = [(name, each.address, each.words) for name, each in registers.CUTS.items()]
    assert hashlib.sha256(repr((places, registers.PART_FIELDS)).encode()).hexdigest()[:12] == "b5736e4eb118"
    assert ", ".join(f"`{name}`" for name in registers.PART_FIELDS) in MANUAL and registers.MAX_PARTS == MAX_PARTS
    assert registers.CUTS["parts"].address + registers.FIRST_PARTS * registers.PART_WORDS == 300 + 125
