"""Picks the defects of a piece that a limit applies to."""

import math
from collections.abc import Hashable, Sequence

from oksa_fastpath.grading.amounts import ROUNDING, FaceSize, parse_amount
from oksa_fastpath.grading.measures import DefectGeometry
from oksa_fastpath.grading.rules import Limit, Rules, Written, Zone
from oksa_fastpath.result import MISSING, UNKNOWN, Face

_NAMED_ONLY = {MISSING, UNKNOWN}  # These classes are ignored only where the rules name them.


def selection_key(limit: Limit) -> Hashable:
    """Return a key that is equal for limits that apply to the same defects. It holds all that `select` reads."""
    return limit.classes, limit.faces, limit.over_mm, limit.zone, limit.zone_mm


class DefectSelector:
    """The defects of one piece, without those that the rules ignore."""

    def __init__(self, rules: Rules, faces: Sequence[Face]) -> None:
        self._rules = rules
        self.face_sizes = [FaceSize(face.width_mm, face.length_mm, face.width_mm * face.length_mm) for face in faces]
        self._by_class = _geometry_by_class(faces)
        if rules.ignore:
            self._drop_ignored()
        self.class_names = list(self._by_class)  # of the defects that are left
        self._selections: dict[Hashable, list[DefectGeometry]] = {}  # several grades often limit the same defects

    def select(self, limit: Limit) -> list[DefectGeometry]:
        """Return the defects of the limit's classes, faces, sizes and zone. The caller must not change the list."""
        key = selection_key(limit)
        defects = self._selections.get(key)
        if defects is None:
            defects = self._of_classes(limit.classes)
            if limit.faces:
                defects = [defect for defect in defects if defect.face + 1 in limit.faces]
            if limit.over_mm:
                over_mm = self._on_each_face(limit.over_mm)
                defects = [defect for defect in defects if defect.size > over_mm[defect.face] + ROUNDING]
            if limit.zone and limit.zone_mm is not None:
                defects = self._in_zone(defects, limit.zone, self._on_each_face(limit.zone_mm))
            self._selections[key] = defects
        return defects

    def _drop_ignored(self) -> None:
        for ignore in self._rules.ignore:
            below_mm, below_mm2 = ignore.below_mm or math.inf, ignore.below_mm2 or math.inf
            names = self._rules.members(ignore.classes) if ignore.classes else self._by_class.keys() - _NAMED_ONLY
            for name in self._by_class.keys() & names:
                kept = [each for each in self._by_class[name] if each.size >= below_mm or each.area >= below_mm2]
                if kept:
                    self._by_class[name] = kept
                else:
                    del self._by_class[name]

    def _of_classes(self, classes_and_groups: tuple[str, ...]) -> list[DefectGeometry]:
        wanted = self._rules.members(classes_and_groups)
        defects: list[DefectGeometry] = []
        for name, of_class in self._by_class.items():
            if not wanted or name in wanted:
                defects += of_class
        return defects

    def _on_each_face(self, written: Written) -> list[float]:
        """Return the mm that an amount such as "10% of width" comes to on each face."""
        amount = parse_amount(written)
        return [amount.of(size) for size in self.face_sizes]

    def _in_zone(self, defects: list[DefectGeometry], zone: Zone, depths: list[float]) -> list[DefectGeometry]:
        """Return the defects whose boxes overlap the zone. `depths` is that of each face's ends or edges, in mm."""
        along = zone in ("ends", "between_ends")
        between = zone in ("between_ends", "between_edges")
        extents = [size.length if along else size.width for size in self.face_sizes]
        inside = []
        for defect in defects:
            start = defect.y if along else defect.x
            end = start + (defect.length if along else defect.width)
            middle_start = depths[defect.face]
            middle_end = extents[defect.face] - middle_start
            if between:
                if start < middle_end and end > middle_start and middle_start < middle_end:
                    inside.append(defect)
            elif start < middle_start or end > middle_end:
                inside.append(defect)
        return inside


def _geometry_by_class(faces: Sequence[Face]) -> dict[str, list[DefectGeometry]]:
    by_class: dict[str, list[DefectGeometry]] = {}
    index = 0
    for face_number, face in enumerate(faces):
        for defect in face.defects:
            x, y, width, length = defect.bbox_mm
            size = width if width > length else length
            geometry = DefectGeometry(index, face_number, x, y, width, length, size, defect.area_mm2)
            by_class.setdefault(defect.class_name, []).append(geometry)
            index += 1
    return by_class
