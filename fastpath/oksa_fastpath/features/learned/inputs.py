"""The detector's input rows, and the plain measures of each block that are taken from them."""

import math
from typing import Any

import numpy as np

from oksa_fastpath.features.learned.light import scale_row
from oksa_fastpath.features.learned_settings import BYTE_INPUT_UNIT, INPUT_UNIT, WORKING_BLOCK
from oksa_fastpath.kernels.compiled import CACHE_LINE, small_step
from oksa_fastpath.kernels.prefetch import prefetch
from oksa_fastpath.kernels.vectors import (
    convert,
    load,
    multiply_add,
    pack,
    splat,
    square_root,
    store,
    totals,
    unpack,
)
from oksa_fastpath.networks.convolution import row_start
from oksa_fastpath.networks.layers import STEP_ROWS

APPEARANCE = ("brightness", "red over blue", "green", "roughness")  # plain measures, which end a block's features
_MEASURES = len(APPEARANCE)
_LANES = 32  # values that are read at a time: enough for a row of a block
# Which values in a block's row are red, green and blue, in a colour image and in a grey one.
_COLOUR_LANES = np.zeros((2, 3, _LANES), np.float32)
_COLOUR_LANES[0, :, : 3 * WORKING_BLOCK], _COLOUR_LANES[1, :, :WORKING_BLOCK] = np.tile(np.eye(3), WORKING_BLOCK), 1


@small_step
def prepare_block_row(
    pixels: np.ndarray,
    gains: np.ndarray,
    source: Any,
    arena: np.ndarray,
    top: int,
    span: tuple[int, int],
    features: np.ndarray,
) -> None:
    """Write the input for the block row at working row `top`, and start its features with the blocks' appearance.

    `pixels` holds the rows from there on, `source` is the input's plane, and `span` the columns that are wanted, in
    whole blocks. The image's last row and column are repeated to fill their blocks.
    """
    (rows, width, channels), (left, right), (_, columns, size) = pixels.shape, span, features.shape
    start, seen, first = left * channels, min(right, width) * channels, top // WORKING_BLOCK * columns
    corner, own_gains = row_start(source, top), gains[start:seen]
    for row in range(WORKING_BLOCK if left < right else 0):
        out = corner + row * source.pitch
        scale_row(pixels, min(row, rows - 1) * width * channels + start, own_gains, arena, out + start)
        for k in range(out + seen, out + right * channels):
            arena[k] = arena[k - channels]
    for k in range(np.uint64(first * size), np.uint64((first + columns) * size)):
        features.flat[k] = 0
    # Measuring needs no memory, so meanwhile the same rows of the next step are fetched.
    ahead, line_row, line = np.int64(pixels.ctypes.data) + STEP_ROWS * width * channels, 0, start
    for column in range(left // WORKING_BLOCK, right // WORKING_BLOCK):
        at = column * WORKING_BLOCK * channels
        for _ in range(channels):
            prefetch(ahead + line_row * width * channels + line)
            line_row, line = (0, line + CACHE_LINE) if line_row == WORKING_BLOCK - 1 else (line_row + 1, line)
        store(features, (first + column + 1) * size - _MEASURES, _means(arena, corner + at, source.pitch, channels))
    for column in range(left // WORKING_BLOCK, right // WORKING_BLOCK):  # apart, or the roots hold up the sums
        at = (first + column + 1) * size - _MEASURES
        store(features, at, _appearance(load(features, at, _MEASURES)))


@small_step
def _means(rows: np.ndarray, corner: int, pitch: int, channels: int) -> Any:
    """Return the means of red, green, blue and squared green over every other row of a block, against the light."""
    sums = squares = splat(np.float32(0), _LANES)
    for y in range(1, WORKING_BLOCK, 2):
        levels = convert(load(rows, corner + y * pitch, _LANES), np.float32)
        if rows.itemsize == 1:
            unit = splat(np.float32(INPUT_UNIT / BYTE_INPUT_UNIT), _LANES)
            levels = multiply_add(levels, unit, splat(np.float32(-INPUT_UNIT), _LANES))
        sums, squares = sums + levels, multiply_add(levels, levels, squares)
    lanes = 3 * _LANES * (channels == 1)
    red, green = load(_COLOUR_LANES, lanes, _LANES), load(_COLOUR_LANES, lanes + _LANES, _LANES)
    means = totals(sums * red, sums * green, sums * load(_COLOUR_LANES, lanes + 2 * _LANES, _LANES), squares * green)
    return means * splat(np.float32(2 / (WORKING_BLOCK * WORKING_BLOCK * INPUT_UNIT)), _MEASURES)


@small_step
def _appearance(means: Any) -> Any:
    """Return a block's APPEARANCE, which orders the sound part of the map and tells a colour that no label showed.

    With r, g, b the square roots of its mean levels against the light: g - 1, r - b, g - (r + b) / 2, variance ** 0.25
    """
    (red, green, blue, squares), one = unpack(means), np.float32(1.001)
    variance = squares * np.float32(1 / INPUT_UNIT) - green * green
    red, green, blue, spread = unpack(square_root(pack(red + one, green + one, blue + one, abs(variance))))
    return pack(green - one, red - blue, green - (red + blue) * np.float32(0.5), math.sqrt(spread))
