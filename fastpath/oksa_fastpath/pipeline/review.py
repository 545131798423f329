"""Stage 11: the face is compared with the norms. What they do not explain is a defect, whatever the maps made of it."""

import math

import numpy as np

from oksa_fastpath.pipeline.class_fit import ClassFit
from oksa_fastpath.pipeline.measurement import Gauge
from oksa_fastpath.pipeline.missing import MissingMaterial
from oksa_fastpath.pipeline.reading import Reader
from oksa_fastpath.pipeline.shape import PieceShape
from oksa_fastpath.pipeline.stain import StainFinder
from oksa_fastpath.recipe.recipe import Recipe
from oksa_fastpath.regions.boxes import MOSTLY, finding_of_mask, near, share_within
from oksa_fastpath.regions.looks import rim_of
from oksa_fastpath.regions.patches import NO_CLASS, find_patches, weigh_patch
from oksa_fastpath.regions.probes import SPOT
from oksa_fastpath.regions.readings import BELT_LIKE, RARE, SQUARE_ROWS, SQUARE_WIDTH, STRETCH, Readings
from oksa_fastpath.regions.region import FaceImage, Finding, PixelBox
from oksa_fastpath.result import UNKNOWN, Defect

_SOLID = 0.4  # of its box, that a finding must fill to stand for whatever else lies in the box
_BORDER_FACTOR = 2  # on the limits near the border of an image without a belt, where a bevel may lie past the rim
_TAUGHT_SHARE = 2 / 3  # of a patch, that must have the looks of a taught class to get its name


