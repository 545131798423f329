"""What the patch classifier trains on: the labels, the detector's candidates, and places where it used to err."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from oksa_fastpath.features.learned.detector import APPEARANCE, DetectorStream
from oksa_fastpath.features.learned.outlines import find_boxes
from oksa_fastpath.features.learned_settings import CLASSES, DEFECT, FORMAT_1_TUNING, WORKING_BLOCK
from oksa_fastpath.networks.layers import Convolution
from oksa_fastpath.networks.network import Network
from oksa_fastpath.pipeline.silhouette import find_silhouette
from oksa_fastpath.regions.region import Region
from oksa_fastpath.regions.zones import Zone
from oksa_tools.evaluation.matching import box_fits
from oksa_tools.training.learned.pictures import Picture
from oksa_tools.training.passes import Passes

_CANDIDATE = 0.15  # the suspicion that makes one
_SOUND = 0.28, 0.6  # the least and most of the draws; between them, as many as the detector has false candidates
_ON_PLACES = 0.25  # of those
PATCH_BALANCE = 0.15  # 0 draws classes as they occur, 1 each as often
_FEWEST = 300  # false candidates that can fill their share; a detector that knows its few images by heart gives less
_ANYWHERE = 1000  # places


@dataclass(frozen=True)
class PatchSamples:
    """Boxes to cut patches from, each with its chance of being drawn."""

    pictures: np.ndarray  # indices
    boxes: np.ndarray  # [samples, 4]: x, y, width and height in working px
    classes: np.ndarray  # 0 is sound
    truth: np.ndarray  # the label's box
    chances: np.ndarray


def collect_patch_samples(
    pictures: list[Picture],
    detector: list[Convolution],
    class_count: int,
    alarms: Sequence[tuple[int, float, float]],
    rng: np.random.Generator,
    passes: Passes,
) -> PatchSamples:
    """Run the detector over the pictures, and mix its candidates with the labels and with sound places."""
    candidates = passes.run("Finding candidates", partial(_candidates, Network(detector), class_count), pictures)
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
    balanced = defects * weights * np.bincount(classes, weights)[classes] ** -PATCH_BALANCE
    sound = np.clip(weights[false].sum() / weights[~placed].sum(), *_SOUND)
    chances = (1 - sound) * balanced / balanced.sum() + sound * (1 - _ON_PLACES) * false / max(false.sum(), _FEWEST)
    chances += (1 - chances.sum()) * placed / max(placed.sum(), 1)
    return PatchSamples(indices, boxes, classes, truth, chances / chances.sum())


def _candidates(detector: Network, class_count: int, picture: Picture) -> list[np.ndarray]:
    height, width, channels = picture.pixels.shape
    features = np.empty(
        (-(-height // WORKING_BLOCK), -(-width // WORKING_BLOCK), CLASSES + class_count + len(APPEARANCE)), np.float32
    )
    stream = DetectorStream(detector, 1, FORMAT_1_TUNING.light_memory, width, channels)
    stream.extract(find_silhouette(None, picture.pixels), 0, len(features), features)
    _, numbers, extents, _ = cv2.connectedComponentsWithStats((features[..., DEFECT] > _CANDIDATE).view(np.uint8))
    boxes = []
    for number, (x, y, w, h, _) in enumerate(extents[1:].tolist(), 1):
        zones = (numbers[y : y + h, x : x + w] == number) * np.uint8(Zone.SUSPECT)
        for box, _ in find_boxes(features, Region(y, x, zones), FORMAT_1_TUNING):
            corners = (np.reshape(box, (2, 2)) * WORKING_BLOCK).clip(0, (width, height))
            boxes.append(np.append(corners[0], (corners[1] - corners[0]).clip(1)))
    return boxes


def _label(picture: Picture, box: np.ndarray) -> tuple[int, np.ndarray]:
    """The class and box of the label that fits best; sound, if it touches none."""
    if len(picture.boxes) and (fits := box_fits(picture.boxes, box[None])[:, 0]).any():
        return 1 + picture.classes[fits.argmax()], picture.boxes[fits.argmax()]
    return 0, box
