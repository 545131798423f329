"""The register map. PLC programs depend on it: add to the reserved places, and never move or reuse anything."""

from dataclasses import dataclass
from enum import IntEnum

from oksa_daemon.config.plc import WordOrder

MAP_VERSION = 1
WORD_ORDER_TEST = 0x1234_5678
MAX_CLASSES, MAX_DEFECTS = 16, 10
ORDER_WORDS = 32


@dataclass(frozen=True)
class Register:
    """A run of 16-bit words in the register map."""

    address: int  # from 0
    words: int = 1

    @property
    def end(self) -> int:
        """The address after its last word."""
        return self.address + self.words

    def holds(self, address: int, words: int) -> bool:
        """Whether so many words from `address` on lie wholly within it."""
        return self.address <= address and address + words <= self.end


# The PLC writes these.
COMMANDS = {
    "control": Register(0),
    "plc_heartbeat": Register(1),
    "piece_id": Register(2, 2),
    "recipe_number": Register(4),
    "forced_grade": Register(5),
    "overrule_piece_id": Register(6, 2),
    "overrule_grade": Register(8),
    "operator": Register(9),
    "order_number": Register(10, 2),
}
COMMAND_BLOCK = Register(0, 16)
ORDER_NAME = Register(32, ORDER_WORDS)
WRITABLE_BLOCKS = COMMAND_BLOCK, ORDER_NAME

STATUS = {
    "status": Register(100),
    "heartbeat": Register(101),
    "boot_count": Register(102),
    "error_code": Register(103),
    "active_recipe": Register(104),
    "results_waiting": Register(105),
    "piece_count": Register(106),
    "map_version": Register(107),
    "word_order_test": Register(108, 2),
    "active_order_number": Register(110, 2),
}

RESULT = {
    "result_number": Register(112),
    "result_flags": Register(113),
    "result_piece_id": Register(114, 2),
    "grade": Register(116),
    "reason": Register(117),
    "revision": Register(118, 2),
    "length_mm": Register(120),
    "width_mm": Register(121),
    "defect_count": Register(122),
    "deciding_rule": Register(123),
    "thickness": Register(124),
    "class_counts": Register(128, MAX_CLASSES),
    "defects": Register(144, MAX_DEFECTS * 8),
}
DEFECT_FIELDS = "class", "face", "start_mm", "length_mm", "left_mm", "width_mm", "area_mm2", "deciding"
RESULT_BLOCK = Register(112, 112)
READ_BLOCK = Register(100, 124)  # status and result: one request reads up to 125
ACTIVE_ORDER = Register(230, ORDER_WORDS)

# The second block of the result that is shown. Its first request holds FIRST_PARTS parts, and its second the rest.
PART_FIELDS, PART_WORDS = ("start_mm", "length_mm", "grade", "value"), 5  # the value has two words
MAX_PARTS, FIRST_PARTS = 32, 21
CUTS = {
    "cuts_boot_count": Register(300),
    "cuts_result_number": Register(301),
    "cuts_piece_id": Register(302, 2),
    "cuts_value": Register(304, 2),
    "length_um": Register(306, 2),
    "width_um": Register(308, 2),
    "thickness_um": Register(310, 2),
    "part_count": Register(312),
    "parts": Register(320, MAX_PARTS * PART_WORDS),
    "cuts_check": Register(498, 2),
}
CUTS_BLOCK = Register(300, 200)
READABLE_BLOCKS = COMMAND_BLOCK, ORDER_NAME, READ_BLOCK, ACTIVE_ORDER, CUTS_BLOCK


class ControlBit(IntEnum):
    """The bits of `control`, as masks."""

    TRIGGER = 1 << 0
    RESULT_ACK = 1 << 1
    RESET_ERROR = 1 << 2
    SELECT_RECIPE = 1 << 3
    OVERRULE = 1 << 4
    FORCE = 1 << 5
    FORCE_ACCEPT = 1 << 6
    LATE_TRIGGER = 1 << 7
    SET_ORDER = 1 << 8


class StatusBit(IntEnum):
    """The bits of `status`, as masks."""

    ONLINE = 1 << 0
    READY = 1 << 1
    TRIGGER_ACK = 1 << 2
    MISSED_TRIGGER = 1 << 3
    RESULT_VALID = 1 << 4
    OVERRUN = 1 << 5
    ERROR = 1 << 6
    ALARM = 1 << 7
    RECIPE_DONE = 1 << 8
    RECIPE_FAILED = 1 << 9
    OVERRULE_DONE = 1 << 10
    OVERRULE_FAILED = 1 << 11
    FORCING = 1 << 12
    ORDER_DONE = 1 << 13
    ORDER_FAILED = 1 << 14


class ResultFlag(IntEnum):
    """The bits of `result_flags`, as masks."""

    ACCEPT = 1 << 0
    INSPECTED = 1 << 1
    FORCED = 1 << 2


def split_words(value: int, order: WordOrder) -> list[int]:
    """Split a 32-bit value into two 16-bit words."""
    high, low = value >> 16 & 0xFFFF, value & 0xFFFF
    return [high, low] if order == "high-first" else [low, high]


def join_words(words: list[int], order: WordOrder) -> int:
    """Return the value of one 16-bit word, or of two."""
    if len(words) == 1:
        return words[0]
    return words[0] << 16 | words[1] if order == "high-first" else words[1] << 16 | words[0]
