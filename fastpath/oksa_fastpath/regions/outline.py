"""A region's outlines below block size: the pixels in it that stand out from its surroundings (thesis 2.2.2)."""

import numpy as np

from oksa_fastpath.kernels.compiled import allocating_kernel
from oksa_fastpath.regions.blobs import ContrastLimits, find_blobs
from oksa_fastpath.regions.cells import MAX_CELLS, measure_contrast, strike_out
from oksa_fastpath.regions.components import FOREST_FIELDS, close_regions
from oksa_fastpath.regions.region import FaceImage, Outline, PixelBox, Region
from oksa_fastpath.regions.zones import Zone

_COARSE = 20  # blocks; in a longer region, a cell is too large to measure a small defect by
_ROUNDS = 3


def outline_region(image: FaceImage, region: Region, block: int, limits: ContrastLimits) -> list[Outline]:
    """Return an outline for each thing that stands out in a region, or its whole blocks if nothing does."""
    pixels, spans = image.pixels, image.spans
    found = _outline(pixels, spans, region.zones, region.row, region.column, block, limits)
    if max(region.zones.shape) > _COARSE:
        found = _look_closer(pixels, spans, region, block, limits, found)
    return [Outline(region, bbox, mask) for bbox, mask in found] or [_whole_blocks(region, block, *pixels.shape[:2])]


def _look_closer(
    pixels: np.ndarray,
    spans: np.ndarray,
    region: Region,
    block: int,
    limits: ContrastLimits,
    coarse: list[tuple[PixelBox, np.ndarray]],
) -> list[tuple[PixelBox, np.ndarray]]:
    """Keep the large outlines, and outline what they leave on its own, such as a knot beside a long crack."""
    found = [each for each in coarse if 4 * max(each[0][2:]) > max(region.zones.shape) * block]
    if not found:
        return coarse
    rest = region.zones.copy()
    for (x, y, width, height), _ in found:
        top, left = y // block - region.row - 1, x // block - region.column - 1
        bottom, right = (y + height) // block - region.row + 2, (x + width) // block - region.column + 2
        rest[max(top, 0) : bottom, max(left, 0) : right] = Zone.SOUND
    for other in close_regions(rest, np.empty((*rest.shape, FOREST_FIELDS), np.int32), 0, len(rest), ended=True):
        found += _outline(
            pixels, spans, other.zones, region.row + other.row, region.column + other.column, block, limits
        )
    return found


def _whole_blocks(region: Region, block: int, height: int, width: int) -> Outline:
    rows, columns = region.zones.shape
    x, y = region.column * block, region.row * block
    return Outline(region, (x, y, min(columns * block, width - x), min(rows * block, height - y)), region.zones > 0)


@allocating_kernel
def _outline(
    pixels: np.ndarray, spans: np.ndarray, zones: np.ndarray, row: int, column: int, block: int, limits: ContrastLimits
) -> list[tuple[PixelBox, np.ndarray]]:
    pad = block // 2
    top, left = max(row * block - pad, 0), max(column * block - pad, 0)
    height = min((row + zones.shape[0]) * block + pad, pixels.shape[0]) - top
    width = min((column + zones.shape[1]) * block + pad, pixels.shape[1]) - left
    step_y, step_x = max(-(-height // MAX_CELLS), block // 8), max(-(-width // MAX_CELLS), block // 8)
    cells = -(-height // step_y), -(-width // step_x)
    contrast, suspect = measure_contrast(pixels, spans, top, left, cells, step_y, step_x, zones, row, column, block)
    outlines = []
    # A faint defect beside a strong one falls below the strong one's threshold, so it gets a round of its own.
    for _ in range(_ROUNDS):
        labels, owner, boxes = find_blobs(contrast, max(1, block // 2 // step_y), max(1, block // 2 // step_x), limits)
        for box in boxes:
            label, y0, x0, y1, x1 = box[0], box[1], box[2], box[3], box[4]
            mask = np.empty((y1 - y0, x1 - x0), np.bool_)
            for i in range(y1 - y0):
                for j in range(x1 - x0):
                    mask[i, j] = owner[labels[np.uint64(y0 + i), np.uint64(x0 + j)]] == label
            x, y = x0 * step_x, y0 * step_y
            outlines.append(((left + x, top + y, min(x1 * step_x, width) - x, min(y1 * step_y, height) - y), mask))
        if not len(boxes) or not strike_out(contrast, suspect, boxes, max(1, block // step_y), max(1, block // step_x)):
            break
    return outlines
