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
        table = np.zeros(len(names), layout.DEFECT)
        if not names:
            return table
        placed, checks = place_defects(faces), self.checklist
        for field in "x", "y", "width", "length", "area", "face":
            table[field] = placed[field]
        classes = np.fromiter(map(checks.class_numbers.__getitem__, names), np.int64, len(names))
        table["class_number"], table["index"], table["knot"] = classes, np.arange(len(names)), layout.NONE

        size = np.maximum(placed["width"], placed["length"])
        if rules.knot_classes:
            is_knot = checks.is_knot[classes]
            size = np.where(is_knot, (placed["width"] + placed["length"]) / 2, size)
            if self.scaled and sum(face.side is not None for face in faces) > 1:
                self.knots = join_knots(faces, placed, is_knot)
                self._mark_knots(table)
        table["size"] = size

        order = placed["y"].argsort(kind="stable")
        if len(checks.ignore_below_mm):
            below = (size < checks.ignore_below_mm[:, classes]) & (placed["area"] < checks.ignore_below_mm2[:, classes])
            order = order[~below.any(axis=0)[order]]
        return table.take(order)

    def _mark_knots(self, table: np.ndarray) -> None:
        rows = [
            (defect, number, layout.ARRIS * knot.arris | layout.THROUGH * knot.through)
            for number, knot in enumerate(self.knots)
            for defect in knot.defects
        ]
        defects, numbers, joins = np.array(rows, np.int64).reshape(-1, 3).T
        table["knot"][defects], table["joined"][defects] = numbers, joins
