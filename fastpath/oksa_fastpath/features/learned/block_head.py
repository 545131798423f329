"""The end of the detector: from a row of its last plane to the features of those blocks."""

import math
from typing import NamedTuple

import numpy as np

from oksa_fastpath.features.learned.inputs import APPEARANCE
from oksa_fastpath.features.learned_settings import CLASSES, DEFECT, HIDDEN, QUARTERS, SIDES, UNIT, BlockHead
from oksa_fastpath.kernels.affine import padded
from oksa_fastpath.kernels.compiled import aligned, small_step, step
from oksa_fastpath.kernels.vectors import convert, load, maximum, multiply_add, splat, store, total
from oksa_fastpath.networks.convolution import Program, row_start
from oksa_fastpath.networks.layers import BYTE_WEIGHT_LIMIT, LANES
from oksa_fastpath.networks.network import pack_groups
from oksa_fastpath.networks.products import add_products

LARGEST_LOG_SIDE = np.float32(4.2)
_OUTPUTS_AT_ONCE = 32
_CLEARLY_SOUND = 0.02  # below this suspicion a block's class shares are not worth computing, and are 0
_LARGEST_LOGIT = np.float32(40)  # its exponential must stay finite
_UNCHANGED = CLASSES - QUARTERS  # outputs that are features as they are
_MEASURES = len(APPEARANCE)


class PackedHead(NamedTuple):
    """A `BlockHead` as the kernels read it. For a 16-bit detector, which has none, the arrays are empty."""

    gate: np.ndarray  # float32: its weights, its bias and its level
    hidden: np.ndarray  # int32: the first layer's weights in bytes, from `pack_groups`
    scaling: np.ndarray  # float32 [2, HIDDEN]: what each unit's sum is multiplied by, and its bias
    last: np.ndarray  # float32 [1 + HIDDEN, padded outputs]: the second layer's bias and weights
    log_sides: bool


