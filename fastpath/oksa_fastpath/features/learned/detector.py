"""The detector network, which runs down a face a step at a time and gives each block its features."""

import math
from typing import Any

import numpy as np

from oksa_fastpath.features.extractor import BlockFeatures, FeatureStream
from oksa_fastpath.features.learned.light import measure_light, relative, shrink
from oksa_fastpath.features.learned_settings import (
    CLASSES,
    DEFECT,
    INPUT_UNIT,
    QUARTERS,
    STEP_ROWS,
    UNIT,
    WORKING_BLOCK,
)
from oksa_fastpath.kernels.compiled import kernel, small_step, step
from oksa_fastpath.kernels.vectors import convert, load, multiply_add, splat, store, total
from oksa_fastpath.networks.network import Network
from oksa_fastpath.regions.region import FaceImage

BAND = STEP_ROWS // WORKING_BLOCK  # block rows in a step
APPEARANCE = ("brightness", "red over blue", "green", "roughness")  # plain measures, which end a block's features
_MEASURES = len(APPEARANCE)
_CLEARLY_SOUND = 0.02  # below this suspicion a block's class shares are not worth computing, and are 0
_LARGEST_LOGIT = np.float32(40)  # its exponential must stay finite
_UNCHANGED = CLASSES - QUARTERS  # outputs that are features as they are
_ROW = 32  # values: enough for a row of a block
# Which values in a block's row are red, green and blue; and which are grey.
_COLOUR_LANES = np.zeros((4, _ROW), np.float32)
_COLOUR_LANES[:3, : 3 * WORKING_BLOCK], _COLOUR_LANES[3, :WORKING_BLOCK] = np.tile(np.eye(3), WORKING_BLOCK), 1


def feature_names(classes: tuple[str, ...]) -> list[str]:
    """Return the names of a block's features, in their order."""
    quarters = [f"{row} {column} quarter" for row in ("upper", "lower") for column in ("left", "right")]
    sides = [f"distance to the {side}" for side in ("left", "top", "right", "bottom")]
    return ["suspicion", *quarters, *sides, *(f"like {name}" for name in classes), *APPEARANCE]


