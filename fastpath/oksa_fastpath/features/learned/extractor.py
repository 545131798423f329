"""The extractor of learned features, which ties the detector and the patch classifier together."""

import math

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.extractor import BlockFeatures, Extractor, FeatureStream
from oksa_fastpath.features.learned.detector import BAND, Detector, DetectorStream, feature_names
from oksa_fastpath.features.learned.inputs import APPEARANCE
from oksa_fastpath.features.learned.outlines import find_boxes, logit, mask_of, peak_suspicion
from oksa_fastpath.features.learned.patch_classifier import PatchClassifier
from oksa_fastpath.features.learned_settings import CLASSES, DEFECT, LearnedSettings
from oksa_fastpath.kernels.compiled import allocating_kernel, kernel, step
from oksa_fastpath.regions.description import LOOK_NAMES, describe_looks
from oksa_fastpath.regions.region import BlockBounds, FaceImage, Outline, Region


class LearnedExtractor(Extractor):
    """Block features from the detector network, and descriptions from both networks."""

    band = BAND
    confidence_feature = 0

    def __init__(self, settings: LearnedSettings, channels: int) -> None:
        if channels != settings.channels:
            raise OksaError("the recipe's learned features were made for another kind of image; train it again")
        self._settings, self._tuning = settings, settings.tuning
        self._detector = Detector(settings.detector, settings.block_head, settings.scale, self._tuning.light_memory)
        self._patch_classifier = PatchClassifier(settings)
        self.block = settings.block
        self.lookahead = self._detector.lookahead
        self._centres = settings.block_head.centres if settings.block_head else None
        head, tuning = settings.block_head, settings.tuning
        certainty = (float(head.certainty_offset), head.peak_blocks) if head else (math.nan, 0)
        correcting = float(tuning.box_correction), float(tuning.most_box_correction)
        self._numbers = float(tuning.patch_weight), *certainty, tuning.class_sharpness, *correcting
        self.names = feature_names(settings.classes, bool(self._centres))

    def stream(self, width: int) -> FeatureStream:
        return DetectorStream(self._detector, width)

    def description_names(self, dimensions: int) -> list[str]:
        return ["certainty", *self.names[CLASSES:], "width", "height", *LOOK_NAMES * self._settings.describes_look]

    def outline(
        self, image: FaceImage, features: BlockFeatures, vectors: np.ndarray, regions: list[Region]
    ) -> tuple[list[Outline], np.ndarray]:
        values, block = features.values, self.block
        found = [
            (region, each) for region in regions for each in find_boxes(values, region, self._tuning, self._centres)
        ]
        # Each row is a box, its strength or 0, and whether the patch classifier may move its sides.
        table = np.array([(*each.bounds, each.strength or 0, each.mask is None) for _, each in found], float)
        grid = block, *image.pixels.shape[:2]
        boxes = _clip_all(table, grid)
        logits, corrections = self._patch_classifier(image.pixels, features.lights, boxes)
        descriptions = np.zeros((len(found), len(self.names) - CLASSES + 3), np.float32)
        _conclude(values, table, logits, corrections, self._numbers, grid, boxes, descriptions)
        outlines = []
        for (region, each), (left, top, right, bottom) in zip(found, boxes.tolist(), strict=True):
            mask = mask_of(values, (left, top, right, bottom), not self._centres) if each.mask is None else each.mask
            x, y = round(left * block), round(top * block)
            outlines.append(Outline(region, (x, y, round(right * block) - x, round(bottom * block) - y), mask))
        if self._settings.describes_look:
            descriptions = np.hstack([descriptions, describe_looks(image, outlines, self.block)])
        return outlines, descriptions


@allocating_kernel
def _clip_all(table: np.ndarray, grid: tuple[int, int, int]) -> np.ndarray:
    boxes = np.empty((len(table), 4))
    for n in range(len(table)):
        boxes[n, 0], boxes[n, 1], boxes[n, 2], boxes[n, 3] = _clip(_bounds(table[n]), *grid)
    return boxes


