"""The patch classifier, which sees each candidate stretched to a fixed size, names it and corrects its box."""

import math
from typing import Any

import numpy as np

from oksa_fastpath.features.learned.light import scale_row, shrink_window, tile_gains
from oksa_fastpath.features.learned_settings import PATCH, STEP_ROWS, UNIT, VIEWS, WORKING_BLOCK, LearnedSettings
from oksa_fastpath.kernels.compiled import allocating_kernel, kernel, small_step, step
from oksa_fastpath.kernels.vectors import convert, load, load_some, splat, store
from oksa_fastpath.networks.dense import DenseNetwork
from oksa_fastpath.networks.network import Network

MOST_CONTEXT = 2.25 * WORKING_BLOCK  # working px beside a box, which stays within the rows that have arrived
_USUAL_SIDE = 24  # working px
_PIXEL = 4  # lanes that hold a pixel's channels
_INPUT_PIXEL = 8  # and those of both views


@allocating_kernel
def cut_patch(pixels: np.ndarray, box: tuple[float, ...], slant: float, patch: np.ndarray, size: np.ndarray) -> None:
    """Fill the patch of a box (x, y, width, height), and the logarithms of its `size`. A negative side mirrors it.

    `patch` is float32 [rows, columns, views, channels]. One view holds the box and its surroundings. The other
    magnifies its middle, where a hairline would otherwise fall between the samples.
    """
    x, y, width, height = box
    size[0], size[1] = math.log(abs(width) / _USUAL_SIDE), math.log(abs(height) / _USUAL_SIDE)
    rows, columns, channels = pixels.shape
    line, row_size = np.empty((PATCH + 1) * VIEWS * _PIXEL, np.float32), PATCH * VIEWS * channels
    taps, shares = np.empty((VIEWS, 2, PATCH), np.int64), np.empty((VIEWS, PATCH), np.float32)
    for i in range(PATCH):
        down = i + 0.5 - PATCH / 2
        for view in range(VIEWS if slant or not i else 0):
            _place_taps(x + width / 2, slant * down, _pitch(width, view), columns, taps[view], shares[view])
        whole = _taps_at(y + height / 2 + down * _pitch(height, 0), rows)
        magnified = _taps_at(y + height / 2 + down * _pitch(height, 1), rows)
        for j in range(PATCH):  # A store runs into the next value, which is written after it.
            store(line, j * VIEWS * channels, _sample(pixels, whole, taps[0, 0, j], taps[0, 1, j], shares[0, j]))
            value = _sample(pixels, magnified, taps[1, 0, j], taps[1, 1, j], shares[1, j])
            store(line, (j * VIEWS + 1) * channels, value)
        for k in range(0, row_size, PATCH):
            store(patch, i * row_size + k, load(line, k, PATCH))


@step
def _pitch(side: float, view: int) -> float:
    whole = (abs(side) + 2 * min(10 + 0.2 * abs(side), MOST_CONTEXT)) / PATCH
    return math.copysign(max(0.4 * whole, 0.5) if view else whole, side)


@step
def _place_taps(x: float, shift: float, across: float, columns: int, taps: np.ndarray, shares: np.ndarray) -> None:
    """Fill in `_taps_at` for each sample of a row."""
    for j in range(PATCH):
        taps[0, j], taps[1, j], shares[j] = _taps_at(x + (j + 0.5 - PATCH / 2 + shift) * across, columns)


@small_step
def _taps_at(at: float, count: int) -> tuple[int, int, np.float32]:
    """Return the rows or columns before and after a sample, and the second one's share. Outside, the first is -1."""
    first = int(at + 0.5) - 1
    return max(first, 0) if 0 <= at < count else -1, min(first + 1, count - 1), np.float32(at - 0.5 - first)


@small_step
def _sample(pixels: np.ndarray, rows: tuple[int, int, np.float32], left: int, right: int, share: np.float32) -> Any:
    """Interpolate one pixel bilinearly. Outside the image it is black."""
    above, below, lower = rows
    if above < 0 or left < 0:
        return splat(np.float32(0), _PIXEL)
    a, b = _pixel(pixels, above, left), _pixel(pixels, above, right)
    c, d = _pixel(pixels, below, left), _pixel(pixels, below, right)
    a, c = a + (b - a) * splat(share, _PIXEL), c + (d - c) * splat(share, _PIXEL)
    return a + (c - a) * splat(lower, _PIXEL)


@small_step
def _pixel(pixels: np.ndarray, row: int, column: int) -> Any:
    at = (row * pixels.shape[1] + column) * pixels.shape[2]
    whole = at + _PIXEL <= pixels.size
    return convert(load(pixels, at, _PIXEL) if whole else load_some(pixels, at, pixels.size - at, _PIXEL), np.float32)


