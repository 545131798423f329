"""One piece as the kernels read it."""

import math
from collections.abc import Sequence

import numpy as np

from oksa_fastpath.geometry.frame import place_defects
from oksa_fastpath.geometry.knots import join_knots
from oksa_fastpath.geometry.mounting import EDGES
from oksa_fastpath.geometry.size import measure_piece
from oksa_fastpath.grading import layout
from oksa_fastpath.grading.checklist import Situation, checklist, known_classes, size_ranges
from oksa_fastpath.grading.rules import Rules
from oksa_fastpath.kernels.compiled import allocating_kernel
from oksa_fastpath.result import Face, JoinedKnot


class PieceTables:
    """A piece's sizes, faces and defects under some rules, as the tables of `layout`, and the checks that apply."""

    def __init__(self, rules: Rules, faces: Sequence[Face]) -> None:
        self.size = size = measure_piece(faces)
        self.scaled = size.length is not None
        self.nominal_width = rules.nominal.width(size.width)
        self.nominal_thickness = rules.nominal.thickness(size.thickness) if self.scaled else None
        names = [defect.class_name for face in faces for defect in face.defects]
        situation = Situation(
            sides=tuple([face.side for face in faces]),
            scaled=self.scaled,
            knows_thickness=self.nominal_thickness is not None,
            covered=tuple([each.covers(self.nominal_width, self.nominal_thickness) for each in size_ranges(rules)]),
            other_classes=tuple(sorted(set(names) - known_classes(rules))),
        )
        self.checklist = checklist(rules, situation)

        sizes = size.length, size.seen_length, size.width, size.thickness, self.nominal_thickness
        self.piece = np.array([math.nan if each is None else each for each in sizes], np.float64)
        self.faces = np.array([self._face_row(rules, face) for face in faces], layout.FACE)
        self.knots: list[JoinedKnot] = []
        self.defects = self._defect_table(rules, faces, names)  # without the ignored ones, from the leading end
        self.picked = np.zeros(len(names) + 1, layout.PICKED)

    @property
    def section_mm2(self) -> float | None:
        """The nominal cross-section, if it is known."""
        return self.nominal_width and self.nominal_thickness and self.nominal_width * self.nominal_thickness

    def _face_row(self, rules: Rules, face: Face) -> tuple[float, float, float, bool]:
        wide = face.side not in EDGES
        listed = rules.nominal.widths_mm if wide else rules.nominal.thicknesses_mm
        nominal = self.nominal_width if wide else self.nominal_thickness
        return face.width_mm, nominal if listed and nominal else face.width_mm, face.length_mm, wide

    def _defect_table(self, rules: Rules, faces: Sequence[Face], names: list[str]) -> np.ndarray:
        table = np.empty(len(names), layout.DEFECT)
        if not names:
            return table
        placed, checks = place_defects(faces), self.checklist
        classes = np.fromiter(map(checks.class_numbers.__getitem__, names), np.int64, len(names))
        if rules.knot_classes and self.scaled and sum(face.side is not None for face in faces) > 1:
            self.knots = join_knots(faces, placed, checks.is_knot[classes])
        joins = [
            (defect, number, layout.ARRIS * knot.arris | layout.THROUGH * knot.through)
            for number, knot in enumerate(self.knots)
            for defect in knot.defects
        ]
        joined, ignored = np.array(joins, np.int64).reshape(-1, 3), (checks.ignore_below_mm, checks.ignore_below_mm2)
        order = placed["y"].argsort(kind="stable")
        return table[: _fill_defects(placed, classes, order, checks.is_knot, joined, *ignored, table)]


@allocating_kernel
def _fill_defects(
    placed: np.ndarray,
    classes: np.ndarray,
    order: np.ndarray,
    is_knot: np.ndarray,
    joins: np.ndarray,
    below_mm: np.ndarray,
    below_mm2: np.ndarray,
    table: np.ndarray,
) -> int:
    """Fill the table in that order with the defects that are not ignored, and return their count.

    Each row of `joins` is a defect, the number of its joined knot, and the ways in which that is joined.
    """
    join_of, count = np.full(len(placed), -1), 0
    for index in range(len(joins)):
        join_of[joins[index, 0]] = index
    for index in order:
        defect, number, row, join = placed[index], classes[index], table[count], join_of[index]
        row.x, row.y, row.width, row.length, row.area = defect.x, defect.y, defect.width, defect.length, defect.area
        row.index, row.face, row.class_number = index, int(defect.face), number
        row.knot, row.joined = (joins[join, 1], joins[join, 2]) if join >= 0 else (layout.NONE, 0)
        size = (defect.width + defect.length) / 2 if is_knot[number] else max(defect.width, defect.length)
        row["size"], ignored = size, False
        for each in range(len(below_mm)):
            ignored |= size < below_mm[each, number] and defect.area < below_mm2[each, number]
        count += not ignored
    return count