@kernel
def _conclude(
    features: np.ndarray,
    table: np.ndarray,
    logits: np.ndarray,
    corrections: np.ndarray,
    numbers: tuple[float, float, int, int, float, float],
    grid: tuple[int, int, int],
    boxes: np.ndarray,
    descriptions: np.ndarray,
) -> None:
    """Fill each candidate's description from both networks, and then correct its box in place."""
    patch_weight, offset, peak_blocks, sharpness, gain, most = numbers
    for n in range(len(boxes)):
        box = _bounds(boxes[n])
        strength = table[n, 4] if table[n, 4] or not peak_blocks else peak_suspicion(features, box, peak_blocks)
        _describe(features, box, logits[n], (patch_weight, strength, offset), sharpness, descriptions[n])
        if table[n, 5]:
            corrected = _corrected(box, corrections[n], gain, most)
            boxes[n, 0], boxes[n, 1], boxes[n, 2], boxes[n, 3] = _clip(corrected, *grid)


@step
def _bounds(row: np.ndarray) -> BlockBounds:
    return row[0], row[1], row[2], row[3]


@step
def _clip(box: BlockBounds, block: int, height: int, width: int) -> BlockBounds:
    """Round a box to whole pixels within an image, and keep at least one."""
    left, top = min(max(round(box[0] * block), 0), width - 1), min(max(round(box[1] * block), 0), height - 1)
    right, bottom = min(max(round(box[2] * block), left + 1), width), min(max(round(box[3] * block), top + 1), height)
    return left / block, top / block, right / block, bottom / block


@step
def _corrected(box: BlockBounds, correction: np.ndarray, gain: float, most: float) -> BlockBounds:
    """Move each side out by its share of the box's size, times the gain, but by no more than `most` blocks."""
    left, top, right, bottom = box
    width, height = right - left, bottom - top
    return (
        left - min(max(gain * correction[0] * width, -most, -width / 4), most),
        top - min(max(gain * correction[1] * height, -most, -height / 4), most),
        right + min(max(gain * correction[2] * width, -most, -width / 4), most),
        bottom + min(max(gain * correction[3] * height, -most, -height / 4), most),
    )


@step
def _describe(
    features: np.ndarray,
    box: BlockBounds,
    scores: np.ndarray,
    mixing: tuple[float, float, float],
    sharpness: int,
    description: np.ndarray,
) -> None:
    """Fill a description: certainty, class shares, mean appearance, and the logarithms of width and height in blocks.

    `mixing` holds w, the detector's strength, and the `BlockHead`'s offset, which is NaN for 16-bit networks.
    logit(certainty) = w * logit(the patch classifier's chance of a defect) + (1 - w) * logit(strength) - offset
    certainty, in 16 bits = w * that chance + (1 - w) * (the detector's peak suspicion)
    share[k] ~ (w * (the patch classifier's share of class k) + (1 - w) * (the detector's)) ** sharpness
    """
    (left, top, right, bottom), (patch_weight, strength, offset) = box, mixing
    classes, peak, mass, count = len(scores) - 1, 0.0, 1e-9, 0
    for row in range(int(top), math.ceil(bottom)):
        for column in range(int(left), math.ceil(right)):
            vector = features[row, column]
            peak, count = max(peak, vector[DEFECT]), count + 1
            for k in range(classes):
                description[1 + k] += vector[DEFECT] * vector[CLASSES + k]
                mass += vector[DEFECT] * vector[CLASSES + k]
            for k in range(classes, classes + len(APPEARANCE)):
                description[1 + k] += vector[CLASSES + k]
    highest, total = scores[1], 0.0
    for k in range(classes):
        highest = max(highest, scores[1 + k])
    for k in range(classes):
        total += math.exp(scores[1 + k] - highest)
    certainty = total / (total + math.exp(min(scores[0] - highest, 40.0)))
    if math.isnan(offset):
        description[0] = patch_weight * certainty + (1 - patch_weight) * peak
    else:
        joint = patch_weight * logit(certainty) + (1 - patch_weight) * logit(strength)
        description[0] = 1 / (1 + math.exp(offset - joint))
    sharpened = 0.0
    for k in range(classes):
        own = math.exp(scores[1 + k] - highest) / total
        description[1 + k] = (patch_weight * own + (1 - patch_weight) * description[1 + k] / mass) ** sharpness
        sharpened += description[1 + k]
    for k in range(classes):
        description[1 + k] /= sharpened
    for k in range(classes, classes + len(APPEARANCE)):
        description[1 + k] /= count
    description[-2], description[-1] = math.log(right - left), math.log(bottom - top)
