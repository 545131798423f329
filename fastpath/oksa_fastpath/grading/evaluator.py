"""Measures one uncut piece against the limits of the rules."""

import math
from collections.abc import Callable, Iterator, Sequence
from operator import add

import numpy as np

from oksa_fastpath.grading import layout
from oksa_fastpath.grading.amounts import ROUNDING
from oksa_fastpath.grading.measures import measure_checks
from oksa_fastpath.grading.piece import PieceTables
from oksa_fastpath.grading.prices import uncut_value
from oksa_fastpath.grading.rules import Rules
from oksa_fastpath.result import Cause, Face

# A value this many times over or under its limit is as clear as any. It is our own choice. A larger ratio would tell
# more of the clear pieces apart, and leave less of the scale to the doubtful ones. Decisions without a batch model
# were taught with it, so it must not change.
_CLEAR_RATIO = 2
MAX_PLACES = 50  # that are listed for one limit on one face


class RuleEvaluator:
    """Tells which limits one piece breaks. Grades and checks are given by their indices."""

    def __init__(self, rules: Rules, faces: Sequence[Face]) -> None:
        self.rules = rules
        self.tables = PieceTables(rules, faces)
        self.checks = self.tables.checklist.checks
        self._readings, _ = self._measure(slice(None), self.tables.defects)
        self.is_broken = self._readings[2] > 0  # for each check
        self._broken: list[list[int]] = [[] for _ in rules.grades]  # the checks of each grade
        for index in self.is_broken.nonzero()[0].tolist():
            self._broken[self.checks[index].grade_index].append(index)

    def best_grade(self, lifted: np.ndarray | None = None) -> int:
        """Return the best grade whose limits all hold. `lifted` is a mask of the checks that are to be left out."""
        broken = (
            self._broken if lifted is None else [[each for each in own if not lifted[each]] for own in self._broken]
        )
        return next(grade for grade, own in enumerate(broken) if not self._with_best_face(own, len))

    def uncut_value(self, grade: int) -> float:
        """Return what the whole piece would fetch in a grade."""
        length = self.tables.size.seen_length
        return uncut_value(self.rules, self.rules.grades[grade], length, self.tables.section_mm2) if length else 0.0

    def broken(self, grade: int, hard_only: bool = False) -> list[int]:
        """Return the checks that keep the piece out of a grade, with its better wide face as the best one."""
        broken = [index for index in self._broken[grade] if self.checks[index].limit.hard or not hard_only]
        return self._with_best_face(broken, len)

    def first_broken(self, grade: int, hard_only: bool = False) -> Cause | None:
        """Return the first limit of the grade that the piece breaks, at its worst place; or None if they all hold."""
        broken = self.broken(grade, hard_only)
        return next(self.places(broken[0])) if broken else None

    def places(self, check: int) -> Iterator[Cause]:
        """Yield each place at which a check is broken, the worst first. No defect is in two of them."""
        defects = self.tables.defects
        for _ in range(MAX_PLACES):
            readings, rows = self._measure(slice(check, check + 1), defects)
            value, allowed, broken = readings[:, 0].tolist()
            if not broken:
                return
            if self.tables.knots and self.tables.checklist.table[check]["once"]:
                rows = self._with_other_sides(check, defects, rows)
            yield self._cause(check, value, allowed, defects.take(rows))
            if not len(rows):
                return
            defects = np.delete(defects, rows)

    def margin(self) -> float:
        """Return how far the piece is from the border between accept and reject.

        It is 0 on the border, and 1 where the deciding value is half or twice its limit, or further off.
        """
        ratios = list(map(self._ratio, range(len(self.checks)), *self._readings[:2].tolist()))

        def worst(checks: list[int]) -> float:
            return max((ratios[index] for index in checks), default=0.0)

        accepted: list[list[int]] = [[] for grade in self.rules.grades if grade.accept]
        for index, check in enumerate(self.checks):
            if check.grade_index < len(accepted):
                accepted[check.grade_index].append(index)
        ratio = min(worst(self._with_best_face(checks, worst)) for checks in accepted)
        clipped = min(max(ratio, 1 / _CLEAR_RATIO), _CLEAR_RATIO)
        return abs(math.log2(clipped)) / math.log2(_CLEAR_RATIO)

    def _ratio(self, index: int, value: float, allowed: float) -> float:
        """Return the value over the border at which the check breaks. For a count that lies between whole numbers."""
        check = self.checks[index]
        if math.isnan(value + allowed):
            return math.inf
        if check.least:
            return allowed / (value - ROUNDING)
        return value / (allowed + ROUNDING if check.limit.unit else allowed // 1 + 0.5)

    def _with_best_face(self, checks: list[int], badness: Callable[[list[int]], float]) -> list[int]:
        """Return those of the checks that count, once the wide face that makes them least bad is the best face."""
        if all(self.checks[index].best_face == layout.NONE for index in checks):
            return checks
        candidates = np.flatnonzero(self.tables.faces["wide"]).tolist()
        choices = (
            [each for each in checks if self.checks[each].best_face in (layout.NONE, face)] for face in candidates
        )
        return min(choices, key=badness)

    def _measure(self, checks: slice, defects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the readings of `measure_checks`, and the rows of the defects that make up the last value."""
        tables, listed = self.tables, self.tables.checklist
        table = listed.table[checks]
        readings, rows = np.empty((3, len(table))), np.empty(len(defects), np.int64)
        masks = listed.on_class[checks], listed.on_face[checks]
        count = measure_checks(table, *masks, defects, tables.faces, tables.piece, tables.picked, readings, rows)
        return readings, rows[:count]

    def _with_other_sides(self, check: int, defects: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Add the rows of what the check's other faces show of the same knots."""
        knots = defects["knot"]
        same = (
            np.isin(knots, knots[rows]) & (knots != layout.NONE) & self.tables.checklist.on_face[check, defects["face"]]
        )
        return np.union1d(rows, np.flatnonzero(same))

    def _cause(self, index: int, value: float, allowed: float, defects: np.ndarray) -> Cause:
        check, unknown = self.checks[index], self.checks[index].unknown
        if math.isnan(value + allowed):
            lacking = "width" if check.limit.measure == "piece_width" and math.isnan(value) else "thickness"
            value, allowed, unknown = 0.0, 0.0, lacking if self.tables.scaled else "pixel size"
        starts = defects["y"].tolist()
        return Cause(
            grade=self.rules.grades[check.grade_index].name,
            rule=check.rule,
            rule_number=check.number,
            measure=check.limit.measure,
            value=round(abs(value), 6 if check.limit.unit else None),
            limit=round(abs(allowed), 6),
            unit=check.limit.unit,
            defects=sorted(defects["index"].tolist()),
            face=check.faces[0] if len(check.faces) == 1 and not check.limit.of_piece else None,
            start_mm=round(min(starts), 3) if starts else None,
            end_mm=round(max(map(add, starts, defects["length"].tolist())), 3) if starts else None,
            unknown=unknown,
        )
