"""Integer convolutions, which give the same bits on any processor. A network's planes are all uint8 or all int16.

All planes of a network lie in one arena. Each is a ring of rows, and a row has a pixel of zeros at either end. The
network goes down its input in steps. A step's position is the input row at which its output begins, so the first few,
which only fill the rings, lie below 0.
"""

from typing import Any, NamedTuple

import numpy as np

from oksa_fastpath.kernels.compiled import kernel, small_step, step
from oksa_fastpath.kernels.vectors import convert, load, maximum, minimum, narrow_for, splat, store, truncate
from oksa_fastpath.networks.layers import LANES, STEP_ROWS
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


class Program(NamedTuple):
    """A network as the kernels read it."""

    layers: np.ndarray  # of LAYER
    weights: np.ndarray  # int32: groups of weights, in the order that they are read
    biases: np.ndarray
    scales: np.ndarray
    planes: np.ndarray  # of PLANE, for one width of input
    arena: np.ndarray


@kernel
def run_images(fields: tuple[np.ndarray, ...], inputs: np.ndarray, outputs: np.ndarray) -> None:
    """Run the `Program` with these fields on `inputs` [images, rows, width * channels]. `outputs` is of that form."""
    program, height = Program(*fields), inputs.shape[1]
    source, last, arena = program.planes[0], program.planes[len(program.layers)], program.arena
    for image in range(len(inputs)):
        for position in range(first_position(source), height, STEP_ROWS):
            for row in range(*new_rows(source, position, height)):
                _copy(inputs[image, row], arena[row_start(source, row) :], inputs.shape[2])
            run_layers(program, position, height, 0, source.width)
            for row in range(*new_rows(last, position, height)):
                _copy(arena[row_start(last, row) :], outputs[image, row], outputs.shape[2])


@step
def run_layers(program: Program, position: int, height: int, left: int, right: int) -> None:
    """Compute one step's new rows of each plane, over the input's columns from `left` to `right`. The rest is zeros."""
    for index in range(len(program.layers)):
        channels, (first, end) = (
            program.planes[index + 1].channels,
            new_rows(program.planes[index + 1], position, height),
        )
        for lane in range(0, channels if first < end else 0, REGISTERS_HOLD):
            if channels - lane >= REGISTERS_HOLD:
                _convolve_wide(program, index, lane, position, height, left, right)
            else:
                _convolve(program, index, lane, position, height, left, right)


@small_step
def first_position(source: Any) -> int:
    """Return the position of the first step, for the plane of the input."""
    return -source.lead // STEP_ROWS * STEP_ROWS


@small_step
def new_rows(plane: Any, position: int, height: int) -> tuple[int, int]:
    """Return the first row that a step adds to a plane and the one after its last, for an input of `height` rows."""
    first, rows = position // plane.stride + plane.lead, -(-height // plane.stride)
    return min(max(first, 0), rows), min(max(first + STEP_ROWS // plane.stride, 0), rows)


@small_step
def row_start(plane: Any, row: int) -> int:
    """Return where a row's first pixel lies in the arena."""
    return plane.start + (row & plane.wrap) * plane.pitch + plane.channels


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

    @small_step
    def convolve(program: Program, index: int, lane: int, position: int, height: int, left: int, right: int) -> None:
        layers, weights, biases, scales, planes, arena = program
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
        left, right = left // target.stride, -(-right // target.stride)
        zeros = narrow_for(splat(np.int32(0), lanes), arena)
        for row in range(*new_rows(target, position, height)):
            top = row * stride - pad
            low, high = max(-top, 0), min(size, source_rows - top)
            out, extra = row_start(target, row) + lane, row_start(residual, row >> coarser) + lane
            first_tap = layer.weights + (lane * size + low * lanes) * (run // group)
            origin, pitch, wrap = source.start + (1 - pad) * source.channels, source.pitch, source.wrap
            for x in range(left, right, TILE):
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
            for x in range(left):
                store(arena, out + x * channels, zeros)
            for x in range(right, width + 1):  # The last tile may have run over the zeros that end the row.
                store(arena, out + x * channels, zeros)

    return convolve


_convolve = _convolution(LANES)
_convolve_wide = _convolve if REGISTERS_HOLD == LANES else _convolution(REGISTERS_HOLD)
