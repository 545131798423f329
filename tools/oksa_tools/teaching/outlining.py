"""From a click or a dragged box to the outline of the thing there."""

from collections.abc import Sequence

import cv2
import numpy as np
from msgspec import structs

from oksa_fastpath.errors import OksaError
from oksa_fastpath.pipeline.stages import Inspection
from oksa_fastpath.recipe.labels import Box, Label, box_window
from oksa_tools.training.proposals import as_label, label_of_mask

_WINDOWS = 3, 6, 12, 24  # blocks from a click, within which the thing is looked for in turn
_LEVEL = 0.45  # of the contrast at the click, from which a pixel is part of the thing
_NOISE = 2.5  # times the surroundings' median contrast, below which nothing is
_REACH = 2  # px
_LEAST_FILL = 0.3  # of a dragged box's sides, that what stands out in it must span to be its outline


def outline_at(inspection: Inspection, x: float, y: float, block: int, known: Sequence[Label] = ()) -> Label:
    """Return the outline of the thing at a pixel, with no class.

    It is a `known` label there, or else what the recipe found, or else what stands out around it, or else a block.
    """
    pixels, (column, row) = inspection.blocks.image.pixels, (int(x), int(y))
    if not (0 <= column < pixels.shape[1] and 0 <= row < pixels.shape[0]):
        raise OksaError(f"the point {column}, {row} does not lie on the image")
    found = [as_label("", each.outline) for each in inspection.candidates if each.confidence > 0.02]
    found += [
        Label("", (float(a), float(b), float(c), float(d)))
        for a, b, c, d in (each.bbox for each in inspection.face.defects)
    ]
    marked, smallest = _smallest_at(known, x, y), _smallest_at(found, x, y)
    if marked and not (smallest and 4 * _area(smallest) < _area(marked)):
        smallest = structs.replace(marked, class_name="")
    grown = _grown_from(pixels, column, row, block)
    # A click on a small thing inside a large finding means the small thing.
    if smallest and not (grown and 30 * _area(grown) < _area(smallest)):
        return smallest
    return grown or Label("", _clipped((x - block, y - block, 2 * block, 2 * block), pixels))


def outline_within(pixels: np.ndarray, box: Box) -> Label:
    """Return a label with this box, and no class. It has polygons if something clearly stands out in it."""
    box = _clipped(box, pixels)
    rows, columns = box_window(box)
    around = box_window(box, max(int(min(box[2:]) / 2), 4))
    contrast, noise = _contrast(pixels[around])
    inside = contrast[rows.start - around[0].start :, columns.start - around[1].start :]
    inside = inside[: rows.stop - rows.start, : columns.stop - columns.start]
    mask = _closed(inside > max(_LEVEL * np.quantile(inside, 0.98), _NOISE * noise))
    _, _, width, height = cv2.boundingRect(mask)
    if width < _LEAST_FILL * box[2] or height < _LEAST_FILL * box[3]:
        return Label("", box)
    return Label(
        "", box, label_of_mask("", cv2.dilate(mask, np.ones((3, 3), np.uint8)), columns.start, rows.start).polygons
    )


def on_the_image(label: Label, pixels: np.ndarray) -> Label:
    """Return the label cut to the image, or raise OksaError if none of it lies there."""
    corner = np.array(pixels.shape[1::-1]) - 1
    polygons = tuple(tuple(map(tuple, np.clip(each, 0, corner).astype(float).tolist())) for each in label.polygons)
    return Label(label.class_name, _clipped(label.bbox, pixels), polygons)


def _smallest_at(labels: Sequence[Label], x: float, y: float) -> Label | None:
    """A crack may be a pixel wide, so a click just beside a box counts."""
    under = [
        each
        for each in labels
        if all(-_REACH <= at - each.bbox[axis] <= each.bbox[axis + 2] + _REACH for axis, at in enumerate((x, y)))
    ]
    return min(under, key=lambda each: (_area(each), not each.polygons), default=None)


def _area(label: Label) -> float:
    return label.bbox[2] * label.bbox[3]


def _grown_from(pixels: np.ndarray, column: int, row: int, block: int) -> Label | None:
    """Return the connected pixels that differ from their surroundings as the clicked ones do."""
    best = None
    for blocks in _WINDOWS:
        rows, columns = box_window((column, row, 1, 1), blocks * block)
        contrast, noise = _contrast(pixels[rows, columns])
        near = box_window((column - columns.start, row - rows.start, 1, 1), max(block // 3, 2))
        y, x = np.add(np.unravel_index(contrast[near].argmax(), contrast[near].shape), (near[0].start, near[1].start))
        if contrast[y, x] <= 1.5 * _NOISE * noise:
            continue  # Nothing is there, or the thing fills the window.
        mask = _closed(contrast > max(_LEVEL * contrast[y, x], _NOISE * noise))
        _, numbers = cv2.connectedComponents(mask)
        thing = cv2.dilate((numbers == numbers[y, x]).view(np.uint8), np.ones((3, 3), np.uint8))
        left, top, width, height = cv2.boundingRect(thing)
        best = label_of_mask("", thing[top : top + height, left : left + width], columns.start + left, rows.start + top)
        cut_off = (
            (left == 0 < columns.start),
            (top == 0 < rows.start),
            left + width == thing.shape[1] and columns.stop < pixels.shape[1],
            top + height == thing.shape[0] and rows.stop < pixels.shape[0],
        )
        if not any(cut_off):
            break
    return best


def _contrast(window: np.ndarray) -> tuple[np.ndarray, float]:
    """Return each pixel's distance in levels from the median colour of the window's rim, and the rim's median of it."""
    levels = np.atleast_3d(cv2.GaussianBlur(window.astype(np.float32), (0, 0), 0.8))
    rim = np.concatenate([levels[0], levels[-1], levels[:, 0], levels[:, -1]])
    colour = np.median(rim, axis=0)
    return np.linalg.norm(levels - colour, axis=2), float(np.median(np.linalg.norm(rim - colour, axis=1))) + 0.5


def _closed(mask: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))


def _clipped(box: Box, pixels: np.ndarray) -> Box:
    x, y, width, height = box
    if not np.isfinite(box).all():
        raise OksaError("the box does not lie on the image")
    left, top = max(round(x), 0), max(round(y), 0)
    right, bottom = min(round(x + width), pixels.shape[1]), min(round(y + height), pixels.shape[0])
    if right <= left or bottom <= top:
        raise OksaError("the box does not lie on the image")
    return float(left), float(top), float(right - left), float(bottom - top)
