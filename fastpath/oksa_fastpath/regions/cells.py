"""A grid of cells over a region, and how far each stands out. A row of the grid is one vector, or one word of bits."""

import numpy as np

from oksa_fastpath.kernels.compiled import allocating_step, small_step, step
from oksa_fastpath.kernels.prefetch import prefetch_pixels
from oksa_fastpath.kernels.vectors import count_bits, load, maximum, splat, spread_bits, store
from oksa_fastpath.regions.zones import Zone

MAX_CELLS = 48  # a side; a larger region is looked at more coarsely, which bounds its cost
ROW = 64  # cells that are stored for a row; the spare ones are 0
LEVEL = 8  # the contrast of a cell that is one grey level darker. Glare is common, so brighter counts half.

_SUSPECT = int(Zone.SUSPECT)
_ROWS_AHEAD = 3


@small_step
def bit_run(start: int, end: int) -> int:
    """Return a word whose bits `start` to `end` are set."""
    return (1 << end) - (1 << start)


@allocating_step
def measure_contrast(
    pixels: np.ndarray,
    spans: np.ndarray,
    top: int,
    start: int,
    cells: tuple[int, int],
    step_y: int,
    step_x: int,
    zones: np.ndarray,
    row: int,
    column: int,
    block: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's contrast as int16 [rows, ROW], 0 away from the region; and each row's suspect cells as bits.

    contrast = LEVEL * max(median - level, (level - median) / 2), with the median of the cells around the region
    """
    height, width, channels = pixels.shape
    margin = block // 4
    of_blocks = _cells_of_blocks(zones, start + step_x // 2 - column * block, cells[1], step_x, block)
    marked, suspects, beside = of_blocks[0], of_blocks[1], of_blocks[2]
    contrast, suspect = np.zeros((cells[0], ROW), np.int16), np.empty(cells[0], np.int64)
    near, histogram = np.empty(cells[0], np.int64), np.zeros(256, np.int32)
    flat, last_row, around = pixels.flat, len(marked) - 1, 0
    for i in range(cells[0]):
        y0 = top + i * step_y
        y1 = min(y0 + step_y // 2, height - 1)
        for y in y0, y1:
            prefetch_pixels(pixels, y + _ROWS_AHEAD * step_y, start, start + cells[1] * step_x, step_x // 2)
        left, right = max(spans[y0, 0], spans[y1, 0]), min(spans[y0, 1], spans[y1, 1])
        first = min(max(-((start - left) // step_x), 0), cells[1])
        last = cells[1] if right == width else min(max(-((start + step_x // 2 - right) // step_x), first), cells[1])
        own, on_piece = min(y1 // block - row + 2, last_row), bit_run(first, last)
        above, below = min((y1 - margin) // block - row + 2, last_row), min((y1 + margin) // block - row + 2, last_row)
        near[i], suspect[i] = (beside[above] | beside[below]) & on_piece, suspects[own] & on_piece
        outside = ~marked[own] & on_piece
        around += count_bits(outside)
        upper, lower = y0 * width * channels + channels // 2, y1 * width * channels + channels // 2
        for j in range(first, last):
            x = start + j * step_x
            a, b = x * channels, min(x + step_x // 2, width - 1) * channels
            # Unsigned, so that no index is tested for counting from the end.
            level = np.uint64(flat[np.uint64(upper + a)]) + flat[np.uint64(upper + b)]
            level += np.uint64(flat[np.uint64(lower + a)]) + flat[np.uint64(lower + b)]
            contrast[i, np.uint64(j)] = level
            histogram[level >> np.uint64(2)] += outside >> j & 1
    median, seen = 0, histogram[0]
    while 2 * seen < around:
        median += 1
        seen += histogram[median]
    for i in range(cells[0]):
        darker = splat(np.int16(4 * median + 1), ROW) - load(contrast, i * ROW, ROW)
        store(contrast, i * ROW, maximum(darker + darker, splat(np.int16(0), ROW) - darker))
        _keep_only(contrast, i, near[i] if around else 0)
    return contrast, suspect


@allocating_step
def _cells_of_blocks(zones: np.ndarray, first: int, count: int, step: int, block: int) -> np.ndarray:
    """Return three words of bits for each block row: the cells in the region, in its suspect blocks, and beside it.

    Two empty rows stand at either end. `first` is the middle of the first cell, in px from the region's left.
    """
    rows, columns = zones.shape
    within, beside = np.zeros(columns, np.int64), np.zeros(columns, np.int64)
    for j in range(count):
        for side in range(-1, 2):
            column = (first + j * step + side * (block // 4)) // block
            if 0 <= column < columns:
                (beside if side else within)[column] |= 1 << j
    cells = np.zeros((3, rows + 4), np.int64)
    for row in range(rows):
        for column in range(columns):
            zone = zones[row, column]
            cells[0, row + 2] |= within[column] if zone else 0
            cells[1, row + 2] |= within[column] if zone == _SUSPECT else 0
            cells[2, row + 2] |= beside[column] if zone else 0
    return cells


@small_step
def _keep_only(contrast: np.ndarray, row: int, cells: int) -> None:
    kept = load(contrast, row * ROW, ROW)
    store(contrast, row * ROW, kept & spread_bits(cells, kept))


@step
def strike_out(contrast: np.ndarray, suspect: np.ndarray, boxes: np.ndarray, block_y: int, block_x: int) -> bool:
    """Clear the cells within a block of the boxes, and those not suspect. True if half a block's worth is left."""
    for box in boxes:
        for i in range(max(box[1] - block_y, 0), min(box[3] + block_y, len(suspect))):
            suspect[i] &= ~bit_run(max(box[2] - block_x, 0), min(box[4] + block_x, MAX_CELLS))
    left = 0
    for i in range(len(suspect)):
        _keep_only(contrast, i, suspect[i])
        left += count_bits(suspect[i])
    return 2 * left >= block_y * block_x
