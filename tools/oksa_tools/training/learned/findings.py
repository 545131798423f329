"""What a detector finds on the training pictures, run as the line would run it."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from oksa_fastpath.features.learned.detector import Detector, DetectorStream
from oksa_fastpath.features.learned.inputs import APPEARANCE
from oksa_fastpath.features.learned.outlines import find_boxes, mask_of, peak_suspicion
from oksa_fastpath.features.learned_settings import DEFECT, WORKING_BLOCK, BlockHead, LearnedTuning
from oksa_fastpath.kernels.compiled import read_only
from oksa_fastpath.networks.layers import Convolution
from oksa_fastpath.pipeline.silhouette import find_silhouette
from oksa_fastpath.regions.region import Region
from oksa_fastpath.regions.zones import Zone
from oksa_tools.training.learned.pictures import NO_CLASS, SOUND, UNLABELLED, UNSURE, Mark, Picture

_CANDIDATE = 0.15  # the suspicion that makes one
_SURE, _UNSURE = 0.9, 0.7  # on an unlabelled picture: a proposal's strength, and the least that is not taken for sound


class PictureFinding(NamedTuple):
    """One candidate, in working px."""

    box: tuple[int, int, int, int]  # x, y, width and height
    strength: float
    mask: np.ndarray  # bool, stretched over the box


class PictureFinder:
    """Finds candidates on pictures."""

    def __init__(self, layers: list[Convolution], head: BlockHead, tuning: LearnedTuning) -> None:
        self._detector, self._head, self._tuning = Detector(layers, head, 1, tuning.light_memory), head, tuning

    def __call__(self, picture: Picture) -> list[PictureFinding]:
        (height, width), centres = picture.owners.shape, self._head.centres
        grid = -(-height // WORKING_BLOCK), -(-width // WORKING_BLOCK)
        features = np.empty((*grid, len(self._head.layers[-1].bias) + len(APPEARANCE)), np.float32)
        image = find_silhouette(None, read_only(picture.pixels))
        DetectorStream(self._detector, width).extract(image, 0, grid[0], features)
        _, numbers, extents, _ = cv2.connectedComponentsWithStats((features[..., DEFECT] > _CANDIDATE).view(np.uint8))
        findings = []
        for number, (column, row, columns, rows, _) in enumerate(extents[1:].tolist(), 1):
            zones = (numbers[row : row + rows, column : column + columns] == number) * np.uint8(Zone.SUSPECT)
            for bounds, _, strength in find_boxes(features, Region(row, column, zones), self._tuning, centres):
                corners = np.rint(np.reshape(bounds, (2, 2)) * WORKING_BLOCK)
                x, y = corners[0].clip(0, (width - 1, height - 1)).astype(int).tolist()
                right, bottom = corners[1].clip((x + 1, y + 1), (width, height)).astype(int).tolist()
                bounds = x / WORKING_BLOCK, y / WORKING_BLOCK, right / WORKING_BLOCK, bottom / WORKING_BLOCK
                strength = strength or peak_suspicion(features, bounds, 1)
                mask = mask_of(features, bounds, not centres)
                findings.append(PictureFinding((x, y, right - x, bottom - y), strength, mask))
        return findings

    def relabel(self, picture: Picture) -> Picture:
        """Return the picture with this detector's proposals. A flawed piece gets its surest one, and no other."""
        if picture.background == SOUND:
            return picture
        picture = picture.with_marks_of("label", picture.background)
        findings = sorted(self(picture), key=lambda each: -each.strength)
        for (x, y, width, height), strength, mask in findings[:1] if picture.flaw_number is not None else findings:
            window = picture.owners[y : y + height, x : x + width]
            open_to_marks = window == picture.background
            if strength < (_UNSURE if picture.background == UNLABELLED else 0) or open_to_marks.mean() < 0.6:
                continue
            window[open_to_marks] = UNSURE
            if strength >= _SURE or picture.flaw_number is not None:
                inside = np.zeros(picture.owners.shape, bool)
                stretched = cv2.resize(mask.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST)
                inside[y : y + height, x : x + width] = stretched.view(bool) & open_to_marks
                number = NO_CLASS if picture.flaw_number is None else picture.flaw_number
                area = max(int(np.count_nonzero(inside)), width * height / 4)
                picture = picture.with_mark(inside, Mark((x, y, width, height), area, number, "proposal"))
        return picture


def with_proposal_weight(pictures: list[Picture], label_share: float) -> list[Picture]:
    """Return the pictures with their proposals weighted so that labels, if any, keep this share of the draws."""
    marks = [mark for picture in pictures for mark in picture.marks]
    labels, proposals = (sum(mark.weight for mark in marks if mark.kind == kind) for kind in ("label", "proposal"))
    weight = min(1.0, labels * (1 / label_share - 1) / proposals) if labels and proposals else 1.0
    return [
        replace(each, marks=[mark._replace(weight=weight) if mark.kind == "proposal" else mark for mark in each.marks])
        for each in pictures
    ]
