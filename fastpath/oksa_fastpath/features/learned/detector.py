"""The detector network, which runs down a face a step at a time and gives each block its features."""

import math

import numpy as np

from oksa_fastpath.features.extractor import BlockFeatures, FeatureStream
from oksa_fastpath.features.learned.inputs import APPEARANCE, ROW_SLACK, prepare_rows
from oksa_fastpath.features.learned.light import shrink
from oksa_fastpath.features.learned_settings import (
    CLASSES,
    DEFECT,
    QUARTERS,
    SIDES,
    STEP_ROWS,
    UNIT,
    WORKING_BLOCK,
    BlockHead,
)
from oksa_fastpath.kernels.compiled import allocating_kernel, kernel, small_step, step
from oksa_fastpath.kernels.row_buffer import RowBuffer
from oksa_fastpath.kernels.vectors import convert, load, multiply_add, splat, store, total
from oksa_fastpath.networks.dense import DenseNetwork
from oksa_fastpath.networks.layers import LANES, Convolution
from oksa_fastpath.networks.network import Network
from oksa_fastpath.regions.region import FaceImage

BAND = STEP_ROWS // WORKING_BLOCK  # block rows in a step
_MEASURES = len(APPEARANCE)
_CLEARLY_SOUND = 0.02  # below this suspicion a block's class shares are not worth computing, and are 0
_LARGEST_LOGIT = np.float32(40)  # its exponential must stay finite
LARGEST_LOG_SIDE = np.float32(4.2)
_UNCHANGED = CLASSES - QUARTERS  # outputs that are features as they are
_CACHED_VALUES = 1_200_000  # of input that are prepared at a time, so that they stay in the processor's cache


def feature_names(classes: tuple[str, ...], by_centres: bool = False) -> list[str]:
    """Return the names of a block's features, in their order."""
    quarters = [f"{row} {column} quarter" for row in ("upper", "lower") for column in ("left", "right")]
    if by_centres:
        quarters = ["centredness", "unused 1", "unused 2", "unused 3"]
    sides = [f"distance to the {side}" for side in ("left", "top", "right", "bottom")]
    return ["suspicion", *quarters, *sides, *(f"like {name}" for name in classes), *APPEARANCE]


class Detector:
    """The detector of a recipe. `scale` is image px to a working px, and `light_memory` as in `LearnedTuning`."""

    def __init__(self, layers: list[Convolution], head: BlockHead | None, scale: int, light_memory: float) -> None:
        self.network, self.scale, self.light_memory = Network(layers), scale, light_memory
        self.channels = layers[0].weights.shape[2]
        self._head = None
        if head:
            self._head = head.gate.weights, float(head.gate.bias[0]), head.gate_level, DenseNetwork(head.layers)
        self._log_sides = bool(head and head.centres)
        self.steps_ahead = int(head is not None)  # the block head also reads the block row below
        self.lookahead = (self.network.lookahead + self.steps_ahead * STEP_ROWS) * scale  # image rows

    def read_outputs(self, plane: np.ndarray, first: int, last: int, features: np.ndarray) -> None:
        """Fill block rows `first` to `last` of the features, but for their appearance, from the last plane."""
        if self._head is None:
            columns = plane.shape[1]
            outputs = plane[first:last].reshape(-1, plane.shape[2]) * np.float32(1 / UNIT)
            _write_features(outputs, np.arange(first * columns, last * columns), False, features)
            return
        *gate, perceptron = self._head
        blocks, surroundings = _pass_gate(plane, first, last, *gate, features)
        if len(blocks):
            _write_features(perceptron(surroundings), blocks, self._log_sides, features)