class Review:
    """Adds what a face lacks and what training never showed to its defects, and doubts a class that does not suit."""

    def __init__(self, recipe: Recipe, reader: Reader, gauge: Gauge) -> None:
        self._reader, self._gauge = reader, gauge
        self._classes = ClassFit(recipe, gauge.pixel_size)
        self._missing = MissingMaterial(recipe, reader, self._classes) if recipe.belt else None
        self._surface = surface = recipe.norms.surface if recipe.norms else None
        self._stains = StainFinder(surface.colours if surface else (), recipe.boundaries.class_names)
        self._limits = (surface.most_foreign, surface.most_rare) if surface else (math.inf, math.inf)

    def __call__(
        self, image: FaceImage, readings: Readings, shape: PieceShape, named: list[Defect], face: int
    ) -> list[Defect]:
        """Return all defects of a face from its leading end, given those that the maps have named."""
        defects, missing, (rows, columns, _) = self._classes.doubt_sizes(named), self._missing, image.pixels.shape
        gaps = [each for gap in shape.gaps if missing and (each := missing.gap(image, readings, gap, defects))]
        smallest_hole = missing.smallest_hole(shape.width_px) / SQUARE_ROWS if missing else math.inf
        patches: list[Finding] = []
        suspicious = find_patches(readings.tallies, (*self._limits, smallest_hole))
        # Holes come first, and then the large patches, so that each thing is reported once.
        for kind, _, left, top, right, bottom in sorted(suspicious, reverse=True):
            x, y = left * SQUARE_WIDTH, top * SQUARE_ROWS
            box = x, y, min(right * SQUARE_WIDTH, columns) - x, min(bottom * SQUARE_ROWS, rows) - y
            if any(share_within(box, gap.box) > MOSTLY for gap in gaps if gap.area > _SOLID * gap.box[2] * gap.box[3]):
                continue
            if missing and _is_debris(image, box, shape.width_px):
                continue
            if missing and kind == BELT_LIKE:
                finding = missing.hole(image, readings, box, shape.width_px, defects)
            else:
                finding = self._unexplained(image, readings, box, kind, defects, gaps + patches)
            patches += [finding] if finding else []
        stains = self._stains.find(image, readings)
        if not (gaps or patches or stains):
            return defects
        defects = [each for each in defects if not any(_stands_for(finding, each) for finding in patches)]
        defects += self._gauge.measure_findings(image, shape, gaps + patches + stains, face)
        return sorted(defects, key=lambda defect: (defect.bbox[1], defect.bbox[0]))

    def prepare(self, image: FaceImage, readings: Readings) -> None:
        """Compile or load the kernels that a sound piece does not reach."""
        find_patches(readings.tallies, (math.inf, math.inf, math.inf))
        if self._missing and readings.lights.size:
            self._reader.belt_mask(image, readings, (0, 0, 1, 1), on_piece=True)
        if self._surface and readings.lights.size:
            self._unexplained(image, readings, (0, 0, SPOT, 1), RARE, [], [])
            self._stains.find(image, readings)
            rim_of(1, False)

    def _unexplained(
        self,
        image: FaceImage,
        readings: Readings,
        box: PixelBox,
        kind: int,
        defects: list[Defect],
        found: list[Finding],
    ) -> Finding | None:
        """Return what is left of a patch without the spots that were found already, or suit the defect they lie in."""
        classes, limit = self._classes, self._limits[kind] * max(1, box[3] / STRETCH)
        if self._missing is None and _hugs_the_border(image, box):
            limit *= _BORDER_FACTOR
        looks, around = self._reader.looks(image, readings, box), near(box, defects)
        boxes: list[tuple[int, ...]] = [(*each.box, NO_CLASS) for each in found]
        boxes += [(*each.bbox, number) for each in around for number in classes.numbers_of(each)]
        weights, amount = self._weigh(looks, kind, box, boxes)
        if amount <= limit:
            return None
        left_over = [(self._weigh(looks, kind, box, [*boxes, (*box, number)])[1], number) for number in classes.taught]
        least, taught = min(left_over, default=(amount, 0))
        name = classes.norms[taught].name if least <= (1 - _TAUGHT_SHARE) * amount else UNKNOWN
        if name == UNKNOWN:  # What the maps call unknown is reported already.
            boxes += [(*each.bbox, NO_CLASS) for each in around if each.class_name == UNKNOWN]
            weights, amount = self._weigh(looks, kind, box, boxes)
        return finding_of_mask(name, (*box[:2], looks.shape[1] * SPOT, box[3]), weights > 0) if amount > limit else None

    def _weigh(
        self, looks: np.ndarray, kind: int, patch: PixelBox, boxes: list[tuple[int, ...]]
    ) -> tuple[np.ndarray, int]:
        classes, explaining = self._classes, np.array(boxes, np.int64).reshape(-1, 5)
        weighed: tuple[np.ndarray, int]
        weighed = weigh_patch(looks, self._reader.table, kind, patch, explaining, classes.strange, classes.most_rare)
        return weighed


def _stands_for(finding: Finding, defect: Defect) -> bool:
    """Tell whether a defect is only what the maps made of a finding, and does not just lie within a thin one's box."""
    if not (within := share_within(defect.bbox, finding.box)):
        return False
    covered = share_within(finding.box, defect.bbox)
    if finding.area > _SOLID * finding.box[2] * finding.box[3]:
        return within > MOSTLY or (within > MOSTLY / 2 and covered > MOSTLY)
    return within > MOSTLY and covered > MOSTLY / 2


def _hugs_the_border(image: FaceImage, box: PixelBox) -> bool:
    (rows, columns, _), (x, y, width, length) = image.pixels.shape, box
    return bool(min(x + width, columns - x, y + length, rows - y) <= 2 * rim_of(columns, False))


def _is_debris(image: FaceImage, box: PixelBox, width: float) -> bool:
    """Tell whether a box lies at the side of a span that a chip on the belt has made wider than the piece."""
    left, right = image.spans[box[1] + box[3] // 2].tolist()
    excess = right - left - width
    return bool(excess > 0 and min(box[0] + box[2] - left, right - box[0]) <= excess + 2 * SQUARE_WIDTH)