class PatchClassifier:
    """Runs the patch classifier of a recipe."""

    def __init__(self, settings: LearnedSettings) -> None:
        self._body = Network(settings.patch_body)
        self._class_head, self._box_head = DenseNetwork(settings.class_head), DenseNetwork([settings.box_head])
        self._channels, self._scale = settings.channels, settings.scale
        self._looks = 1 if settings.block_head else 2

    def __call__(self, pixels: np.ndarray, lights: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return logits [candidates, sound and each class], and corrections [candidates, left top right bottom].

        `pixels` is the face, `lights` float32 [the detector's steps, channels], and `boxes` holds `BlockBounds`.
        16-bit networks also see each patch turned half round, and give the mean of both opinions.
        """
        inputs = np.empty((self._looks * len(boxes), PATCH, PATCH, VIEWS * self._channels), self._body.dtype)
        pooled = np.zeros((len(inputs), self._body.channels + 2), np.float32)
        _prepare_inputs(pixels, self._scale, lights, boxes, inputs, pooled)
        planes = self._body.run(inputs)
        flattened = np.empty((len(planes), planes[0].size), np.float32)
        _flatten_and_pool(planes.reshape(flattened.shape), flattened, pooled)
        logits, corrections = self._class_head(pooled), self._box_head(flattened)
        if self._looks == 2:
            _average_twins(logits, corrections)
        return logits[: len(boxes)], corrections[: len(boxes)]


@allocating_kernel
def _prepare_inputs(
    pixels: np.ndarray, scale: int, lights: np.ndarray, boxes: np.ndarray, inputs: np.ndarray, pooled: np.ndarray
) -> None:
    """Write each box's patch against the light to `inputs`, and its size to the end of the same row of `pooled`.

    Where there are two inputs for each box, the second is the first turned half round.
    """
    looks = len(inputs) // len(boxes)
    patch = np.empty((PATCH, PATCH, VIEWS, lights.shape[1]), np.float32)
    gains = np.empty(PATCH * inputs.shape[3], np.float32)
    for n in range(len(boxes)):
        left, top, right, bottom = boxes[n] * WORKING_BLOCK
        own, size = inputs[looks * n], pooled[looks * n, -2:]
        if scale == 1:
            cut_patch(pixels, (left, top, right - left, bottom - top), 0.0, patch, size)
        else:  # Only the surroundings of the box are worth shrinking.
            x, y = max(int(left - MOST_CONTEXT) - 1, 0), max(int(top - MOST_CONTEXT) - 1, 0)
            end_x, end_y = math.ceil(right + MOST_CONTEXT) + 1, math.ceil(bottom + MOST_CONTEXT) + 1
            window = shrink_window(pixels, scale, x, y, end_x, end_y)
            cut_patch(window, (left - x, top - y, right - left, bottom - top), 0.0, patch, size)
        tile_gains(lights[int(boxes[n, 1] + boxes[n, 3]) * WORKING_BLOCK // (2 * STEP_ROWS)], inputs, gains)
        for row in range(PATCH):
            scale_row(patch, row * len(gains), gains, own, row * len(gains))
        if looks == 2:
            _turn(own, inputs[2 * n + 1])
            pooled[2 * n + 1, -2], pooled[2 * n + 1, -1] = size[0], size[1]


@step
def _turn(upright: np.ndarray, turned: np.ndarray) -> None:
    """turned[i, j] = upright[-1 - i, -1 - j]. A load may run past `upright`, which `turned` follows in memory."""
    channels, last = upright.shape[2], PATCH * PATCH - 1
    whole = PATCH * PATCH - _INPUT_PIXEL  # These pixels' stores run into the next, which is written after them.
    for pixel in range(whole):
        store(turned, pixel * channels, load(upright, (last - pixel) * channels, _INPUT_PIXEL))
    for at in range(whole * channels, turned.size):
        turned.flat[at] = upright.flat[(last - at // channels) * channels + at % channels]


@kernel
def _average_twins(logits: np.ndarray, corrections: np.ndarray) -> None:
    """Put the mean of rows 2 n and 2 n + 1 in row n. A turned patch has each side where the opposite one was."""
    for n in range(len(logits) // 2):
        for k in range(logits.shape[1]):
            logits[n, k] = (logits[2 * n, k] + logits[2 * n + 1, k]) / np.float32(2)
        for side in range(4):
            corrections[n, side] = (corrections[2 * n, side] + corrections[2 * n + 1, side ^ 2]) / np.float32(2)


@kernel
def _flatten_and_pool(planes: np.ndarray, flattened: np.ndarray, pooled: np.ndarray) -> None:
    """Convert each plane to floats, and add each channel's mean to `pooled`."""
    channels = pooled.shape[1] - 2
    share = np.float32(channels / planes.shape[1])
    for index in range(len(planes)):
        for start in range(0, planes.shape[1], channels):
            cell, out = planes[index, start:], flattened[index, start:]
            for k in range(channels):
                out[k] = cell[k] * np.float32(1 / UNIT)
                pooled[index, k] += out[k] * share
