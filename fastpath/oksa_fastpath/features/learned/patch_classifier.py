"""The patch classifier, which sees each candidate stretched to a fixed size, names it and corrects its box."""

import math
from typing import NamedTuple

import numpy as np

from oksa_fastpath.features.learned.light import gain_for, relative
from oksa_fastpath.features.learned_settings import PATCH, UNIT, VIEWS, WORKING_BLOCK, LearnedSettings
from oksa_fastpath.kernels.compiled import kernel, step
from oksa_fastpath.networks.dense import DenseNetwork
from oksa_fastpath.networks.network import Network

MOST_CONTEXT = 2.25 * WORKING_BLOCK  # working px beside a box, which stays within the rows that have arrived
_USUAL_SIDE = 24  # working px


@kernel
def cut_patch(pixels: np.ndarray, box: tuple[float, ...], slant: float, patch: np.ndarray, size: np.ndarray) -> None:
    """Fill the patch of a box (x, y, width, height), and the logarithms of its `size`. A negative side mirrors it.

    `patch` is float32 [rows, columns, views, channels]. One view holds the box and its surroundings. The other
    magnifies its middle, where a hairline would otherwise fall between the samples.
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
    """Sample one view bilinearly around (x, y), `across` and `along` px apart. Outside the image it is black."""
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


class PatchSource(NamedTuple):
    """Where a candidate's patch is cut from."""

    pixels: np.ndarray  # uint8 [rows, columns, channels], at the working scale
    box: tuple[float, ...]  # x, y, width and height in those pixels
    light: np.ndarray  # float32 [channels]


class PatchClassifier:
    """Runs the patch classifier of a recipe."""

    def __init__(self, settings: LearnedSettings) -> None:
        self._body = Network(settings.patch_body)
        self._class_head, self._box_head = DenseNetwork(settings.class_head), DenseNetwork([settings.box_head])
        self._channels = settings.channels

    def __call__(self, sources: list[PatchSource]) -> tuple[np.ndarray, np.ndarray]:
        """Return logits [candidates, sound and each class], and corrections [candidates, left top right bottom].

        Each patch is also classified turned half round, since the mean of two opinions errs less than one.
        """
        patch = np.empty((PATCH, PATCH, VIEWS, self._channels), np.float32)
        inputs = np.empty((2 * len(sources), PATCH, PATCH, VIEWS * self._channels), self._body.dtype)
        pooled = np.zeros((len(inputs), self._body.channels + 2), np.float32)
        for index, (pixels, box, light) in enumerate(sources):
            cut_patch(pixels, box, 0.0, patch, pooled[2 * index, -2:])
            _prepare_inputs(patch, light, inputs, 2 * index)
        planes = self._body.run(inputs)
        flattened = np.empty((len(planes), planes[0].size), np.float32)
        _flatten_and_pool(planes.reshape(flattened.shape), flattened, pooled)
        logits, corrections = self._class_head(pooled), self._box_head(flattened)
        return (logits[::2] + logits[1::2]) / 2, (corrections[::2] + corrections[1::2, [2, 3, 0, 1]]) / 2


@kernel
def _prepare_inputs(patch: np.ndarray, light: np.ndarray, inputs: np.ndarray, index: int) -> None:
    """Write the patch against the light to `inputs[index]`, and the same turned half round to the next."""
    levels, upright, turned, channels = patch.flat, inputs[index].flat, inputs[index + 1].flat, inputs.shape[3]
    for channel in range(channels):
        gain = gain_for(light[channel % len(light)], inputs)
        for pixel in range(PATCH * PATCH):
            at, opposite = pixel * channels + channel, (PATCH * PATCH - 1 - pixel) * channels + channel
            upright[np.uint64(at)] = turned[np.uint64(opposite)] = relative(
                levels[np.uint64(at)], gain, inputs.itemsize == 1
            )


@kernel
def _flatten_and_pool(planes: np.ndarray, flattened: np.ndarray, pooled: np.ndarray) -> None:
    """Convert each plane to floats, and add each channel's mean to `pooled`. A turned patch gets its twin's size."""
    channels = pooled.shape[1] - 2
    share = np.float32(channels / planes.shape[1])
    for index in range(len(planes)):
        pooled[index, -2], pooled[index, -1] = pooled[index & ~1, -2], pooled[index & ~1, -1]
        for start in range(0, planes.shape[1], channels):
            cell, out = planes[index, start:], flattened[index, start:]
            for k in range(channels):
                out[k] = cell[k] * np.float32(1 / UNIT)
                pooled[index, k] += out[k] * share
