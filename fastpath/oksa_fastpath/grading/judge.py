"""Applies rules to one piece."""

import math
from collections.abc import Hashable, Iterator, Sequence
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

from oksa_fastpath.grading.amounts import parse_amount
from oksa_fastpath.grading.measures import Mark, Measured, largest, worst_cluster, worst_window
from oksa_fastpath.grading.rules import Grade, Limit, Rules
from oksa_fastpath.result import UNKNOWN, Cause, Face

_ROUNDING = 1e-6  # so that 3 x 0.1 mm holds a limit of 0.3 mm


class _Reading(NamedTuple):
    number: int  # of the limit in its grade, from 1; 0 for a class that the grade does not list
    limit: Limit
    value: float
    culprits: Sequence[Mark]
    allowed: float
    faces: list[int]


class Judge:
    def __init__(self, rules: Rules, faces: Sequence[Face]) -> None:
        self._rules = rules
        self._sizes = [(face.width_mm, face.length_mm, face.width_mm * face.length_mm) for face in faces]
        self._faces = list(range(len(faces)))
        self._marks: dict[str, list[Mark]] = {}
        # Grades tend to set other limits on the same measures.
        self._selected: dict[Hashable, list[Mark]] = {}
        self._searched: dict[Hashable, Measured] = {}
        number = 0
        for face_number, face in enumerate(faces):
            for defect in face.defects:
                x, y, width, length = defect.bbox_mm
                values = number, face_number, x, y, width, length, width if width > length else length, defect.area_mm2
                self._marks.setdefault(defect.class_name, []).append(tuple.__new__(Mark, values))
                number += 1
        self._drop_ignored()

    def best_grade(self) -> tuple[int, Cause | None]:
        """The index of the best grade whose limits all hold, and what kept the piece out of the one above."""
        cause = None
        for index, grade in enumerate(self._rules.grades[:-1]):
            broken = self.first_broken(grade)
            if broken is None:
                return index, cause
            cause = broken
        return len(self._rules.grades) - 1, cause

    def first_broken(self, grade: Grade, hard_only: bool = False) -> Cause | None:
        for number, limit, value, culprits, allowed, faces in self._readings(grade, hard_only):
            if value > allowed + _ROUNDING:
                better = takewhile(lambda other: other is not grade, self._rules.grades)
                return Cause(
                    grade=grade.name,
                    rule=limit.name or describe_limit(limit),
                    rule_number=number and number + sum(len(other.limits) for other in better),
                    measure=limit.measure,
                    value=round(value, 6),
                    limit=round(allowed, 6),
                    unit=limit.unit,
                    defects=sorted([mark.number for mark in culprits]),
                    face=faces[0] if len(faces) == 1 else None,
                )
        return None

    def margin(self) -> float:
        """How far the piece is from the border of accept and reject: 0 on it, 1 at half or twice the deciding limit."""
        load = min(self._load(grade) for grade in self._rules.grades if grade.accept)
        return abs(math.log2(min(max(load, 0.5), 2)))

    def _load(self, grade: Grade) -> float:
        """The greatest ratio of a value to its limit. For counts the border lies between two whole numbers."""
        load = 0.0
        for _, limit, value, _, allowed, _ in self._readings(grade, hard_only=False):
            load = max(load, value / (allowed + _ROUNDING if limit.unit else allowed // 1 + 0.5))
        return load

    def _readings(self, grade: Grade, hard_only: bool) -> Iterator[_Reading]:
        limits = [(number, limit) for number, limit in enumerate(grade.limits, 1) if limit.hard or not hard_only]
        for name in unlisted_classes(self._rules, grade, list(self._marks)):
            limits.append((0, Limit(name=f"{name} is not listed", classes=(name,), measure="count", max=0)))
        for number, limit in limits:
            if (marks := self._selected.get(selection := _selection(limit))) is None:
                marks = self._selected[selection] = self._select(limit)
            if not marks:
                continue
            faces = [face for face in self._faces if face in limit.faces] if limit.faces else self._faces
            if len(faces) == 1 or (limit.adds_up and not limit.per_face):
                yield self._read(number, limit, marks, faces)
                continue
            for face in faces:
                if own := [mark for mark in marks if mark.face == face]:
                    yield self._read(number, limit, own, [face])

    def _drop_ignored(self) -> None:
        for ignore in self._rules.ignore:
            size, area = ignore.below_mm or float("inf"), ignore.below_mm2 or float("inf")
            names = self._rules.members(ignore.classes) if ignore.classes else self._marks.keys() - {UNKNOWN}
            for name in self._marks.keys() & names:
                self._marks[name] = [mark for mark in self._marks[name] if mark.size >= size or mark.area >= area]
                if not self._marks[name]:
                    del self._marks[name]

    def _select(self, limit: Limit) -> list[Mark]:
        members = self._rules.members(limit.classes)
        marks: list[Mark] = []
        for name, own in self._marks.items():
            if not members or name in members:
                marks += own
        if limit.faces:
            marks = [mark for mark in marks if mark.face in limit.faces]
        if limit.over_mm:
            over = [parse_amount(limit.over_mm).of(*size) + _ROUNDING for size in self._sizes]
            marks = [mark for mark in marks if mark.size > over[mark.face]]
        if limit.zone and limit.zone_mm is not None:
            marks = self._in_zone(marks, limit.zone, limit.zone_mm)
        return marks

    def _in_zone(self, marks: list[Mark], zone: str, written_depth: float | str) -> list[Mark]:
        """A defect is in each zone that any part of it reaches."""
        along = zone.endswith("ends")
        depths = [parse_amount(written_depth).of(*size) for size in self._sizes]
        far = [size[along] - depth for size, depth in zip(self._sizes, depths, strict=True)]
        start, extent = (3, 5) if along else (2, 4)  # the fields of a Mark
        if zone.startswith("between"):
            room = [depth < end for depth, end in zip(depths, far, strict=True)]
            return [
                m for m in marks if m[start] < far[m.face] and m[start] + m[extent] > depths[m.face] and room[m.face]
            ]
        return [m for m in marks if m[start] < depths[m.face] or m[start] + m[extent] > far[m.face]]

    def _read(self, number: int, limit: Limit, marks: list[Mark], faces: list[int]) -> _Reading:
        allowed = limit.max
        if isinstance(allowed, str):
            allowed = parse_amount(allowed).of(*self._extent(faces, limit.window_mm or math.inf))
        return _Reading(number, limit, *self._measure(limit, marks, faces, allowed), allowed, faces)

    def _extent(self, faces: list[int], window: float) -> tuple[float, float, float]:
        """The width, length and area that a share is taken of."""
        width = length = area = 0.0
        for face in faces:
            own_width, own_length = self._sizes[face][0], min(self._sizes[face][1], window)
            width, length, area = max(width, own_width), max(length, own_length), area + own_width * own_length
        return width, length, area

    def _measure(self, limit: Limit, marks: list[Mark], faces: list[int], allowed: float) -> Measured:
        """A window or a cluster is searched for only when the whole piece is over the limit."""
        kind, _, quantity = limit.measure.partition("_")
        if kind == "largest":
            return largest(marks, attrgetter(quantity))
        weights = list(map(attrgetter(quantity), marks)) if quantity else [1] * len(marks)
        total, distance = sum(weights), limit.window_mm or limit.within_mm
        if total <= allowed or not distance:
            return total, marks
        if (key := (_selection(limit), limit.measure, distance, *faces)) not in self._searched:
            found = worst_cluster(marks, distance) if limit.within_mm else worst_window(marks, weights, distance)
            self._searched[key] = found
        return self._searched[key]


def _selection(limit: Limit) -> Hashable:
    return limit.classes, limit.faces, limit.over_mm, limit.zone, limit.zone_mm


def unlisted_classes(rules: Rules, grade: Grade, names: Sequence[str]) -> list[str]:
    """The classes that a grade says nothing about. It allows none of them, so a newly painted class cannot slip by."""
    listed = grade.allow
    for limit in grade.limits:
        if not (limit.classes or limit.zone or limit.faces or limit.within_mm):
            return []
        listed += limit.classes
    members = rules.members(listed)
    return [name for name in names if name not in members]


def describe_limit(limit: Limit) -> str:
    def mm(written: float | str | None) -> str:
        return written if isinstance(written, str) else f"{written:g} mm"

    words = [limit.measure.replace("sum_", "summed ").replace("_", " "), "of", ", ".join(limit.classes) or "defects"]
    if limit.over_mm:
        words.append(f"over {mm(limit.over_mm)}")
    if limit.within_mm:
        words.append(f"within {mm(limit.within_mm)}")
    if limit.window_mm:
        words.append(f"in any {mm(limit.window_mm)}")
    if limit.zone:
        nearness = "more than" if limit.zone.startswith("between") else "less than"
        words.append(f"{nearness} {mm(limit.zone_mm)} from the {limit.zone.removeprefix('between_')}")
    if limit.faces:
        words.append(f"on face {', '.join(map(str, limit.faces))}")
    if limit.per_face:
        words.append("per face")
    return " ".join(words)
