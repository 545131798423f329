"""What the judge trains on: the labels, the bank's own candidates, and places where the bank used to err."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from oksa_fastpath.features.learned.bank import LOOKS, Stream
from oksa_fastpath.features.learned.outlines import find_boxes
from oksa_fastpath.features.learned_settings import CELL, CLASSES, DEFECT
from oksa_fastpath.networks.layers import Convolution
from oksa_fastpath.networks.network import Network
from oksa_fastpath.regions.region import Region
from oksa_fastpath.regions.zones import Zone
from oksa_tools.evaluation.matching import box_fits
from oksa_tools.training.learned.pictures import Picture
from oksa_tools.training.passes import Passes

_CANDIDATE = 0.15  # the suspicion that makes one
_SOUND = 0.28, 0.6  # the least and most of the draws; between them, as many as the bank has false candidates
_ON_PLACES = 0.25  # of those
JUDGE_BALANCE = 0.15  # 0 draws classes as they occur, 1 each as often
_FEWEST = 300  # false candidates that can fill their share; a bank that knows its few images by heart gives less
_ANYWHERE = 1000  # places


@dataclass(frozen=True)
class Examples:
    pictures: np.ndarray
    boxes: np.ndarray
    classes: np.ndarray  # 0 is sound
    truth: np.ndarray  # the label's box
    chances: np.ndarray


def collect_examples(
    pictures: list[Picture],
    bank: list[Convolution],
    class_count: int,
    alarms: Sequence[tuple[int, float, float]],
    rng: np.random.Generator,
    passes: Passes,
) -> Examples:
    candidates = passes.run("Finding candidates", partial(_candidates, Network(bank), class_count), pictures)
    found = [(index, box) for index, boxes in enumerate(candidates) for box in [*boxes, *pictures[index].boxes]]
    sizes = [box[2:] for _, box in found]
    places = list(alarms)
    for index in rng.integers(len(pictures), size=_ANYWHERE):
        places.append((index, *(rng.random(2) * pictures[index].owners.shape[::-1])))
    rows = [(index, box, *_label(pictures[index], box)) for index, box in found]
    for index, *centre in places:
        size = sizes[rng.integers(len(sizes))]
        box = np.append(centre - size / 2, size)
        if not _label(pictures[index], box)[0]:
            rows.append((index, box, 0, box))
    indices, boxes, classes, truth = map(np.array, zip(*rows, strict=True))
    defects, placed = classes > 0, np.arange(len(rows)) >= len(found)
    false = ~defects & ~placed
    weights = np.array([picture.weight for picture in pictures])[indices]
    balanced = defects * weights * np.bincount(classes, weights)[classes] ** -JUDGE_BALANCE
    sound = np.clip(weights[false].sum() / weights[~placed].sum(), *_SOUND)
    chances = (1 - sound) * balanced / balanced.sum() + sound * (1 - _ON_PLACES) * false / max(false.sum(), _FEWEST)
    chances += (1 - chances.sum()) * placed / max(placed.sum(), 1)
    return Examples(indices, boxes, classes, truth, chances / chances.sum())


def _candidates(bank: Network, class_count: int, picture: Picture) -> list[np.ndarray]:
    height, width, channels = picture.pixels.shape
    features = np.empty((-(-height // CELL), -(-width // CELL), CLASSES + class_count + len(LOOKS)), np.float32)
    Stream(bank, 1, width, channels).advance(picture.pixels, features, len(features))
    _, numbers, extents, _ = cv2.connectedComponentsWithStats((features[..., DEFECT] > _CANDIDATE).view(np.uint8))
    boxes = []
    for number, (x, y, w, h, _) in enumerate(extents[1:].tolist(), 1):
        zones = (numbers[y : y + h, x : x + w] == number) * np.uint8(Zone.SUSPECT)
        for box, _ in find_boxes(features, Region(y, x, zones)):
            corners = (np.reshape(box, (2, 2)) * CELL).clip(0, (width, height))
            boxes.append(np.append(corners[0], (corners[1] - corners[0]).clip(1)))
    return boxes


def _label(picture: Picture, box: np.ndarray) -> tuple[int, np.ndarray]:
    """The class and box of the label that fits best; sound, if it touches none."""
    if len(picture.boxes) and (fits := box_fits(picture.boxes, box[None])[:, 0]).any():
        return 1 + picture.classes[fits.argmax()], picture.boxes[fits.argmax()]
    return 0, box
