"""The bank runs down a face a step at a time. It keeps the rows that later steps read, so none is computed twice."""

import math
from typing import Any

import numpy as np

from oksa_fastpath.features.learned.light import measure_light, relative, shrink
from oksa_fastpath.features.learned_settings import CELL, CLASSES, DEFECT, INPUT_UNIT, QUARTERS, STEP, UNIT
from oksa_fastpath.kernels.compiled import aligned, kernel, small_step, step
from oksa_fastpath.kernels.vectors import convert, load, multiply_add, splat, store, total
from oksa_fastpath.networks.convolution import row_start, rows_ready, run_layers
from oksa_fastpath.networks.network import Network

BAND = STEP // CELL
LOOKS = ("brightness", "red over blue", "green", "roughness")  # they end a block's features
_LIGHT_KEPT = 0.87  # a step: the light is that of the last 250 working rows or so
_CLEARLY_SOUND = 0.02  # below this suspicion a block has no class
_SUREST = np.float32(40)  # a score; its exponential must stay finite
_PLAIN = CLASSES - QUARTERS
_ROW = 32  # values: enough for a row of a block
# Which values in a block's row are red, green and blue; and which are grey.
_COLOUR_LANES = np.zeros((4, _ROW), np.float32)
_COLOUR_LANES[:3, : 3 * CELL], _COLOUR_LANES[3, :CELL] = np.tile(np.eye(3), CELL), 1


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
        if last * CELL + lead > height:  # the face has ended, and its scan may be kept for long
            del self._arena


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
    size = features.shape[2]
    for row in range(start // CELL, rows_ready(output, start + STEP, height)):
        scores, at = row_start(output, row), row * output.width * size
        for column in range(output.width):
            _read_scores(arena, scores + column * output.channels, features, at + column * size)
        for column in range(output.width):
            _measure_look(arena, source, row, column, features, at + (column + 1) * size - len(LOOKS))


@small_step
def _read_scores(arena: np.ndarray, start: int, features: np.ndarray, at: int) -> None:
    """The suspicion, and its share for each class, as chances; the rest as it is."""
    unit, classes = np.float32(1 / UNIT), features.shape[2] - CLASSES - len(LOOKS)
    suspicion = np.float32(1) / (np.float32(1) + math.exp(min(-unit * np.float32(arena[start + DEFECT]), _SUREST)))
    store(features, at + DEFECT, splat(suspicion, 1))
    store(features, at + QUARTERS, convert(load(arena, start + QUARTERS, _PLAIN), np.float32) * splat(unit, _PLAIN))
    for k in range(0, classes, 4):  # what this writes past the classes, the look overwrites
        store(features, at + CLASSES + k, splat(np.float32(0), 4))
    if suspicion >= _CLEARLY_SOUND:
        _share_out(suspicion, arena[start + CLASSES : start + CLASSES + classes], features, at + CLASSES)


@step
def _share_out(suspicion: float, scores: np.ndarray, features: np.ndarray, at: int) -> None:
    highest, whole = scores[0], 0.0
    for score in scores:
        highest = max(highest, score)
    for score in scores:
        whole += math.exp((score - highest) / UNIT)
    for k in range(len(scores)):
        features.flat[at + k] = suspicion * math.exp((scores[k] - highest) / UNIT) / whole


@small_step
def _measure_look(arena: np.ndarray, source: Any, row: int, column: int, features: np.ndarray, at: int) -> None:
    """Plain measures. They order the sound part of the map, and tell a look that no label has shown."""
    channels = source.channels
    sums = squares = splat(np.float32(0), _ROW)
    for y in range(1, CELL, 2):
        levels = convert(load(arena, row_start(source, row * CELL + y) + column * CELL * channels, _ROW), np.float32)
        sums, squares = sums + levels, multiply_add(levels, levels, squares)
    red, green, blue = _mean(sums, channels, 0), _mean(sums, channels, 1), _mean(sums, channels, 2)
    variance = _mean(squares, channels, 1) * np.float32(1 / INPUT_UNIT) - green * green
    one = np.float32(1.001)
    red, green, blue = math.sqrt(red + one), math.sqrt(green + one), math.sqrt(blue + one)
    look = green - one, red - blue, green - (red + blue) * np.float32(0.5), math.sqrt(math.sqrt(abs(variance)))
    for k in range(len(look)):
        store(features, at + k, splat(look[k], 1))


@small_step
def _mean(sums: Any, channels: int, colour: int) -> float:
    """Of one colour, from sums over every other row of a block. In a grey image all three are the same."""
    chosen = load(_COLOUR_LANES, (3 if channels == 1 else colour) * _ROW, _ROW)
    return total(sums * chosen) * np.float32(2 / (CELL * CELL * INPUT_UNIT))
