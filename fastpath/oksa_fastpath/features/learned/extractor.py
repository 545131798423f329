"""The extractor of learned features, which ties the detector and the patch classifier together."""

import math

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.extractor import BlockFeatures, Extractor, FeatureStream
from oksa_fastpath.features.learned.detector import BAND, Detector, DetectorStream, feature_names
from oksa_fastpath.features.learned.inputs import APPEARANCE
from oksa_fastpath.features.learned.light import shrink
from oksa_fastpath.features.learned.outlines import find_boxes, logit, mask_of, peak_suspicion
from oksa_fastpath.features.learned.patch_classifier import MOST_CONTEXT, PatchClassifier, PatchSource
from oksa_fastpath.features.learned_settings import CLASSES, DEFECT, WORKING_BLOCK, LearnedSettings
from oksa_fastpath.kernels.compiled import kernel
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
        self.names = feature_names(settings.classes, bool(self._centres))

    def stream(self, width: int) -> FeatureStream:
        return DetectorStream(self._detector, width)

    def description_names(self, dimensions: int) -> list[str]:
        return ["certainty", *self.names[CLASSES:], "width", "height", *LOOK_NAMES * self._settings.describes_look]

    def outline(
        self, image: FaceImage, features: BlockFeatures, vectors: np.ndarray, regions: list[Region]
    ) -> tuple[list[Outline], np.ndarray]:
        values, tuning, head = features.values, self._tuning, self._settings.block_head
        grid = self.block, *image.pixels.shape[:2]
        found = [
            (region, _clip(each.bounds, *grid), each)
            for region in regions
            for each in find_boxes(values, region, tuning, self._centres)
        ]
        logits, corrections = self._patch_classifier([self._patch_source(image, features, box) for _, box, _ in found])
        outlines, descriptions = [], np.zeros((len(found), len(self.names) - CLASSES + 3), np.float32)
        for index, (region, box, (_, mask, strength)) in enumerate(found):
            strength = (strength or peak_suspicion(values, box, head.peak_blocks)) if head else 0.0
            mixing = tuning.patch_weight, strength, head.certainty_offset if head else math.nan
            _describe(values, box, logits[index], mixing, tuning.class_sharpness, descriptions[index])
            if mask is None:
                box = _clip(
                    _corrected(box, corrections[index], tuning.box_correction, tuning.most_box_correction), *grid
                )
                mask = mask_of(values, box, not self._centres)
            x, y, right, bottom = (round(side * self.block) for side in box)
            outlines.append(Outline(region, (x, y, right - x, bottom - y), mask))
        if self._settings.describes_look:
            descriptions = np.hstack([descriptions, describe_looks(image, outlines, self.block)])
        return outlines, descriptions

    def _patch_source(self, image: FaceImage, features: BlockFeatures, box: BlockBounds) -> PatchSource:
        scale, pixels, x, y = self._settings.scale, image.pixels, 0, 0
        left, top, right, bottom = (side * WORKING_BLOCK for side in box)
        if scale > 1:  # only the surroundings of the box are worth shrinking
            x, y = (max(int(side - MOST_CONTEXT) - 1, 0) for side in (left, top))
            end_x, end_y = (math.ceil(side + MOST_CONTEXT) + 1 for side in (right, bottom))
            pixels = pixels[y * scale : end_y * scale, x * scale : end_x * scale]
        light = features.lights[int(box[1] + box[3]) // (2 * BAND)]
        return PatchSource(shrink(pixels, scale), (left - x, top - y, right - left, bottom - top), light)


@kernel
def _clip(box: BlockBounds, block: int, height: int, width: int) -> BlockBounds:
    """Round a box to whole pixels within an image, and keep at least one."""
    left, top = min(max(round(box[0] * block), 0), width - 1), min(max(round(box[1] * block), 0), height - 1)
    right, bottom = min(max(round(box[2] * block), left + 1), width), min(max(round(box[3] * block), top + 1), height)
    return left / block, top / block, right / block, bottom / block


@kernel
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


@kernel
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