class DetectorStream(FeatureStream):
    """One face on its way through the detector."""

    def __init__(self, network: Network, scale: int, light_memory: float, width: int, channels: int) -> None:
        self._scale, self._light_memory = scale, light_memory
        self._row_shape = -(-width // (WORKING_BLOCK * scale)) * WORKING_BLOCK, channels
        self._network = network.stream(self._row_shape[0], STEP_ROWS)
        self._input = np.empty((STEP_ROWS + network.lookahead) * math.prod(self._row_shape) + _ROW, np.int16)
        self._gains = np.empty(-(-width // scale) * channels, np.float32)
        self._light_sums = np.zeros(channels + 1)
        self._lights = [np.zeros(channels, np.float32)]  # before the first step, and after each

    def extract(self, image: FaceImage, first: int, last: int, values: np.ndarray) -> BlockFeatures:
        height = len(values) * WORKING_BLOCK
        for block_row in range(first, last, BAND):
            wanted, light = self._network.wanted_rows(height), self._lights[-1].copy()
            pixels = shrink(image.pixels[wanted.start * self._scale : wanted.stop * self._scale], self._scale)
            _prepare_input(
                pixels, wanted.start, len(wanted), self._light_memory, self._light_sums, light, self._gains,
                self._input, values,
            )  # fmt: skip
            rows = self._input[: len(wanted) * math.prod(self._row_shape)].reshape(-1, *self._row_shape)
            _read_outputs(self._network.advance(rows, height), block_row, values)
            self._lights.append(light)
        return BlockFeatures(values[:last], self._lights[1:])


@kernel
def _prepare_input(
    pixels: np.ndarray,
    first_row: int,
    rows: int,
    light_memory: float,
    light_sums: np.ndarray,
    light: np.ndarray,
    gains: np.ndarray,
    out: np.ndarray,
    features: np.ndarray,
) -> None:
    """Update the light, write `rows` rows of `pixel / light - 1` to `out`, and measure their blocks' appearance."""
    channels, (_, columns, size) = len(light), features.shape
    pitch = columns * WORKING_BLOCK * channels
    measure_light(pixels, light_memory, light_sums, light)
    for channel in range(channels):
        for k in range(channel, len(gains), channels):
            gains[k] = INPUT_UNIT / light[channel]
    for row in range(rows):
        # The last row and column are repeated to fill their blocks.
        levels, target = pixels[min(row, len(pixels) - 1)].flat, out[row * pitch :]
        for k in range(len(gains)):
            target[k] = relative(levels[k], gains[k])
        for k in range(len(gains), pitch):
            target[k] = target[k - channels]
    for row in range(0, rows, WORKING_BLOCK):
        for column in range(columns):
            block = (first_row + row) // WORKING_BLOCK * columns + column
            corner = row * pitch + column * WORKING_BLOCK * channels
            _measure_appearance(out, corner, pitch, channels, features, (block + 1) * size - len(APPEARANCE))


@kernel
def _read_outputs(outputs: np.ndarray, first_row: int, features: np.ndarray) -> None:
    """Turn the network's outputs into features.

    suspicion = sigmoid(defect logit); like class k = suspicion * softmax(class logits)[k]
    """
    rows, columns, channels = outputs.shape
    size, unit, flat = features.shape[2], np.float32(1 / UNIT), outputs.flat
    classes = size - CLASSES - len(APPEARANCE)
    for block in range(rows * columns):
        start, at = block * channels, (first_row * columns + block) * size
        odds = math.exp(min(-unit * np.float32(flat[np.uint64(start + DEFECT)]), _LARGEST_LOGIT))
        suspicion = np.float32(1) / (np.float32(1) + odds)
        store(features, at + DEFECT, splat(suspicion, 1))
        unchanged = convert(load(outputs, start + QUARTERS, _UNCHANGED), np.float32)
        store(features, at + QUARTERS, unchanged * splat(unit, _UNCHANGED))
        if suspicion >= _CLEARLY_SOUND:
            logits = outputs[block // columns, block % columns, CLASSES : CLASSES + classes]
            _share_among_classes(suspicion, logits, features, at + CLASSES)
            continue
        appearance = load(features, at + CLASSES + classes, _MEASURES)
        for k in range(0, classes, _MEASURES):  # whole vectors, of which the last runs into the appearance
            store(features, at + CLASSES + k, splat(np.float32(0), _MEASURES))
        store(features, at + CLASSES + classes, appearance)


@step
def _share_among_classes(suspicion: float, logits: np.ndarray, features: np.ndarray, at: int) -> None:
    highest, whole = logits[0], 0.0
    for logit in logits:
        highest = max(highest, logit)
    for logit in logits:
        whole += math.exp((logit - highest) / UNIT)
    for k in range(len(logits)):
        features.flat[at + k] = suspicion * math.exp((logits[k] - highest) / UNIT) / whole


@small_step
def _measure_appearance(
    rows: np.ndarray, corner: int, pitch: int, channels: int, features: np.ndarray, at: int
) -> None:
    """Store a block's APPEARANCE, which orders the sound part of the map and tells a colour that no label showed.

    With r, g, b the square roots of its mean levels against the light: g - 1, r - b, g - (r + b) / 2, variance ** 0.25
    """
    sums = squares = splat(np.float32(0), _ROW)
    for y in range(1, WORKING_BLOCK, 2):
        levels = convert(load(rows, corner + y * pitch, _ROW), np.float32)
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
    chosen = load(_COLOUR_LANES, (3 if channels == 1 else colour) * _ROW, _ROW)
    return total(sums * chosen) * np.float32(2 / (WORKING_BLOCK * WORKING_BLOCK * INPUT_UNIT))
