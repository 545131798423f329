"""The detector's input rows, and the plain measures of each block that are taken from them."""

import math
from typing import Any

import numpy as np

from oksa_fastpath.features.learned.light import measure_light, scale_row, tile_gains
from oksa_fastpath.features.learned_settings import BYTE_INPUT_UNIT, INPUT_UNIT, STEP_ROWS, WORKING_BLOCK
from oksa_fastpath.kernels.compiled import kernel, small_step
from oksa_fastpath.kernels.prefetch import prefetch
from oksa_fastpath.kernels.vectors import convert, load, multiply_add, splat, store, total

APPEARANCE = ("brightness", "red over blue", "green", "roughness")  # plain measures, which end a block's features
ROW_SLACK = 32  # values that are read at a time: enough for a row of a block
# Which values in a block's row are red, green and blue; and which are grey.
_COLOUR_LANES = np.zeros((4, ROW_SLACK), np.float32)
_COLOUR_LANES[:3, : 3 * WORKING_BLOCK], _COLOUR_LANES[3, :WORKING_BLOCK] = np.tile(np.eye(3), WORKING_BLOCK), 1


@kernel
def prepare_rows(
    pixels: np.ndarray,
    first_row: int,
    first_step_rows: int,
    light_memory: float,
    light_sums: np.ndarray,
    lights: np.ndarray,
    gains: np.ndarray,
    out: np.ndarray,
    features: np.ndarray,
) -> None:
    """Write the input rows of one step for each row of `lights` to `out`, and fill in their blocks' appearance.

    `pixels` starts at the face's working row `first_row`. Each step's rows first update the light, and are then
    divided by it. The last row and column are repeated to fill their blocks.
    """
    channels, (block_rows, columns, size) = lights.shape[1], features.shape
    pitch, rows, start = columns * WORKING_BLOCK * channels, block_rows * WORKING_BLOCK - first_row, 0
    for index in range(len(lights)):
        end = min(first_step_rows + index * STEP_ROWS, rows)
        measure_light(pixels[start:end], light_memory, light_sums, lights[index])
        tile_gains(lights[index], out, gains)
        for top in range(start, end, WORKING_BLOCK):
            for row in range(top, top + WORKING_BLOCK):
                scale_row(pixels, min(row, len(pixels) - 1) * len(gains), gains, out, row * pitch)
                for k in range(row * pitch + len(gains), (row + 1) * pitch):
                    out[k] = out[k - channels]
            # Measuring needs no memory, so meanwhile the same rows of the next step are fetched.
            ahead = np.int64(pixels.ctypes.data) + (top + STEP_ROWS) * len(gains)
            for column in range(columns):
                for _ in range(channels):
                    prefetch(ahead)
                    ahead += WORKING_BLOCK * WORKING_BLOCK
                block = (first_row + top) // WORKING_BLOCK * columns + column
                corner = top * pitch + column * WORKING_BLOCK * channels
                _measure_appearance(out, corner, pitch, channels, features, (block + 1) * size - len(APPEARANCE))
        start = end


@small_step
def _measure_appearance(
    rows: np.ndarray, corner: int, pitch: int, channels: int, features: np.ndarray, at: int
) -> None:
    """Store a block's APPEARANCE, which orders the sound part of the map and tells a colour that no label showed.

    With r, g, b the square roots of its mean levels against the light: g - 1, r - b, g - (r + b) / 2, variance ** 0.25
    """
    sums = squares = splat(np.float32(0), ROW_SLACK)
    for y in range(1, WORKING_BLOCK, 2):
        levels = convert(load(rows, corner + y * pitch, ROW_SLACK), np.float32)
        if rows.itemsize == 1:
            unit = splat(np.float32(INPUT_UNIT / BYTE_INPUT_UNIT), ROW_SLACK)
            levels = levels * unit - splat(np.float32(INPUT_UNIT), ROW_SLACK)
        sums, squares = sums + levels, multiply_add(levels, levels, squares)
    red, green, blue = _mean(sums, channels, 0), _mean(sums, channels, 1), _mean(sums, channels, 2)
    variance = _mean(squares, channels, 1) * np.float32(1 / INPUT_UNIT) - green * green
    one = np.float32(1.001)
    red, green, blue = math.sqrt(red + one), math.sqrt(green + one), math.sqrt(blue + one)
    measures = green - one, red - blue, green - (red + blue) * np.float32(0.5), math.sqrt(math.sqrt(abs(variance)))
    for k in range(len(measures)):
        store(features, at + k, splat(measures[k], 1))


@small_step
def _mean(sums: Any, channels: int, colour: int) -> float:
    """Return the mean of one colour, from sums over every other row of a block. In a grey image all are the same."""
    chosen = load(_COLOUR_LANES, (3 if channels == 1 else colour) * ROW_SLACK, ROW_SLACK)
    return total(sums * chosen) * np.float32(2 / (WORKING_BLOCK * WORKING_BLOCK * INPUT_UNIT))