def pack_head(head: BlockHead | None) -> PackedHead:
    """Return a head with its first layer rounded to bytes, which makes that four times as fast."""
    if head is None:
        return PackedHead(np.empty(0, "f4"), np.empty(0, "i4"), np.empty((0, 0), "f4"), np.empty((0, 0), "f4"), False)
    first, second = head.layers
    units = np.abs(first.weights).max(axis=0).clip(1e-20) / BYTE_WEIGHT_LIMIT
    hidden = aligned(first.weights.size // 4, np.int32)
    hidden[:] = pack_groups(np.rint(first.weights / units).astype(np.int8)).ravel()
    last = aligned((1 + HIDDEN) * padded(len(second.bias), _OUTPUTS_AT_ONCE), np.float32).reshape(1 + HIDDEN, -1)
    last[:, : len(second.bias)] = np.vstack([second.bias, second.weights])
    gate = np.array([*head.gate.weights[:, 0], head.gate.bias[0], head.gate_level], np.float32)
    return PackedHead(gate, hidden, np.array([units, first.bias], np.float32), last, bool(head.centres))


def room_for_row(columns: int, features: int) -> int:
    """Return the size of the float32 working memory that `read_row` needs."""
    return 2 * features + columns + HIDDEN + padded(features, _OUTPUTS_AT_ONCE)


@step
def read_row(
    program: Program, head: PackedHead, row: int, left: int, right: int, room: np.ndarray, features: np.ndarray
) -> None:
    """Fill in a block row's features from column `left` to `right`. They are 0 so far, but for the appearance.

    Each block gets the gate's suspicion, with logit = bias + sum(weights * its values). Those that pass get the head's.
    """
    plane, arena, (rows, columns, size) = program.planes[len(program.layers)], program.arena, features.shape
    odds, room = room[: 2 * size].view(np.float64), room[2 * size :]
    start, channels, outputs = row_start(plane, row), plane.channels, room[columns + HIDDEN :]
    if arena.itemsize > 1:
        for column in range(left, right):
            for k in range(size - _MEASURES):
                outputs[k] = arena[start + column * channels + k] * np.float32(1 / UNIT)
            _write_features(outputs, False, odds, features[row, column])
        return
    for column in range(np.uint64(left), np.uint64(right)):
        sums = splat(np.float32(0), LANES)
        for k in range(0, channels, LANES):
            values = convert(load(arena, start + np.int64(column) * channels + k, LANES), np.float32)
            sums = multiply_add(values, load(head.gate, k, LANES), sums)
        room[column] = total(sums) + head.gate[channels]
    for column in range(left, right):
        logit = room[np.uint64(column)]
        store(features, (row * columns + column) * size + DEFECT, splat(_small_chance(logit), 1))
        if logit > head.gate[channels + 1]:
            _look_closer(program, head, row, column, rows, room[columns:], outputs)
            _write_features(outputs, head.log_sides, odds, features[row, column])


@small_step
def _small_chance(logit: np.float32) -> np.float32:
    """Return nearly sigmoid(logit), for a logit well below 0, as (1 - logit / 64) ** -64."""
    power = np.float32(1) / (np.float32(1) - min(logit, np.float32(0)) * np.float32(1 / 64))
    for _ in range(6):
        power *= power
    return np.float32(power)


@small_step
def _look_closer(
    program: Program, head: PackedHead, row: int, column: int, rows: int, hidden: np.ndarray, outputs: np.ndarray
) -> None:
    """Run the perceptron on the 3 x 3 blocks around one. Two sums take turns, so that neither waits for itself."""
    plane, arena = program.planes[len(program.layers)], program.arena
    even = odd = splat(np.int32(0), HIDDEN)
    for y in range(max(row - 1, 0), min(row + 2, rows)):
        at, tap = row_start(plane, y) + (column - 1) * plane.channels, (y - row + 1) * 3 * plane.channels // 4 * HIDDEN
        for k in range(0, 3 * plane.channels, 8):
            even = add_products(even, load(head.hidden, tap, HIDDEN), arena, at + k)
            odd = add_products(odd, load(head.hidden, tap + HIDDEN, HIDDEN), arena, at + k + 4)
            tap += 2 * HIDDEN
    units, bias = load(head.scaling, 0, HIDDEN), load(head.scaling, HIDDEN, HIDDEN)
    store(hidden, 0, maximum(convert(even + odd, np.float32) * units + bias, splat(np.float32(0), HIDDEN)))
    width = head.last.shape[1]
    for first in range(0, width, _OUTPUTS_AT_ONCE):
        a, b = load(head.last, first, _OUTPUTS_AT_ONCE), splat(np.float32(0), _OUTPUTS_AT_ONCE)
        for k in range(0, HIDDEN, 2):
            at = (1 + k) * width + first
            a = multiply_add(splat(hidden[k], _OUTPUTS_AT_ONCE), load(head.last, at, _OUTPUTS_AT_ONCE), a)
            b = multiply_add(splat(hidden[k + 1], _OUTPUTS_AT_ONCE), load(head.last, at + width, _OUTPUTS_AT_ONCE), b)
        store(outputs, first, a + b)


@step
def _write_features(outputs: np.ndarray, log_sides: bool, odds: np.ndarray, features: np.ndarray) -> None:
    """Turn the outputs for a block into its features. `odds` is float64 working memory.

    suspicion = sigmoid(defect logit); like class k = suspicion * softmax(class logits)[k]
    """
    suspicion = np.float32(1) / (np.float32(1) + math.exp(min(-outputs[DEFECT], _LARGEST_LOGIT)))
    features[DEFECT] = suspicion
    store(features, QUARTERS, load(outputs, QUARTERS, _UNCHANGED))
    for side in range(SIDES, CLASSES if log_sides else 0):
        features[side] = math.exp(min(outputs[side], LARGEST_LOG_SIDE)) - np.float32(1)
    if suspicion < _CLEARLY_SOUND:
        return
    logits = outputs[CLASSES : len(features) - _MEASURES]
    highest, whole = logits[0], 0.0
    for logit in logits:
        highest = max(highest, logit)
    for k in range(len(logits)):
        odds[k] = math.exp(np.float64(logits[k] - highest))
        whole += odds[k]
    for k in range(len(logits)):
        features[CLASSES + k] = suspicion * odds[k] / whole
