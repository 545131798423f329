"""Measures one piece against the limits of the rules."""

import math
from collections.abc import Hashable, Iterator, Sequence
from operator import attrgetter

from msgspec import Struct

from oksa_fastpath.grading.amounts import ROUNDING, FaceSize, parse_amount
from oksa_fastpath.grading.measures import DefectGeometry, Measured, largest, worst_cluster, worst_window
from oksa_fastpath.grading.rules import Grade, Limit, Rules
from oksa_fastpath.grading.selection import DefectSelector, selection_key
from oksa_fastpath.grading.unscaled import at_any_scale, ignoring_no_size
from oksa_fastpath.grading.wording import describe_limit
from oksa_fastpath.result import Cause, Face

_UNLISTED = 0  # the number of the limit that stands for a class that a grade does not list
# A value this many times over or under its limit is as clear as any. It is our own choice. A larger ratio would tell
# more of the clear pieces apart, and leave less of the scale to the doubtful ones. Decisions without a batch model
# were taught with it, so it must not change.
_CLEAR_RATIO = 2


class LimitReading(Struct, gc=False):
    """What one limit measured on one face, or on several faces that add up."""

    number: int  # of the limit in its grade, from 1; or _UNLISTED
    limit: Limit
    faces: list[int]
    value: float  # in the limit's unit
    allowed: float  # the limit's `max`, worked out for these faces
    defects: Sequence[DefectGeometry]  # those that make up the value

    @property
    def broken(self) -> bool:
        """Whether the value is over the limit."""
        return self.value > self.allowed + ROUNDING

    @property
    def ratio(self) -> float:
        """The value over the border at which the limit breaks. For a count that lies between two whole numbers."""
        border = self.allowed + ROUNDING if self.limit.unit else self.allowed // 1 + 0.5
        return self.value / border


class RuleEvaluator:
    """Tells which limits one piece breaks. It remembers what it measured, since grades tend to share measures."""

    def __init__(self, rules: Rules, faces: Sequence[Face]) -> None:
        self._rules = rules
        self.scaled = all(face.scaled for face in faces)
        self._selector = DefectSelector(rules if self.scaled else ignoring_no_size(rules), faces)
        self._all_faces = list(range(len(faces)))
        self._worst_stretches: dict[Hashable, Measured] = {}

    def best_grade(self) -> tuple[int, Cause | None]:
        """Return the index of the best grade whose limits all hold, and what kept the piece out of the one above."""
        cause = None
        for index, grade in enumerate(self._rules.grades[:-1]):
            broken = self.first_broken(grade)
            if broken is None:
                return index, cause
            cause = broken
        return len(self._rules.grades) - 1, cause

    def first_broken(self, grade: Grade, hard_only: bool = False) -> Cause | None:
        """Return the first limit of the grade that the piece breaks, or None if they all hold."""
        for reading in self._readings(grade, hard_only):
            if reading.broken:
                return self._cause(grade, reading)
        return None

    def margin(self) -> float:
        """Return how far the piece is from the border between accept and reject.

        It is 0 on the border, and 1 where the deciding value is half or twice its limit, or further off.
        """
        ratio = min(self._worst_ratio(grade) for grade in self._rules.grades if grade.accept)
        clipped = min(max(ratio, 1 / _CLEAR_RATIO), _CLEAR_RATIO)
        return abs(math.log2(clipped)) / math.log2(_CLEAR_RATIO)

    def _worst_ratio(self, grade: Grade) -> float:
        worst = 0.0
        for reading in self._readings(grade, hard_only=False):
            worst = max(worst, reading.ratio)
        return worst

    def _readings(self, grade: Grade, hard_only: bool) -> Iterator[LimitReading]:
        """Measure each limit that applies to some defect, on each face alone or on its faces together."""
        for number, limit in self._numbered_limits(grade, hard_only):
            limit = limit if self.scaled else at_any_scale(limit)
            defects = self._selector.select(limit)
            if not defects:
                continue
            faces = [face for face in self._all_faces if face + 1 in limit.faces] if limit.faces else self._all_faces
            if len(faces) == 1 or (limit.adds_up and not limit.per_face):
                yield self._read(number, limit, defects, faces)
                continue
            for face in faces:
                if on_face := [defect for defect in defects if defect.face == face]:
                    yield self._read(number, limit, on_face, [face])

    def _numbered_limits(self, grade: Grade, hard_only: bool) -> list[tuple[int, Limit]]:
        """Return the grade's own limits, and then one that allows no defect for each class that it does not list."""
        limits = [(number, limit) for number, limit in enumerate(grade.limits, 1) if limit.hard or not hard_only]
        for name in self._rules.unlisted_classes(grade, self._selector.class_names):
            limits.append((_UNLISTED, Limit(name=f"{name} is not listed", classes=(name,), measure="count", max=0)))
        return limits

    def _read(self, number: int, limit: Limit, defects: list[DefectGeometry], faces: list[int]) -> LimitReading:
        allowed = limit.max
        if isinstance(allowed, str):
            allowed = parse_amount(allowed).of(self._joint_size(faces, limit.window_mm or math.inf))
        value, counted = self._measure(limit, defects, faces, allowed)
        return LimitReading(number, limit, faces, value, allowed, counted)

    def _joint_size(self, faces: list[int], window_mm: float) -> FaceSize:
        """Return the size that a share is taken of: the greatest width and length, and the sum of the areas."""
        width = length = area = 0.0
        for face in faces:
            size = self._selector.face_sizes[face]
            length_in_window = min(size.length, window_mm)
            width = max(width, size.width)
            length = max(length, length_in_window)
            area += size.width * length_in_window
        return FaceSize(width, length, area)

    def _measure(self, limit: Limit, defects: list[DefectGeometry], faces: list[int], allowed: float) -> Measured:
        """Return the limit's measure. If even the whole piece holds the limit, that total stands for any stretch."""
        kind, _, quantity = limit.measure.partition("_")  # such as "sum" and "area"; a count has no quantity
        if kind == "largest":
            return largest(defects, attrgetter(quantity))
        weights = list(map(attrgetter(quantity), defects)) if quantity else [1] * len(defects)
        total = sum(weights)
        distance_mm = limit.window_mm or limit.within_mm
        if total <= allowed or not distance_mm:
            return total, defects
        key = (selection_key(limit), limit.measure, distance_mm, *faces)
        worst = self._worst_stretches.get(key)
        if worst is None:
            if kind == "cluster":
                worst = worst_cluster(defects, distance_mm)
            else:
                worst = worst_window(defects, weights, distance_mm)
            self._worst_stretches[key] = worst
        return worst

    def _cause(self, grade: Grade, reading: LimitReading) -> Cause:
        limit = reading.limit if reading.number == _UNLISTED else grade.limits[reading.number - 1]
        return Cause(
            grade=grade.name,
            rule=limit.name or describe_limit(limit),
            rule_number=0 if reading.number == _UNLISTED else self._rules.limits_before(grade) + reading.number,
            measure=limit.measure,
            value=round(reading.value, 6),
            limit=round(reading.allowed, 6),
            unit=limit.unit,
            defects=sorted([defect.index for defect in reading.defects]),
            face=reading.faces[0] if len(reading.faces) == 1 else None,
            needs_pixel_size=limit != reading.limit,
        )
