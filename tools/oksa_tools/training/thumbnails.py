"""Small pictures of each node's samples."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from msgspec import structs

from oksa_fastpath.recipe.maps import Map
from oksa_fastpath.regions.region import PixelBox
from oksa_tools.training.mapping import Layout
from oksa_tools.training.passes import Passes, TrainingImage

DETECTION_SIDE, RECOGNITION_SIDE = 48, 64  # px
_PER_NODE, _PER_MAP = 6, 3000


def with_thumbnails(
    trained: Map, layout: Layout, locate: Callable[[int], tuple[TrainingImage, PixelBox]], side: int, passes: Passes
) -> Map:
    """Return the map with pictures of at most `side` px. `locate` gives a sample's image, and the box to show."""
    exemplars = layout.exemplars(int(np.clip(_PER_MAP // trained.nodes, 1, _PER_NODE)))
    wanted: dict[tuple[object, ...], tuple[TrainingImage, dict[int, PixelBox]]] = {}
    for sample in sorted({sample for own in exemplars for sample in own}):
        image, box = locate(sample)
        wanted.setdefault((image.sample.address, image.flip_across, image.flip_along), (image, {}))[1][sample] = box
    pictures: dict[int, bytes] = {}
    for cut in passes.run("Cutting thumbnails", partial(_cut, side), list(wanted.values())):
        pictures |= cut
    return structs.replace(trained, thumbnails=[[pictures[sample] for sample in own] for own in exemplars])


def around_block(row: int, column: int, block: int) -> PixelBox:
    """Return the box of a block and its eight neighbours, since a person needs the context too."""
    return (column - 1) * block, (row - 1) * block, 3 * block, 3 * block


def around_defect(bbox: PixelBox, block: int) -> PixelBox:
    """Return a square where the defect is compact, and a box of its own shape where it is long."""
    x, y, width, height = bbox
    wide, high = (max(round(1.4 * own), min(round(1.4 * other), 3 * own), 2 * block) for own, other in
                  ((width, height), (height, width)))  # fmt: skip
    return x + (width - wide) // 2, y + (height - high) // 2, wide, high


def _cut(side: int, job: tuple[TrainingImage, dict[int, PixelBox]]) -> dict[int, bytes]:
    image, boxes = job
    pixels, _ = image.read()
    return {sample: _picture(pixels, box, side) for sample, box in boxes.items()}


def _picture(image: np.ndarray, box: PixelBox, side: int) -> bytes:
    x, y, width, height = box
    crop = image[max(y, 0) : y + height, max(x, 0) : x + width]
    top, left = max(-y, 0), max(-x, 0)
    bottom, right = height - top - crop.shape[0], width - left - crop.shape[1]
    crop = cv2.copyMakeBorder(crop, top, bottom, left, right, cv2.BORDER_REFLECT)
    if (scale := side / max(width, height)) < 1:
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        crop = cv2.resize(crop, size, interpolation=cv2.INTER_AREA)
    settings = cv2.IMWRITE_JPEG_QUALITY, 85, cv2.IMWRITE_JPEG_OPTIMIZE, 1
    return bytes(cv2.imencode(".jpg", crop[..., ::-1] if crop.ndim == 3 else crop, settings)[1])
