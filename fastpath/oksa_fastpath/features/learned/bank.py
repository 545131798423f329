"""The bank runs down a face a step at a time. It keeps the rows that later steps read, so none is computed twice."""

import math
from typing import Any

import numpy as np

from oksa_fastpath.features.learned.convolution import row_start, rows_ready, run_layers
from oksa_fastpath.features.learned.light import measure_light, relative, shrink
from oksa_fastpath.features.learned.network import Network
from oksa_fastpath.features.learned_settings import CELL, CLASSES, DEFECT, INPUT_UNIT, QUARTERS, STEP, UNIT
from oksa_fastpath.kernels.compiled import aligned, kernel, step

BAND = STEP // CELL
LOOKS = ("brightness", "red over blue", "green", "roughness")  # they end a block's features
_LIGHT_KEPT = 0.87  # a step: the light is that of the last 250 working rows or so
_CLEARLY_SOUND = 0.02  # below this suspicion a block has no class


def feature_names(classes: tuple[str, ...]) -> list[str]:
    quarters = [f"{row} {column} quarter" for row in ("upper", "lower") for column in ("left", "right")]
    sides = [f"distance to the {side}" for side in ("left", "top", "right", "bottom")]
    return ["suspicion", *quarters, *sides, *(f"like {name}" for name in classes), *LOOKS]


class Stream:
    """One face's way through the bank."""

    def __init__(self, network: Network, scale: int, width: int, channels: int) -> None:
        self._network, self._scale = network, scale
        self._planes, size = network.lay_out(-(-width // (CELL * scale)) * CELL, STEP)
        self._arena = aligned(size, np.int16)
        self._sums = np.zeros(channels + 1)
        self._gains = np.empty(-(-width // scale) * channels, np.float32)
        self._light = np.zeros(channels, np.float32)
        self.lights: list[np.ndarray] = []  # at each step

    def advance(self, pixels: np.ndarray, features: np.ndarray, last: int) -> None:
        """Fills `features` up to block row `last`."""
        scale, lead = self._scale, self._network.lookahead
        height = -(-len(pixels) // (CELL * scale)) * CELL
        for start in range(len(self.lights) * STEP, last * CELL, STEP):
            rows = shrink(pixels[(start and start + lead) * scale : (start + STEP + lead) * scale], scale)
            _take_step(
                *self._network.parameters, self._planes, self._arena, rows, start, height,
                self._sums, self._light, self._gains, features,
            )  # fmt: skip
            self.lights.append(self._light.copy())


@kernel
def _take_step(
    layers: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    planes: np.ndarray,
    arena: np.ndarray,
    pixels: np.ndarray,
    start: int,
    height: int,
    sums: np.ndarray,
    light: np.ndarray,
    gains: np.ndarray,
    features: np.ndarray,
) -> None:
    source, output = planes[0], planes[len(layers)]
    measure_light(pixels, _LIGHT_KEPT, sums, light)
    for channel in range(len(light)):
        for k in range(channel, len(gains), len(light)):
            gains[k] = INPUT_UNIT / light[channel]
    first = rows_ready(source, start, height)
    for row in range(first, rows_ready(source, start + STEP, height)):
        # The last row and column are repeated to fill their blocks.
        line, out = pixels[min(row - first, len(pixels) - 1)].flat, arena[row_start(source, row) :]
        for k in range(len(gains)):
            out[k] = relative(line[k], gains[k])
        for k in range(len(gains), source.width * source.channels):
            out[k] = out[k - source.channels]
    run_layers(layers, planes, weights, biases, arena, start, start + STEP, height)
    for row in range(start // CELL, rows_ready(output, start + STEP, height)):
        for column in range(output.width):
            vector = features[row, column]
            _read_scores(arena[row_start(output, row) + column * output.channels :], vector)
            _measure_look(arena, source, row, column, vector[len(vector) - len(LOOKS) :])


@step
def _read_scores(scores: np.ndarray, vector: np.ndarray) -> None:
    """The suspicion, and its share for each class, as chances; the rest as it is."""
    unit, end = np.float32(1 / UNIT), len(vector) - len(LOOKS)
    suspicion = vector[DEFECT] = 1 / (1 + math.exp(min(-scores[DEFECT] * unit, np.float32(40))))
    for k in range(QUARTERS, CLASSES):
        vector[k] = scores[k] * unit
    if suspicion < _CLEARLY_SOUND:
        for k in range(CLASSES, end):
            vector[k] = 0
        return
    highest, total = scores[CLASSES], 0.0
    for k in range(CLASSES, end):
        highest = max(highest, scores[k])
    for k in range(CLASSES, end):
        vector[k] = math.exp((scores[k] - highest) * unit)
        total += vector[k]
    for k in range(CLASSES, end):
        vector[k] *= suspicion / total


@step
def _measure_look(arena: np.ndarray, source: Any, row: int, column: int, look: np.ndarray) -> None:
    """Plain measures of 16 pixels. They order the sound part of the map, and tell a look that no label has shown."""
    channels = source.channels
    middle, last, hop = np.uint64(channels // 2), np.uint64(channels - 1), np.uint64(2 * channels)
    red = green = blue = 16 * INPUT_UNIT + 16
    squares = 0
    for y in range(4):
        at = np.uint64(row_start(source, row * CELL + 2 * y + 1) + (column * CELL + y % 2) * channels)
        for _ in range(4):
            level = np.int64(arena[at + middle])
            red, green, blue = red + arena[at], green + level, blue + arena[at + last]
            squares += level * level
            at += hop
    unit = np.float32(1 / (16 * INPUT_UNIT))
    r, g, b = math.sqrt(red * unit), math.sqrt(green * unit), math.sqrt(blue * unit)
    mean = (green - 16) * unit - 1
    look[0], look[1], look[2] = g - 1, r - b, g - (r + b) / 2
    look[3] = math.sqrt(math.sqrt(np.float32(max(squares * unit / INPUT_UNIT - mean * mean, 0))))
