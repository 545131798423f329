"""A closer look at each candidate: a second network sees it stretched to a fixed size, names it and trims its box."""

import math

import numpy as np

from oksa_fastpath.features.learned.light import relative
from oksa_fastpath.features.learned_settings import CELL, INPUT_UNIT, PATCH, UNIT, VIEWS, LearnedSettings
from oksa_fastpath.kernels.compiled import aligned, kernel, step
from oksa_fastpath.networks.convolution import row_start, run_layers
from oksa_fastpath.networks.dense import DenseNetwork
from oksa_fastpath.networks.network import Network

MOST_CONTEXT = 2.25 * CELL  # working px beside a box, which stays within the rows that have arrived
_USUAL_SIDE = 24  # working px


@kernel
def cut_patch(pixels: np.ndarray, box: tuple[float, ...], slant: float, patch: np.ndarray, size: np.ndarray) -> None:
    """What the judge is shown of a box (x, y, width, height), which a negative width or height mirrors.

    `patch` is [rows, columns, views, channels]. One view holds the box and its surroundings. The other magnifies its
    middle, where a hairline would otherwise fall between the samples.
    """
    x, y, width, height = box
    size[0], size[1] = math.log(abs(width) / _USUAL_SIDE), math.log(abs(height) / _USUAL_SIDE)
    for view in range(VIEWS):
        _sample(pixels, x + width / 2, y + height / 2, _pitch(width, view), _pitch(height, view), slant, patch, view)


@step
def _pitch(side: float, view: int) -> float:
    whole = (abs(side) + 2 * min(10 + 0.2 * abs(side), MOST_CONTEXT)) / PATCH
    return math.copysign(max(0.4 * whole, 0.5) if view else whole, side)


@step
def _sample(
    pixels: np.ndarray, x: float, y: float, across: float, along: float, slant: float, patch: np.ndarray, view: int
) -> None:
    """Bilinear, around (x, y); black outside the image."""
    rows, columns, channels = pixels.shape
    levels = pixels.flat  # unsigned indices spare the check for negative ones
    for i in range(PATCH):
        down = i + 0.5 - PATCH / 2
        at_y = y + down * along
        top = int(at_y + 0.5) - 1
        lower, above, below = np.float32(at_y - 0.5 - top), max(top, 0) * columns, min(top + 1, rows - 1) * columns
        for j in range(PATCH):
            at_x = x + (j + 0.5 - PATCH / 2 + slant * down) * across
            if not (0 <= at_y < rows and 0 <= at_x < columns):
                patch[i, j, view] = 0
                continue
            left = int(at_x + 0.5) - 1
            further, x0, x1 = np.float32(at_x - 0.5 - left), max(left, 0), min(left + 1, columns - 1)
            for channel in range(channels):
                a = np.float32(levels[np.uint64((above + x0) * channels + channel)])
                b = np.float32(levels[np.uint64((above + x1) * channels + channel)])
                c = np.float32(levels[np.uint64((below + x0) * channels + channel)])
                d = np.float32(levels[np.uint64((below + x1) * channels + channel)])
                a, c = a + (b - a) * further, c + (d - c) * further
                patch[i, j, np.uint64(view), channel] = a + (c - a) * lower


class Judge:
    def __init__(self, settings: LearnedSettings) -> None:
        self._network = Network(settings.judge)
        self._planes, self._arena_size = self._network.lay_out(PATCH, PATCH)
        self._verdict, self._correction = DenseNetwork(settings.verdict), DenseNetwork([settings.correction])
        self._seen, self._pooled = len(settings.correction.weights), len(settings.verdict[0].weights)
        self._channels = settings.channels

    def __call__(
        self, candidates: list[tuple[np.ndarray, tuple[float, ...], np.ndarray]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each (working pixels, box in them, light): scores for sound and each class, and a correction."""
        arena = aligned(self._arena_size, np.int16)
        patch = np.empty((PATCH, PATCH, VIEWS, self._channels), np.float32)
        seen, pooled = (np.zeros((2 * len(candidates), size), np.float32) for size in (self._seen, self._pooled))
        for index, (pixels, box, light) in enumerate(candidates):
            # Each is also judged turned half round, since two opinions err less than one.
            both = slice(2 * index, 2 * index + 2)
            cut_patch(pixels, box, 0.0, patch, pooled[both.start, -2:])
            _look(*self._network.parameters, self._planes, arena, patch, light, seen[both], pooled[both])
        scores, corrections = self._verdict(pooled), self._correction(seen)
        return (scores[::2] + scores[1::2]) / 2, (corrections[::2] + corrections[1::2, [2, 3, 0, 1]]) / 2


@kernel
def _look(
    layers: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    planes: np.ndarray,
    arena: np.ndarray,
    patch: np.ndarray,
    light: np.ndarray,
    seen: np.ndarray,
    pooled: np.ndarray,
) -> None:
    source, output = planes[0], planes[len(layers)]
    share, levels = np.float32(1 / (output.width * output.width)), patch.flat
    pooled[1, -2], pooled[1, -1] = pooled[0, -2], pooled[0, -1]
    for turned in range(2):
        for channel in range(source.channels):
            gain = np.float32(INPUT_UNIT / light[channel % len(light)])
            at, hop = turned * (PATCH * PATCH - 1) * source.channels + channel, (1 - 2 * turned) * source.channels
            for i in range(PATCH):
                out = arena[row_start(source, i) + channel :]
                for j in range(PATCH):
                    out[np.uint64(j * source.channels)] = relative(levels[np.uint64(at)], gain)
                    at += hop
        run_layers(layers, planes, weights, biases, arena, 0, PATCH, PATCH)
        for i in range(output.width):
            for j in range(output.width):
                cell = arena[row_start(output, i) + j * output.channels :]
                out = seen[turned, (i * output.width + j) * output.channels :]
                for k in range(output.channels):
                    out[k] = cell[k] * np.float32(1 / UNIT)
                    pooled[turned, k] += out[k] * share
