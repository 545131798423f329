"""Turns the rules into tables for the kernels, once for each kind of piece."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from oksa_fastpath.grading import layout
from oksa_fastpath.grading.amounts import BASES, Written, is_any, parse_amount
from oksa_fastpath.grading.faces import face_sets, faces_named
from oksa_fastpath.grading.limits import Limit, Measure, SizeRange
from oksa_fastpath.grading.rules import Rules
from oksa_fastpath.grading.wording import describe_limit
from oksa_fastpath.grading.worst_case import at_any_scale, at_any_thickness
from oksa_fastpath.result import MISSING, UNKNOWN, Side

UNWRITTEN = 0  # the number of a limit that no one wrote: on a class that a grade does not list, or on the nominal size

_POOLINGS = {"largest": layout.LARGEST, "cluster": layout.CLUSTER, "piece": layout.OF_PIECE}
_QUANTITIES = {
    "": layout.COUNT,
    "size": layout.SIZE,
    "width": layout.WIDTH,
    "length": layout.LENGTH,
    "area": layout.AREA,
    "thickness": layout.THICKNESS,
}
_JOINS = {None: 0, "arris": layout.ARRIS, "through": layout.THROUGH}


class Situation(NamedTuple):
    """All about a piece that decides which checks there are. Most pieces of a line share it."""

    sides: tuple[Side | None, ...]
    scaled: bool  # The pixel size is known.
    knows_thickness: bool  # the nominal one
    covered: tuple[bool | None, ...]  # for each of `size_ranges`, whether it covers the piece
    other_classes: tuple[str, ...]  # those of its defects' classes that `known_classes` lacks


class Check(NamedTuple):
    """A limit on one face, or on several faces that add up."""

    grade_index: int
    number: int  # of the limit, counted from 1 through all grades; or UNWRITTEN
    rule: str  # the limit's name or description
    limit: Limit  # as it is measured
    faces: list[int]
    best_face: int  # see `layout.CHECK`
    least: bool  # It is the limit's `min`.
    unknown: str | None  # what would have to be known to measure the limit as it is written


@lru_cache(maxsize=16)
def known_classes(rules: Rules) -> frozenset[str]:
    """Return the classes that the rules name, and the built-in ones."""
    return frozenset([*(name for name, _ in rules.named_classes()), MISSING, UNKNOWN])


@lru_cache(maxsize=16)
def size_ranges(rules: Rules) -> tuple[SizeRange, ...]:
    """Return the different nominal sizes that limits are confined to."""
    return tuple(dict.fromkeys(limit.when for _, limit in rules.placed_limits() if limit.when))


class Checklist:
    """The checks that the rules make in one situation, grade after grade. Threads may share it."""

    def __init__(self, rules: Rules, situation: Situation) -> None:
        self._rules, self._situation = rules, situation
        self._covered = dict(zip(size_ranges(rules), situation.covered, strict=True))
        self._names = names = [*sorted(known_classes(rules)), *situation.other_classes]
        self.class_numbers = {name: number for number, name in enumerate(names)}
        self.checks = [check for index in range(len(rules.grades) - 1) for check in self._checks_of(index)]
        count, faces = len(self.checks), range(len(situation.sides))

        self.table = np.array([_table_row(check) for check in self.checks], layout.CHECK)
        self.on_class = np.array([self._mask(check.limit.classes) for check in self.checks], bool).reshape(
            count, len(names)
        )
        self.on_face = np.array([[face in check.faces for face in faces] for check in self.checks], bool).reshape(
            count, len(faces)
        )
        # A part of a piece can break such a check even if the whole piece holds it.
        self.tightens = np.array([_tightens(check.limit) for check in self.checks], bool)

        self.is_knot = np.array([name in rules.members(rules.knot_classes) for name in names])
        # These are [ignore tables, classes]. A defect is ignored if it is below both in one table.
        ignores = [each for each in rules.ignore if situation.scaled or not (each.below_mm or each.below_mm2)]
        own = [name not in (MISSING, UNKNOWN) for name in names]
        covers = np.array([self._mask(each.classes) if each.classes else own for each in ignores], bool)
        bounds = np.array([(each.below_mm or math.inf, each.below_mm2 or math.inf) for each in ignores]).reshape(-1, 2)
        self.ignore_below_mm, self.ignore_below_mm2 = (
            np.where(covers.reshape(-1, len(names)), bound[:, None], -math.inf) for bound in bounds.T
        )

    def _mask(self, classes_and_groups: tuple[str, ...]) -> list[bool]:
        members = self._rules.members(classes_and_groups)
        return [not members or name in members for name in self._names]

    def _checks_of(self, index: int) -> Iterator[Check]:
        """Yield the checks of a grade's own limits, then of the nominal size, and then of the unlisted classes."""
        listing, doubt = [], None
        for number, limit in self._rules.numbered_limits(index):
            covered = self._covered[limit.when] if limit.when else True
            if covered:
                listing.append(limit)
                yield from self._checks_for(index, number, limit)
            elif covered is None:  # It may be meant, so it must hold; it may not be, so it lists no class.
                doubt = self._lacking()
                yield from self._checks_for(index, number, limit, doubt)
        for limit in self._nominal_limits():
            yield from self._checks_for(index, UNWRITTEN, limit)
        grade = self._rules.grades[index]
        never_listed = self._rules.unlisted_classes(grade, self._rules.written_out().grades[index].limits, self._names)
        for name in self._rules.unlisted_classes(grade, listing, self._names):
            limit = Limit(name=f"{name} is not listed", classes=(name,), measure="count", max=0)
            yield from self._checks_for(index, UNWRITTEN, limit, None if name in never_listed else doubt)

    def _nominal_limits(self) -> Iterator[Limit]:
        nominal, sides = self._rules.nominal, self._situation.sides

        def within_tolerance(measure: Measure) -> Limit:
            size = measure.removeprefix("piece_")
            least, most = (f"{size} {sign} {nominal.tolerance_mm:.4f}" for sign in "-+")
            return Limit(name=f"nominal {size}", measure=measure, min=least, max=most)

        if nominal.widths_mm and faces_named("wide", sides):
            yield within_tolerance("piece_width")
        if nominal.thicknesses_mm and faces_named("edges", sides):
            yield within_tolerance("piece_thickness")

    def _checks_for(self, index: int, number: int, written: Limit, unknown: str | None = None) -> Iterator[Check]:
        limit = written
        if not (limit.of_piece or is_any(limit.max)):
            limit = limit if self._situation.scaled else at_any_scale(limit)
            limit = limit if self._situation.knows_thickness else at_any_thickness(limit)
        if limit != written:
            unknown = self._lacking()
        rule = written.name or describe_limit(written)
        for least, bound in (True, limit.min), (False, limit.max):
            if bound is not None and not is_any(bound):
                for faces in face_sets(limit, self._situation.sides):
                    best_face = faces[0] if limit.faces == ("best",) else layout.NONE
                    yield Check(index, number, rule, limit, faces, best_face, least, unknown)

    def _lacking(self) -> str:
        """Name the size whose lack keeps a limit from being measured."""
        if not self._situation.scaled:
            return "pixel size"
        return "width" if self._situation.knows_thickness else "thickness"