class DetectorStream(FeatureStream):
    """One face on its way through the detector."""

    def __init__(self, detector: Detector, width: int) -> None:
        network, channels, columns = detector.network, detector.channels, -(-width // (WORKING_BLOCK * detector.scale))
        self._detector, self._row_shape = detector, (columns * WORKING_BLOCK, channels)
        self._network = network.stream(columns * WORKING_BLOCK, STEP_ROWS)
        self._pitch = columns * WORKING_BLOCK * channels
        self._most_steps = max(_CACHED_VALUES // (self._pitch * STEP_ROWS), 1)
        rows = self._most_steps * STEP_ROWS + network.lookahead
        self._input = np.empty(rows * self._pitch + ROW_SLACK, network.dtype)
        self._gains = np.empty(-(-width // detector.scale) * channels, np.float32)
        self._light_sums = np.zeros(channels + 1)
        self._lights = RowBuffer(np.float32, channels)  # at each step
        self._plane = np.empty((0, columns, network.channels), network.dtype)  # the last plane's rows still to be read
        self._plane_top = 0  # the block row at which they begin

    def extract(self, image: FaceImage, first: int, last: int, values: np.ndarray) -> BlockFeatures:
        steps = -(-min(last + self._detector.steps_ahead, len(values)) // BAND)
        while (done := len(self._lights.rows)) < steps:
            self._take_steps(image.pixels, min(steps - done, self._most_steps), values)
            waiting = self._detector.steps_ahead if len(self._lights.rows) < steps else 0
            first = self._read_outputs(first, min(last, self._plane_top + len(self._plane) - waiting), values)
        if first < last:
            self._read_outputs(first, last, values)
        return BlockFeatures(values[:last], self._lights.rows)

    def _read_outputs(self, first: int, last: int, values: np.ndarray) -> int:
        """Fill these block rows, and return `last`. The row above it is kept, as the head reads it again."""
        top, self._plane_top = self._plane_top, max(last - 1, 0)
        self._detector.read_outputs(self._plane, first - top, last - top, values[top:])
        self._plane = self._plane[self._plane_top - top :]
        return last

    def _take_steps(self, pixels: np.ndarray, steps: int, values: np.ndarray) -> None:
        detector, height, done = self._detector, len(values) * WORKING_BLOCK, len(self._lights.rows)
        wanted, lights = self._network.wanted_rows(height, steps), self._lights.extend_to(done + steps)[done:]
        working = shrink(pixels[wanted.start * detector.scale : wanted.stop * detector.scale], detector.scale)
        prepare_rows(
            working, wanted.start, len(self._network.wanted_rows(height)), detector.light_memory, self._light_sums,
            lights, self._gains, self._input, values,
        )  # fmt: skip
        rows = self._input[: len(wanted) * self._pitch].reshape(-1, *self._row_shape)
        self._plane = np.concatenate([self._plane, self._network.advance(rows, height, steps)])


@allocating_kernel
def _pass_gate(
    plane: np.ndarray, first: int, last: int, weights: np.ndarray, bias: float, level: float, features: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give every block the gate's suspicion. Return those that pass, and float32 values of the 3 x 3 around each.

    logit = bias + sum(weights * the block's values)
    """
    rows, columns, channels = plane.shape
    blocks, count, size = np.empty((last - first) * columns, np.int64), 0, features.shape[2]
    logits = np.empty(len(blocks), np.float32)
    for index in range(len(logits)):
        block = first * columns + index
        sums = splat(np.float32(0), LANES)
        for k in range(0, channels, LANES):
            values = convert(load(plane, block * channels + k, LANES), np.float32)
            sums = multiply_add(values, load(weights, k, LANES), sums)
        logits[index] = total(sums) + np.float32(bias)
        blocks[count] = block
        count += logits[index] > level
    for index in range(len(logits)):  # A loop of its own runs in vectors.
        logits[index] = _small_chance(logits[index])
    for index in range(len(logits)):
        _clear(features, (first * columns + index) * size, size)
        store(features, (first * columns + index) * size + DEFECT, splat(logits[index], 1))
    surroundings = np.zeros((count, 9 * channels), np.float32)
    for index in range(count):
        row, column = blocks[index] // columns, blocks[index] % columns
        for y in range(max(row - 1, 0), min(row + 2, rows)):
            for x in range(max(column - 1, 0), min(column + 2, columns)):
                source, target = (y * columns + x) * channels, (9 * index + 3 * (y - row) + x - column + 4) * channels
                for k in range(0, channels, LANES):
                    store(surroundings, target + k, convert(load(plane, source + k, LANES), np.float32))
    return blocks[:count], surroundings


@small_step
def _small_chance(logit: np.float32) -> np.float32:
    """Return nearly sigmoid(logit), for a logit well below 0, as (1 - logit / 64) ** -64."""
    power = np.float32(1) / (np.float32(1) - min(logit, np.float32(0)) * np.float32(1 / 64))
    for _ in range(6):
        power *= power
    return np.float32(power)


@small_step
def _clear(features: np.ndarray, start: int, size: int) -> None:
    """Set `size` features to 0, but for the appearance that ends them."""
    appearance = load(features, start + size - _MEASURES, _MEASURES)
    for k in range(0, size - _MEASURES, _MEASURES):  # whole vectors, of which the last runs into the appearance
        store(features, start + k, splat(np.float32(0), _MEASURES))
    store(features, start + size - _MEASURES, appearance)


@kernel
def _write_features(outputs: np.ndarray, blocks: np.ndarray, log_sides: bool, features: np.ndarray) -> None:
    """Turn the outputs for these blocks, float32 [blocks, outputs], into features.

    suspicion = sigmoid(defect logit); like class k = suspicion * softmax(class logits)[k]
    """
    size = features.shape[2]
    for index in range(len(blocks)):
        at = blocks[index] * size
        suspicion = np.float32(1) / (np.float32(1) + math.exp(min(-outputs[index, DEFECT], _LARGEST_LOGIT)))
        store(features, at + DEFECT, splat(suspicion, 1))
        store(features, at + QUARTERS, load(outputs, index * outputs.shape[1] + QUARTERS, _UNCHANGED))
        for side in range(SIDES, CLASSES if log_sides else 0):
            features.flat[at + side] = math.exp(min(outputs[index, side], LARGEST_LOG_SIDE)) - np.float32(1)
        if suspicion >= _CLEARLY_SOUND:
            _share_among_classes(suspicion, outputs[index, CLASSES : size - _MEASURES], features, at + CLASSES)
        else:
            _clear(features, at + CLASSES, size - CLASSES)


@step
def _share_among_classes(suspicion: float, logits: np.ndarray, features: np.ndarray, at: int) -> None:
    highest, whole = logits[0], 0.0
    for logit in logits:
        highest = max(highest, logit)
    for logit in logits:
        whole += math.exp(np.float64(logit - highest))
    for k in range(len(logits)):
        features.flat[at + k] = suspicion * math.exp(np.float64(logits[k] - highest)) / whole
