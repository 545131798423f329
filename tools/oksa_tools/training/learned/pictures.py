"""The training images, held in memory at the working scale."""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.learned.light import light_of, shrink
from oksa_fastpath.features.learned_settings import MAX_SCALE, WORKING_BLOCK
from oksa_fastpath.pipeline.intake import Intake
from oksa_tools.datasets import Label, Sample
from oksa_tools.training.passes import Passes, spread_over

_SMALL_SIDE = 14  # working px: the shorter side of a smallish defect
_DEBRIS = 1.5  # working px: a label that is shorter both ways is a slip of the mouse
_MEMORY = 1_500_000_000  # bytes


@dataclass(frozen=True)
class Picture:
    """A training image and its defects, in working px."""

    pixels: np.ndarray  # uint8 [rows, columns, channels]
    light: np.ndarray  # float32 [channels]
    owners: np.ndarray  # for each pixel, 0 or the number of its defect, from 1
    boxes: np.ndarray  # [defects, 4]: x, y, width, height
    classes: np.ndarray
    areas: np.ndarray
    weight: float = 1.0  # how often its defects are drawn, against those of a real picture


def choose_scale(samples: list[Sample], block: int | None) -> int:
    """Return the image px to one working px: by the block if one is given, else by the size of the defects."""
    if block is not None:
        if block % WORKING_BLOCK or not WORKING_BLOCK <= block <= WORKING_BLOCK * MAX_SCALE:
            raise OksaError(
                f"the block is {block} px; learned features take a multiple of {WORKING_BLOCK}, "
                f"up to {WORKING_BLOCK * MAX_SCALE}"
            )
        return block // WORKING_BLOCK
    sides = [min(label.bbox[2:]) for sample in samples for label in sample.labels or []]
    return int(np.clip(round(np.quantile(sides, 0.25) / _SMALL_SIDE), 1, MAX_SCALE))


def load_pictures(
    samples: list[Sample], classes: list[str], channels: int, scale: int, passes: Passes
) -> list[Picture]:
    """Load as many as fit in memory. Images with defects get three quarters of it or more, if they need that."""
    size = np.mean([np.prod(sample.size()) for sample in spread_over(samples, 200)])
    room = max(int(_MEMORY * scale**2 / (size * (channels + 1))), 2)
    flawed, good = ([sample for sample in samples if bool(sample.labels) == side] for side in (True, False))
    flawed = spread_over(flawed, room - min(len(good), room // 4))
    load = partial(_load, classes, channels, scale)
    pictures = list(passes.run("Reading the images", load, flawed + spread_over(good, room - len(flawed))))
    if not any(len(picture.boxes) for picture in pictures):
        raise OksaError(f"no labelled defect is larger than {_DEBRIS * scale:g} px; check the labels, and --block")
    return pictures


def _load(classes: list[str], channels: int, scale: int, sample: Sample) -> Picture:
    pixels = shrink(Intake(channels).convert(sample.read()), scale)
    labels = [label for label in sample.labels or [] if max(label.bbox[2:]) >= _DEBRIS * scale]
    labels.sort(key=lambda label: -label.bbox[2] * label.bbox[3])  # a small one stays visible on a large one
    owners = np.zeros(pixels.shape[:2], np.uint8 if len(labels) < 256 else np.uint16)
    for number, label in enumerate(labels, 1):
        _draw(label, scale, owners, number)
    boxes = np.array([label.bbox for label in labels], float).reshape(-1, 4) / scale
    boxes[:, 2:] = boxes[:, 2:].clip(1)
    numbers = np.array([classes.index(label.class_name) for label in labels], np.int64)
    areas = np.maximum(np.bincount(owners[owners > 0], minlength=len(labels) + 1)[1:], 0.25 * boxes[:, 2] * boxes[:, 3])
    return Picture(pixels, light_of(pixels), owners, boxes, numbers, areas)


def _draw(label: Label, scale: int, owners: np.ndarray, number: int) -> None:
    """A label without polygons is taken for its box with round ends: a disc for a knot, a bar for a crack."""
    polygons = [np.array(polygon) for polygon in label.polygons]
    if not polygons:
        x, y, width, height = label.bbox
        radius, angles = min(width, height) / 2, np.linspace(0, 2 * np.pi, 32, endpoint=False) + np.pi / 32
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        outline = np.sign(circle) * (width / 2 - radius, height / 2 - radius) + circle * max(radius - scale / 2, 0)
        polygons = [outline + np.array([x + width / 2, y + height / 2]) - 0.5]
    for polygon in polygons:
        cv2.fillPoly(owners, [np.rint((polygon + 0.5) / scale - 0.5).astype(np.int32)], number)
