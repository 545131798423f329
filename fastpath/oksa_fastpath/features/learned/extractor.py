import math
from dataclasses import dataclass

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.extractor import Extractor, View
from oksa_fastpath.features.learned.bank import BAND, LOOKS, Stream, feature_names
from oksa_fastpath.features.learned.judge import MOST_CONTEXT, Judge
from oksa_fastpath.features.learned.light import shrink
from oksa_fastpath.features.learned.outlines import Box, find_boxes, mask_of
from oksa_fastpath.features.learned_settings import CELL, CLASSES, DEFECT, LearnedSettings
from oksa_fastpath.kernels.compiled import kernel
from oksa_fastpath.networks.network import Network
from oksa_fastpath.regions.region import Outline, Region

_JUDGE_SHARE = 0.55  # of an opinion; the rest is the bank's
_SHARPNESS = 3  # a power on the classes' shares, so that few nodes lie across the border of two
_CORRECTION = 0.45  # of the judge's correction is applied
_MOST_CORRECTION = 1.0  # blocks


@dataclass(slots=True)
class JudgedOutline(Outline):
    description: np.ndarray


class LearnedExtractor(Extractor):
    band = BAND
    confidence_feature = 0

    def __init__(self, settings: LearnedSettings, channels: int) -> None:
        if channels != settings.channels:
            raise OksaError("the recipe's learned features were made for another kind of image; train it again")
        self._settings = settings
        self._bank, self._judge = Network(settings.bank), Judge(settings)
        self.block = settings.block
        self.lookahead = self._bank.lookahead * settings.scale
        self.names = feature_names(settings.classes)
        self.description_names = ["certainty", *self.names[CLASSES:], "width", "height"]

    def extract(self, view: View, first: int, last: int) -> None:
        if first == 0:
            view.memory = Stream(self._bank, self._settings.scale, *view.pixels.shape[1:])
        view.memory.advance(view.pixels, view.features, last)

    def outline(self, view: View, regions: list[Region]) -> list[list[Outline]]:
        found = [(index, *each) for index, region in enumerate(regions) for each in find_boxes(view.features, region)]
        boxes = [self._within(view, box) for _, box, _ in found]
        scores, corrections = self._judge([self._surroundings(view, box) for box in boxes])
        descriptions = np.zeros((len(found), len(self.description_names)), np.float32)
        outlines: list[list[Outline]] = [[] for _ in regions]
        for n, ((index, _, mask), box) in enumerate(zip(found, boxes, strict=True)):
            _describe(view.features, box, scores[n], descriptions[n])
            if mask is None:
                box = self._within(view, _corrected(box, corrections[n].tolist()))
                mask = mask_of(view.features, box)
            x, y, right, bottom = (round(side * self.block) for side in box)
            outlines[index].append(JudgedOutline(regions[index], (x, y, right - x, bottom - y), mask, descriptions[n]))
        return outlines

    def describe(self, view: View, outlines: list[JudgedOutline]) -> np.ndarray:  # type: ignore[override]
        return np.array([outline.description for outline in outlines])

    def _within(self, view: View, box: Box) -> Box:
        """On whole pixels of the image, and at least one."""
        height, width, _ = view.pixels.shape
        left, top, right, bottom = (round(side * self.block) for side in box)
        left, top = min(max(left, 0), width - 1), min(max(top, 0), height - 1)
        right, bottom = min(max(right, left + 1), width), min(max(bottom, top + 1), height)
        return left / self.block, top / self.block, right / self.block, bottom / self.block

    def _surroundings(self, view: View, box: Box) -> tuple[np.ndarray, tuple[float, ...], np.ndarray]:
        scale, pixels, x, y = self._settings.scale, view.pixels, 0, 0
        left, top, right, bottom = (side * CELL for side in box)
        if scale > 1:
            x, y = (max(int(side - MOST_CONTEXT) - 1, 0) for side in (left, top))
            end_x, end_y = (math.ceil(side + MOST_CONTEXT) + 1 for side in (right, bottom))
            pixels = pixels[y * scale : end_y * scale, x * scale : end_x * scale]
        light = view.memory.lights[int(box[1] + box[3]) // (2 * BAND)]
        return shrink(pixels, scale), (left - x, top - y, right - left, bottom - top), light


def _corrected(box: Box, correction: list[float]) -> Box:
    left, top, right, bottom = box
    sizes = (right - left, bottom - top) * 2
    a, b, c, d = (
        min(max(_CORRECTION * share * size, -_MOST_CORRECTION, -size / 4), _MOST_CORRECTION)
        for share, size in zip(correction, sizes, strict=True)
    )
    return left - a, top - b, right + c, bottom + d


@kernel
def _describe(features: np.ndarray, box: Box, scores: np.ndarray, description: np.ndarray) -> None:
    """Both networks' opinions, mixed: how surely it is a defect and, if so, of which class. Then its look and size."""
    left, top, right, bottom = box
    classes, peak, mass, count = len(scores) - 1, 0.0, 1e-9, 0
    for row in range(int(top), math.ceil(bottom)):
        for column in range(int(left), math.ceil(right)):
            vector = features[row, column]
            peak, count = max(peak, vector[DEFECT]), count + 1
            for k in range(classes):
                description[1 + k] += vector[DEFECT] * vector[CLASSES + k]
                mass += vector[DEFECT] * vector[CLASSES + k]
            for k in range(classes, classes + len(LOOKS)):
                description[1 + k] += vector[CLASSES + k]
    highest, total = scores[1], 0.0
    for k in range(classes):
        highest = max(highest, scores[1 + k])
    for k in range(classes):
        total += math.exp(scores[1 + k] - highest)
    certainty = total / (total + math.exp(min(scores[0] - highest, 40.0)))
    description[0] = _JUDGE_SHARE * certainty + (1 - _JUDGE_SHARE) * peak
    sharpened = 0.0
    for k in range(classes):
        judged = math.exp(scores[1 + k] - highest) / total
        description[1 + k] = (_JUDGE_SHARE * judged + (1 - _JUDGE_SHARE) * description[1 + k] / mass) ** _SHARPNESS
        sharpened += description[1 + k]
    for k in range(classes):
        description[1 + k] /= sharpened
    for k in range(classes, classes + len(LOOKS)):
        description[1 + k] /= count
    description[-2], description[-1] = math.log(right - left), math.log(bottom - top)
