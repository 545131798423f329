"""The patch classifier, which sees each candidate stretched to a fixed size, names it and corrects its box."""

import math

import numpy as np

from oksa_fastpath.features.learned.light import scale_row, shrink_window, tile_gains
from oksa_fastpath.features.learned.patches import MOST_CONTEXT, cut_patch
from oksa_fastpath.features.learned_settings import PATCH, UNIT, VIEWS, WORKING_BLOCK, LearnedSettings
from oksa_fastpath.kernels.compiled import allocating_kernel, kernel, step
from oksa_fastpath.kernels.prefetch import prefetch_pixels
from oksa_fastpath.kernels.vectors import load, store
from oksa_fastpath.networks.dense import DenseNetwork
from oksa_fastpath.networks.layers import STEP_ROWS
from oksa_fastpath.networks.network import Network

_FETCHED = 56  # px a side
_INPUT_PIXEL = 8  # lanes that hold a pixel's channels in both views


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
        _prefetch_box(pixels, boxes[min(n + 1, len(boxes) - 1)], WORKING_BLOCK * scale)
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
def _prefetch_box(pixels: np.ndarray, box: np.ndarray, block: int) -> None:
    """Fetch the middle of a box, which on a long face has left the cache."""
    x, y = int((box[0] + box[2]) * block / 2), int((box[1] + box[3]) * block / 2)
    for row in range(y - _FETCHED // 2, y + _FETCHED // 2):
        prefetch_pixels(pixels, row, x - _FETCHED // 2, x + _FETCHED // 2, 1)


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
