"""Writes a result as the registers that the PLC reads."""

import math
from collections import Counter
from heapq import nlargest

from oksa_daemon.config.plc import WordOrder
from oksa_daemon.faults import Reason
from oksa_daemon.plc.registers import MAX_CLASSES, MAX_DEFECTS, RESULT, RESULT_BLOCK, ResultFlag, split_words
from oksa_fastpath.result import MISSING, UNKNOWN, Defect, Result

MISSING_CLASS, UNKNOWN_CLASS = 254, 255


def class_numbers(class_names: list[str]) -> dict[str, int]:
    """Number the classes for the PLC: those after "sound" count from 1, and the built-in ones have fixed numbers."""
    numbers = {name: number for number, name in enumerate(class_names) if number}
    if len(numbers) < MISSING_CLASS:
        numbers.setdefault(MISSING, MISSING_CLASS)
    return numbers | {UNKNOWN: UNKNOWN_CLASS}


def encode_result(
    result: Result,
    reason: Reason,
    piece: int,
    plc_id: int,
    classes: dict[str, int],
    order: WordOrder,
    nominal_thickness_mm: float | None = None,
) -> list[int]:
    """Return the words of RESULT_BLOCK for the `piece`-th piece of this boot. `classes` is from `class_numbers`."""
    defects = result.defects
    deciding = set(result.cause.defects if result.cause else ())
    # Those that decided the grade come first, whatever their size.
    listed = nlargest(MAX_DEFECTS, range(len(defects)), lambda index: (index in deciding, defects[index].area_mm2))
    counts = Counter(min(classes[defect.class_name], MAX_CLASSES) for defect in defects)
    thickness = result.thickness_mm or nominal_thickness_mm or 0
    flags = ResultFlag.ACCEPT * result.accept
    flags |= ResultFlag.INSPECTED * (reason == Reason.GRADED)
    flags |= ResultFlag.FORCED * (reason == Reason.FORCED)
    fields = {
        "result_number": [piece & 0xFFFF],
        "result_flags": [flags],
        "result_piece_id": split_words(plc_id, order),
        "grade": [_word(result.grade_number)],
        "reason": [int(reason)],
        "revision": split_words(int(result.revision[:8], 16), order),
        "length_mm": [_word(round(max((length for _, length in result.face_sizes_mm), default=0)))],
        "width_mm": [_word(round(max((width for width, _ in result.face_sizes_mm), default=0)))],
        "defect_count": [_word(len(defects))],
        "deciding_rule": [_word(result.cause.rule_number) if result.cause else 0],
        "thickness": [_word(round(100 * thickness)) if reason == Reason.GRADED else 0],
        "class_counts": [_word(counts.get(number, 0)) for number in range(1, MAX_CLASSES + 1)],
        "defects": [word for index in listed for word in _defect_words(defects[index], classes, index in deciding)],
    }
    block = [0] * RESULT_BLOCK.words
    for name, words in fields.items():
        first = RESULT[name].address - RESULT_BLOCK.address
        block[first : first + len(words)] = words
    return block


def void_result(block: list[int], reason: Reason) -> bool:
    """Turn the words of RESULT_BLOCK into *not inspected*, and return False if they said so already."""
    if not block[RESULT["grade"].address - RESULT_BLOCK.address]:
        return False
    for name in RESULT.keys() - {"result_number", "result_piece_id", "revision"}:
        first, words = RESULT[name].address - RESULT_BLOCK.address, RESULT[name].words
        block[first : first + words] = [int(reason)] if name == "reason" else [0] * words
    return True


def _defect_words(defect: Defect, classes: dict[str, int], deciding: bool) -> list[int]:
    """Return a defect's DEFECT_FIELDS in whole mm, rounded outwards so that cuts at its ends remove all of it."""
    x, y, width, length = defect.bbox_mm
    start, left = math.floor(y), math.floor(x)
    extent = start, math.ceil(y + length) - start, left, math.ceil(x + width) - left, math.ceil(defect.area_mm2)
    return [classes[defect.class_name], defect.face + 1, *map(_word, extent), int(deciding)]


def _word(value: int) -> int:
    return 0 if value < 0 else value if value < 0xFFFF else 0xFFFF  # clamped; min and max take longer