@lru_cache(maxsize=64)
def checklist(rules: Rules, situation: Situation) -> Checklist:
    """Return the checks of the rules for pieces in that situation."""
    return Checklist(rules, situation)


def _table_row(check: Check) -> tuple[object, ...]:
    """Return the check as a `layout.CHECK`."""
    limit = check.limit
    kind, _, quantity = limit.measure.partition("_")  # such as "sum" and "area"; a count has no quantity
    zone = limit.zone or ""
    return (
        check.grade_index,
        check.best_face,
        _POOLINGS.get(kind, layout.WINDOW if limit.window_mm else layout.TOTAL),
        _QUANTITIES[quantity],
        layout.ALONG if zone.endswith("ends") else layout.ACROSS if zone else layout.NO_ZONE,
        _JOINS[limit.joined],
        limit.within_mm or 0,
        *map(_coefficients, (limit.min if check.least else limit.max, limit.over_mm, limit.window_mm, limit.zone_mm)),
        zone.startswith("between"),
        bool(limit.over_mm),
        kind == "count" and len(check.faces) > 1,
        check.least,
    )


def _coefficients(written: Written | None) -> list[float]:
    amount = parse_amount(written)
    return [amount.offset, *(amount.factor * (basis == amount.basis) for basis in BASES)]


def _tightens(limit: Limit) -> bool:
    return bool(limit.of_piece or (limit.zone or "").endswith("ends") or limit.bases & {"length", "area"})
