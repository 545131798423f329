"""Integer convolutions, which give the same bits on any processor. A network's planes are all uint8 or all int16.

All planes of a network lie in one arena. Each is a ring of rows, and a row has a pixel of zeros at either end.
"""

from typing import Any

import numpy as np

from oksa_fastpath.kernels.compiled import kernel, small_step, step
from oksa_fastpath.kernels.vectors import convert, load, maximum, minimum, narrow_for, splat, store, truncate
from oksa_fastpath.networks.layers import LANES
from oksa_fastpath.networks.products import REGISTERS_HOLD, add_products, group_size, shift_right

TILE = 5  # pixels whose sums stay in registers together

LAYER = np.dtype(
    [(name, np.int64) for name in ("size", "stride", "source", "residual", "weights", "bias", "shift", "floor")]
)
# `lead` is how many rows a plane runs ahead of the network's output; `wrap` is one less than the rows of its ring.
PLANE = np.dtype([(name, np.int64) for name in ("start", "pitch", "wrap", "width", "channels", "stride", "lead")])


def channel_groups(channels: int) -> list[range]:
    """Return the output channels that the kernel computes together, which is how their weights must be packed."""
    return [range(first, min(first + REGISTERS_HOLD, channels)) for first in range(0, channels, REGISTERS_HOLD)]


@kernel
def run_steps(
    layers: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    scales: np.ndarray,
    planes: np.ndarray,
    arena: np.ndarray,
    inputs: np.ndarray,
    start: int,
    stop: int,
    rows_a_step: int,
    height: int,
    outputs: np.ndarray,
) -> None:
    """Move each input's output from row `start` to `stop`. Only inputs that start at row 0 may come in a batch.

    `inputs` is [images, new rows, width * channels], and `outputs` the same for the last plane.
    """
    source, last = planes[0], planes[len(layers)]
    first_input, first_output = _rows_ready(source, start, height), _rows_ready(last, start, height)
    for image in range(len(inputs)):
        for before in range(start, stop, rows_a_step):
            after = before + rows_a_step
            for row in range(_rows_ready(source, before, height), _rows_ready(source, after, height)):
                _copy(inputs[image, row - first_input], arena[_row_start(source, row) :], inputs.shape[2])
            for index in range(len(layers)):
                channels = planes[index + 1].channels
                for lane in range(0, channels, REGISTERS_HOLD):
                    task = layers, planes, weights, biases, scales, arena, index, lane, before, after, height
                    if channels - lane >= REGISTERS_HOLD:
                        _convolve_wide(*task)
                    else:
                        _convolve(*task)
            for row in range(_rows_ready(last, before, height), _rows_ready(last, after, height)):
                _copy(arena[_row_start(last, row) :], outputs[image, row - first_output], outputs.shape[2])


@small_step
def _row_start(plane: Any, row: int) -> int:
    """Return where a row's first pixel lies in the arena."""
    return plane.start + (row & plane.wrap) * plane.pitch + plane.channels


@step
def _rows_ready(plane: Any, position: int, height: int) -> int:
    """Return how many rows of a plane exist once the output has reached row `position` of `height` input rows."""
    return min(position // plane.stride + plane.lead, -(-height // plane.stride)) if position else 0


@step
def _copy(source: np.ndarray, target: np.ndarray, count: int) -> None:
    for k in range(count):
        target[k] = source[k]


def _convolution(lanes: int) -> Any:
    """Make the step that computes `lanes` channels of a layer's new rows. Padding is zeros."""

    @small_step
    def finish(sums: Any, factors: Any, arena: np.ndarray, residual: int, target: int) -> None:
        """The formulas stand at `Convolution`. A `residual` below 0 means none."""
        scale, residual_scale, shift, floor = factors
        if group_size(arena) == 4:
            level = convert(sums, np.float32) * scale
            if residual >= 0:
                level += convert(load(arena, residual, lanes), np.float32) * residual_scale
            values = truncate(minimum(maximum(level, splat(np.float32(0), lanes)), splat(np.float32(255), lanes)))
        else:
            values = shift_right(sums, shift)
            if residual >= 0:
                values += convert(load(arena, residual, lanes), np.int32)
            values = minimum(maximum(values, floor), splat(np.int32(32767), lanes))
        store(arena, target, narrow_for(values, arena))

    @step
    def convolve(
        layers: np.ndarray,
        planes: np.ndarray,
        weights: np.ndarray,
        biases: np.ndarray,
        scales: np.ndarray,
        arena: np.ndarray,
        index: int,
        lane: int,
        start: int,
        stop: int,
        height: int,
    ) -> None:
        layer, target, group = layers[index], planes[index + 1], group_size(arena)
        source, residual = planes[layer.source], planes[max(layer.residual, 0)]
        size, stride, channels, width = layer.size, layer.stride, target.channels, target.width
        pad, run, hop = (size - stride + 1) // 2, size * source.channels, stride * source.channels
        source_rows, coarser = -(-height // source.stride), int(residual.stride > target.stride)
        own, adds = layer.bias + lane, layer.residual >= 0
        bias = load(biases, own, lanes)
        factors = (
            load(scales, own, lanes),
            load(scales, len(biases) + own, lanes),
            splat(np.int32(layer.shift), lanes),
            splat(np.int32(layer.floor), lanes),
        )
        for row in range(_rows_ready(target, start, height), _rows_ready(target, stop, height)):
            top = row * stride - pad
            low, high = max(-top, 0), min(size, source_rows - top)
            out, extra = _row_start(target, row) + lane, _row_start(residual, row >> coarser) + lane
            first_tap = layer.weights + (lane * size + low * lanes) * (run // group)
            origin, pitch, wrap = source.start + (1 - pad) * source.channels, source.pitch, source.wrap
            for x in range(0, width, TILE):
                a = b = c = d = e = bias
                tap = first_tap
                for y in range(top + low, top + high):
                    at = origin + (y & wrap) * pitch + x * hop
                    end = at + run
                    while at < end:
                        taps = load(weights, tap, lanes)
                        a = add_products(a, taps, arena, at)
                        b = add_products(b, taps, arena, at + hop)
                        c = add_products(c, taps, arena, at + 2 * hop)
                        d = add_products(d, taps, arena, at + 3 * hop)
                        e = add_products(e, taps, arena, at + 4 * hop)
                        at += group
                        tap += lanes
                # Written out, since numba would loop over a tuple of vectors through memory.
                at = out + x * channels
                finish(a, factors, arena, extra + (x >> coarser) * channels if adds else -1, at)
                finish(b, factors, arena, extra + (x + 1 >> coarser) * channels if adds else -1, at + channels)
                finish(c, factors, arena, extra + (x + 2 >> coarser) * channels if adds else -1, at + 2 * channels)
                finish(d, factors, arena, extra + (x + 3 >> coarser) * channels if adds else -1, at + 3 * channels)
                finish(e, factors, arena, extra + (x + 4 >> coarser) * channels if adds else -1, at + 4 * channels)
            # The last tile may have run over the zeros that end the row.
            store(arena, out + width * channels, narrow_for(splat(np.int32(0), lanes), arena))

    return convolve


_convolve = _convolution(LANES)
_convolve_wide = _convolve if REGISTERS_HOLD == LANES else _convolution(REGISTERS_HOLD)
