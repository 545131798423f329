"""What a piece lacks: gaps in its edges, and holes through which the belt shows."""

import numpy as np

from oksa_fastpath.pipeline.class_fit import ClassFit
from oksa_fastpath.pipeline.reading import Reader
from oksa_fastpath.pipeline.shape import Gap
from oksa_fastpath.recipe.recipe import Recipe
from oksa_fastpath.regions.boxes import MOSTLY, finding_of_mask, near, share_within
from oksa_fastpath.regions.readings import SQUARE_ROWS, SQUARE_WIDTH, Readings
from oksa_fastpath.regions.region import WHOLE_BOX, FaceImage, Finding, PixelBox
from oksa_fastpath.result import UNKNOWN, Defect

_UNTRAINED_HOLE = 1 / 24  # of the piece's width: the side of the smallest hole, for a recipe without norms
_UNTRAINED_KNOT = 1 / 12  # and that of the largest that a class without norms may explain
_HOLE_FILL = 0.3  # of its box, that a hole fills at least; the dark ring of a knot does not


class MissingMaterial:
    """Tells what a piece lacks from the dark parts of its defects."""

    def __init__(self, recipe: Recipe, reader: Reader, classes: ClassFit) -> None:
        self._reader, self._classes, self._name = reader, classes, recipe.missing_class
        self._norms = recipe.norms.shape if recipe.norms else None

    def smallest_hole(self, width: float) -> float:
        """Return the px² from which a hole counts, in a piece of this width in px."""
        return self._norms.smallest_hole * self._classes.zoom if self._norms else (_UNTRAINED_HOLE * width) ** 2

    def gap(self, image: FaceImage, readings: Readings, gap: Gap, defects: list[Defect]) -> Finding | None:
        """Return a gap as a finding, unless it is the dark part of a defect that lies on the edge."""
        if _named_around(gap.box, defects):
            belt_share = self._reader.belt_mask(image, readings, gap.box, on_piece=False).mean()
            if belt_share * gap.box[2] * gap.box[3] < gap.area / 2:
                return None
        return Finding(self._name, gap.box, WHOLE_BOX, gap.area, (gap.from_left_mm, gap.depth_mm))

    def hole(
        self, image: FaceImage, readings: Readings, patch: PixelBox, width: float, defects: list[Defect]
    ) -> Finding | None:
        """Return the hole in a dark patch, if any. A class may have holes of its own, as a fallen-out knot does."""
        (rows, columns, _), classes = image.pixels.shape, self._classes
        x, y = max(patch[0] - SQUARE_WIDTH, 0), max(patch[1] - SQUARE_ROWS, 0)
        box = x, y, min(patch[2] + 2 * SQUARE_WIDTH, columns - x), min(patch[3] + 2 * SQUARE_ROWS, rows - y)
        mask = self._reader.belt_mask(image, readings, box, on_piece=True)
        area = np.count_nonzero(mask) / mask.size * box[2] * box[3]
        if area <= self.smallest_hole(width):
            return None
        for defect in _named_around(patch, defects):
            areas = [classes.norms[number].hole_area * classes.zoom for number in classes.numbers_of(defect)]
            if area <= max(areas, default=(_UNTRAINED_KNOT * width) ** 2):
                return None
        hole = finding_of_mask(self._name, box, mask)
        return hole if area >= _HOLE_FILL * hole.box[2] * hole.box[3] else None


def _named_around(box: PixelBox, defects: list[Defect]) -> list[Defect]:
    return [each for each in near(box, defects) if each.class_name != UNKNOWN and share_within(box, each.bbox) > MOSTLY]
