"""A closer look at each candidate: a second network sees it stretched to a fixed size, names it and trims its box."""

import math

import numpy as np

from oksa_fastpath.features.learned.convolution import row_start, run_layers
from oksa_fastpath.features.learned.light import relative
from oksa_fastpath.features.learned.network import Network
from oksa_fastpath.features.learned_settings import CELL, INPUT_UNIT, PATCH, UNIT, LearnedSettings
from oksa_fastpath.kernels.compiled import aligned, kernel, step
from oksa_fastpath.kernels.embedding import Embedder

MOST_CONTEXT = 2.25 * CELL  # working px beside a box, which stays within the rows that have arrived
_USUAL_SIDE = 24  # working px


@step
def _context(side: float) -> float:
    return min(10 + 0.2 * side, MOST_CONTEXT)


@kernel
def cut_patch(pixels: np.ndarray, box: tuple[float, ...], slant: float, patch: np.ndarray, size: np.ndarray) -> None:
    """What the judge is shown of a box (x, y, width, height) and around it. A negative width or height mirrors it."""
    x, y, width, height = box
    size[0], size[1] = math.log(abs(width) / _USUAL_SIDE), math.log(abs(height) / _USUAL_SIDE)
    across = (width + math.copysign(2 * _context(abs(width)), width)) / PATCH
    along = (height + math.copysign(2 * _context(abs(height)), height)) / PATCH
    rows, columns, channels = pixels.shape
    for i in range(PATCH):
        down = i + 0.5 - PATCH / 2
        at_y = y + height / 2 + down * along
        top = math.floor(at_y - 0.5)
        lower, above, below = np.float32(at_y - 0.5 - top), pixels[max(top, 0)], pixels[min(top + 1, rows - 1)]
        for j in range(PATCH):
            at_x = x + width / 2 + (j + 0.5 - PATCH / 2 + slant * down) * across
            left = math.floor(at_x - 0.5)
            further, x0, x1 = np.float32(at_x - 0.5 - left), max(left, 0), min(left + 1, columns - 1)
            for channel in range(channels):
                level = np.float32(0)
                if 0 <= at_y < rows and 0 <= at_x < columns:
                    a, b = np.float32(above[x0, channel]), np.float32(above[x1, channel])
                    c, d = np.float32(below[x0, channel]), np.float32(below[x1, channel])
                    a, c = a + (b - a) * further, c + (d - c) * further
                    level = a + (c - a) * lower
                patch[i, j, channel] = level


class Judge:
    def __init__(self, settings: LearnedSettings) -> None:
        self._network = Network(settings.judge)
        self._planes, self._arena_size = self._network.lay_out(PATCH, PATCH)
        self._verdict, self._correction = Embedder(settings.verdict), Embedder([settings.correction])
        self._seen, self._pooled = len(settings.correction.weights), len(settings.verdict[0].weights)
        self._channels = settings.channels

    def __call__(
        self, candidates: list[tuple[np.ndarray, tuple[float, ...], np.ndarray]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each (working pixels, box in them, light): scores for sound and each class, and a correction."""
        arena = aligned(self._arena_size, np.int16)
        patch = np.empty((PATCH, PATCH, self._channels), np.float32)
        seen, pooled = (np.zeros((len(candidates), size), np.float32) for size in (self._seen, self._pooled))
        for index, (pixels, box, light) in enumerate(candidates):
            cut_patch(pixels, box, 0.0, patch, pooled[index, -2:])
            _look(*self._network.parameters, self._planes, arena, patch, light, seen[index], pooled[index])
        return self._verdict(pooled), self._correction(seen)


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
    for channel in range(source.channels):
        gain = np.float32(INPUT_UNIT / light[channel])
        for i in range(PATCH):
            out = arena[row_start(source, i) + channel :]
            for j in range(PATCH):
                out[j * source.channels] = relative(patch[i, j, channel], gain)
    run_layers(layers, planes, weights, biases, arena, 0, PATCH, PATCH)
    share = np.float32(1 / (output.width * output.width))
    for i in range(output.width):
        for j in range(output.width):
            cell = arena[row_start(output, i) + j * output.channels :]
            out = seen[(i * output.width + j) * output.channels :]
            for k in range(output.channels):
                out[k] = cell[k] * np.float32(1 / UNIT)
                pooled[k] += out[k] * share
