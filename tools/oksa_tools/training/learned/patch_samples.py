"""What the patch classifier trains on: the marks, the detector's candidates, and places where it used to err."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oksa_fastpath.features.learned_settings import WORKING_BLOCK
from oksa_tools.evaluation.matching import box_fits
from oksa_tools.training.learned.crops import Crops
from oksa_tools.training.learned.curriculum import Curriculum
from oksa_tools.training.learned.findings import PictureFinder
from oksa_tools.training.learned.pictures import NO_CLASS, UNSURE, Picture
from oksa_tools.training.passes import Passes

NO_DEFECT = NO_CLASS - 1  # the class of a sound box
_SOUND = 0.28, 0.6  # the least and most of the draws; between them, as many as the detector has false candidates
_ON_PLACES = 0.25  # of those
_BALANCE = 0.15  # 0 draws classes as they occur, 1 each as often
_FEWEST = 300  # false candidates that can fill their share; a detector that knows its few images by heart gives less
_ANYWHERE = 1000  # places
_HOSTS, _HOST_SIDE = 700, 200  # crops that get transplants and generated flaws, and their working px
_ON_TARGET = 0.4  # of a box, that must lie on or near marks
_SOUND_EXAMPLE = 10.0  # its weight, against a false candidate's


@dataclass(frozen=True)
class PatchSamples:
    """Boxes to cut patches from, each with its picture and its chance of being drawn."""

    pictures: list[Picture]
    boxes: np.ndarray  # [samples, 4]: x, y, width and height in working px
    classes: np.ndarray  # from 0, or NO_CLASS, or NO_DEFECT
    truth: np.ndarray  # the mark's box
    chances: np.ndarray


def collect_patch_samples(
    crops: Crops, finder: PictureFinder, curriculum: Curriculum, rng: np.random.Generator, passes: Passes
) -> PatchSamples:
    """Run the detector over the pictures, and mix its candidates with the marks and with sound places."""
    real, hosts = crops.pictures, _hosts(crops, curriculum)
    pictures = real + hosts
    rows: list[Any] = []  # a picture, a box, its class, its mark's box, its weight, and whether it is only a place
    for picture, findings in zip(pictures, passes.run("Finding candidates", finder, pictures), strict=True):
        for box in [*(each.box for each in findings), *(mark.box for mark in picture.marks)]:
            rows += [(picture, box, *known, False) for known in _truth(picture, box)]
        rows += [(picture, box, NO_DEFECT, box, _SOUND_EXAMPLE, False) for box in picture.shown_sound]
    places = [(real[index], x, y) for index, x, y in crops.alarms]
    for index in rng.integers(len(real), size=_ANYWHERE):
        places.append((real[index], *(rng.random(2) * real[index].owners.shape[::-1])))
    sizes = [row[1][2:] for row in rows] or [(WORKING_BLOCK, WORKING_BLOCK)]
    for picture, x, y in places:
        width, height = sizes[rng.integers(len(sizes))]
        box = x - width / 2, y - height / 2, width, height
        rows += [(picture, box, *known, True) for known in _truth(picture, box) if known[0] == NO_DEFECT]
    shown, *columns = zip(*rows, strict=True)
    boxes, classes, truth, weights, placed = map(np.array, columns)
    on_hosts = np.isin([id(each) for each in shown], [id(each) for each in hosts])
    made_share = min((curriculum.transplants + curriculum.flaws) / (curriculum.on_defects + 1.2), 0.6)
    return PatchSamples(list(shown), boxes, classes, truth, _chances(classes, weights, placed, on_hosts, made_share))


def _hosts(crops: Crops, curriculum: Curriculum) -> list[Picture]:
    """Return crops with made defects. Their real ones may be cut short, so they count as unsure."""
    hosts = []
    for _ in range(_HOSTS if curriculum.transplants or curriculum.flaws else 0):
        host = crops.cut(crops.anywhere(_HOST_SIDE, _HOST_SIDE), _HOST_SIDE, _HOST_SIDE)
        hosts += [host.with_marks_of("made", others=UNSURE)] if any(mark.kind == "made" for mark in host.marks) else []
    return hosts


def _truth(picture: Picture, box: Sequence[float]) -> list[tuple[int, Sequence[float], float]]:
    """Return the class, box and weight of the mark that fits best, or those of a sound box; or nothing, if unsure."""
    x, y, width, height = box
    if picture.marks:
        boxes = np.array([mark.box for mark in picture.marks], float)
        fits = box_fits(boxes, np.array([box], float))[:, 0]
        grown = boxes + np.array([-2, -2, 4, 4]) * WORKING_BLOCK
        sides = np.minimum(grown[:, :2] + grown[:, 2:], (x + width, y + height)) - np.maximum(grown[:, :2], (x, y))
        if fits.any() and sides.clip(0).prod(axis=1).sum() >= _ON_TARGET * width * height:
            mark = picture.marks[fits.argmax()]
            return [(mark.number, mark.box, mark.weight)]
    window = picture.owners[max(int(y), 0) : int(y + height) + 1, max(int(x), 0) : int(x + width) + 1]
    return [] if not window.size or (window == UNSURE).any() else [(NO_DEFECT, box, 1.0)]


def _chances(
    classes: np.ndarray, weights: np.ndarray, placed: np.ndarray, on_hosts: np.ndarray, made_share: float
) -> np.ndarray:
    defects, false, named = classes != NO_DEFECT, (classes == NO_DEFECT) & ~placed, classes >= 0
    shares = np.bincount(classes.clip(0), weights * named)[classes.clip(0)] / max(weights[named].sum(), 1)
    balanced = defects * weights * np.where(named, shares.clip(1e-9) ** -_BALANCE, 1)
    groups = [(balanced * on_hosts, made_share), (balanced * ~on_hosts, 1 - made_share)]
    positive = sum(share * group / group.sum() for group, share in groups if group.any()) + np.zeros(len(classes))
    sound = np.clip(false[~on_hosts].sum() / max((~placed & ~on_hosts).sum(), 1), *_SOUND)
    chances = (1 - sound) * positive / max(positive.sum(), 1e-9)
    chances += sound * (1 - _ON_PLACES) * false * weights / max((false * weights).sum(), _FEWEST)
    chances += (1 - chances.sum()) * placed / max(placed.sum(), 1)
    return np.asarray(chances / chances.sum())
