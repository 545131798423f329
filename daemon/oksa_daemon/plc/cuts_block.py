"""Writes a result's value, sizes and parts as the registers that a saw's PLC reads."""

from oksa_daemon.config.plc import WordOrder
from oksa_daemon.plc.registers import CUTS, CUTS_BLOCK, split_words
from oksa_fastpath.result import Result

NO_CUTS = [0] * CUTS_BLOCK.words
_KEPT_WHEN_VOID = "cuts_boot_count", "cuts_result_number", "cuts_piece_id", "cuts_check"


def encode_cuts(
    result: Result, boot_count: int, piece: int, plc_id: int, grade_names: list[str], order: WordOrder
) -> list[int]:
    """Return the words of CUTS_BLOCK for the `piece`-th piece of this boot."""

    def thousandths(amount: float | None) -> list[int]:
        return split_words(min(round(1000 * (amount or 0)), 0xFFFF_FFFF), order)

    parts: list[int] = []
    for part in result.parts:  # They lie within 65,535 mm.
        parts += int(part.start_mm), round(part.end_mm - part.start_mm), grade_names.index(part.grade) + 1
        parts += thousandths(part.value)
    fields = {
        "cuts_boot_count": [boot_count],
        "cuts_result_number": [piece & 0xFFFF],
        "cuts_piece_id": split_words(plc_id, order),
        "cuts_value": thousandths(result.value),
        "length_um": thousandths(result.length_mm),
        "width_um": thousandths(result.width_mm),
        "thickness_um": thousandths(result.thickness_mm),
        "part_count": [len(result.parts)],
        "parts": parts,
        "cuts_check": [boot_count, piece & 0xFFFF],
    }
    block = NO_CUTS.copy()
    for name, words in fields.items():
        first = CUTS[name].address - CUTS_BLOCK.address
        block[first : first + len(words)] = words
    return block


def void_cuts(block: list[int]) -> None:
    """Turn the words of CUTS_BLOCK into those of a piece that was not inspected."""
    for name in CUTS.keys() - _KEPT_WHEN_VOID:
        first, words = CUTS[name].address - CUTS_BLOCK.address, CUTS[name].words
        block[first : first + words] = [0] * words
