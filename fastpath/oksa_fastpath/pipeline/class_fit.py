"""Compares a defect with what its class was like in training."""

import math
import operator

import numpy as np
from msgspec import structs

from oksa_fastpath.recipe.recipe import Recipe
from oksa_fastpath.regions.look_axes import LOOKS
from oksa_fastpath.regions.readings import STRETCH
from oksa_fastpath.result import UNKNOWN, Defect, PixelSize

_NO_SIZE = 0.0, 0.0, 0.0


class ClassFit:
    """Holds the norms of a recipe's classes. A class that was only painted has none, and suits any size."""

    def __init__(self, recipe: Recipe, pixel_size: PixelSize) -> None:
        norms, names, trained = recipe.norms, recipe.boundaries.class_names, recipe.pixel_size or pixel_size
        self.norms = classes = norms.classes if norms else ()  # The methods name them by their numbers here.
        self.taught = [number for number, each in enumerate(classes) if each.taught and each.name in names]
        self._by_name = {name: [n for n, each in enumerate(classes) if each.name == name] for name in names}
        self._by_node: dict[int, int] = {}
        if norms and norms.recognition_map == recipe.recognition.hash:
            self._by_node = {node: number - 1 for node, number in enumerate(norms.node_classes) if number}
        self.zoom = trained.across * trained.along / (pixel_size.across * pixel_size.along)  # px² in each of theirs
        bits = np.frombuffer(b"".join(each.looks for each in classes), np.uint8)
        self.strange = np.unpackbits(bits).reshape(-1, LOOKS) == 0  # the looks that each class does not have
        self.most_rare = np.array([each.most_rare * self.zoom for each in classes], float)
        self._stretch_mm, across, along = STRETCH * trained.along, trained.across, trained.along
        self._sizes_mm = [
            (each.width * across or math.inf, each.length * along or math.inf, each.area * across * along)
            for each in classes
        ]
        self._usual_mm = {name: self._sizes_mm[own[0]] for name, own in self._by_name.items() if own}

    def numbers_of(self, defect: Defect) -> list[int]:
        """Return the norms of its class, and those that its node had in training. It need suit only one."""
        own, by_node = self._by_name.get(defect.class_name), self._by_node.get(defect.node)
        if own is None:  # It is unknown.
            return []
        return own if by_node is None or by_node in own else [*own, by_node]

    def doubt_sizes(self, defects: list[Defect]) -> list[Defect]:
        """Return the defects, with UNKNOWN for the class of each that is far larger than those of its class."""
        checked = defects.copy()
        for index, defect in enumerate(defects if self.norms else ()):
            width, length, area = self._usual_mm.get(defect.class_name, _NO_SIZE)
            plainly_fits = defect.area_mm2 <= area and defect.bbox_mm[2] <= width and defect.bbox_mm[3] <= length
            if not (plainly_fits or self._has_its_size(defect)):
                checked[index] = structs.replace(defect, class_name=UNKNOWN)
        return checked

    def _has_its_size(self, defect: Defect) -> bool:
        _, _, width, length = defect.bbox_mm
        sizes = width, length, defect.area_mm2 * self._stretch_mm / max(length, self._stretch_mm)
        limits = [self._sizes_mm[number] for number in self.numbers_of(defect)]
        return not limits or any(all(map(operator.le, sizes, each)) for each in limits)
