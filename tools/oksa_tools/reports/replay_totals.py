"""What a replay changes: piece by piece, and in all."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from oksa_daemon.records.record import Record
from oksa_fastpath.grading.prices import VALUE_DECIMALS
from oksa_fastpath.result import Result
from oksa_tools.remote.options import local_time, plain, product_name, table

_NumberedGrade = tuple[int, str]


def has_moved(old: Result, new: Result) -> bool:
    """Whether a piece would get another grade or route, or be cut into other parts. A new price alone is no move."""
    was, now = (
        (result.grade, result.accept, [(part.grade, round(part.end_mm - part.start_mm)) for part in result.parts])
        for result in (old, new)
    )
    return was != now


def describe_move(record: Record, new: Result) -> str:
    """Say in one line what would become of a piece."""
    old, piece = record.result, f"{local_time(record.time)}  record {record.id}, PLC id {record.plc_id}"
    value = f", value {old.value:.2f} -> {new.value:.2f}" if old.value or new.value else ""
    if (old.grade, old.accept) != (new.grade, new.accept):
        return f"{piece}: {old.grade} -> {new.grade}{value} ({new.reason})"
    return f"{piece}: {_parts(old)} -> {_parts(new)}{value}"


def readable_move(record: Record, new: Result) -> dict[str, Any]:
    """Return both results of a piece as plain data. `changed` tells of the grade and the route."""
    old = record.result
    return {
        "record": record.id,
        "time": record.time,
        "plc_id": record.plc_id,
        "order": record.order,
        "recipe_number": record.recipe_number,
        "changed": (old.grade, old.accept) != (new.grade, new.accept),
        "value_change": round(new.value - old.value, VALUE_DECIMALS),
        "was": old.readable(),
        "now": new.readable(),
    }


@dataclass
class _ProductChange:
    moves: Counter[tuple[_NumberedGrade, _NumberedGrade]] = field(default_factory=Counter)  # by old and new grade
    old_value: float = 0.0
    new_value: float = 0.0

    def describe(self) -> str:
        was, now = (sorted({move[side] for move in self.moves}) for side in (0, 1))
        differ = sum(pieces for (old, new), pieces in self.moves.items() if old[1] != new[1])
        lines = [f"{differ} of {self.moves.total()} pieces would change grade."]
        if self.old_value or self.new_value:
            change = self.new_value - self.old_value
            percent = f", {100 * change / self.old_value:+.1f} %" if self.old_value else ""
            lines.append(
                f"Their value of {self.old_value:,.2f} would be {self.new_value:,.2f}: {change:+,.2f}{percent}."
            )
        rows = [[old[1], *(self.moves[old, new] for new in now)] for old in was]
        return "\n".join(
            [*lines, "", table([["was \\ would be", *(grade for _, grade in now)], *rows], figures_from=1)]
        )


class ReplayTotals:
    """Adds up the old and the new grades and values, for each product apart."""

    def __init__(self) -> None:
        self._products: dict[str, _ProductChange] = defaultdict(_ProductChange)
        self.pieces = 0

    def add(self, record: Record, new: Result) -> None:
        """Count a piece and its new result."""
        old, change = record.result, self._products[product_name(record.recipe_number, record.recipe_name)]
        change.moves[(old.grade_number, old.grade), (new.grade_number, new.grade)] += 1
        change.old_value += old.value
        change.new_value += new.value
        self.pieces += 1

    def describe(self) -> str:
        """Write the change in value, and a table of old grades against new."""
        has_several = len(self._products) > 1
        return "\n\n".join(
            plain(f"Product {name}: ") * has_several + change.describe()
            for name, change in sorted(self._products.items())
        )


def _parts(result: Result) -> str:
    return " + ".join(f"{part.end_mm - part.start_mm:g} mm of {part.grade}" for part in result.parts) or "no parts"
