"""Convolutions in 16-bit whole numbers: twice as many products an instruction as floats, and the same on any processor.

All planes of a network lie in one arena. Each is a ring of rows, and a row has a pixel of zeros at either end.
"""

from typing import Any

import numpy as np
from llvmlite import ir

from oksa_fastpath.kernels.compiled import kernel, step
from oksa_fastpath.kernels.vectors import INT32, Code, Vector, convert, load, maximum, minimum, operation, splat, store
from oksa_fastpath.networks.layers import LANES

TILE = 5  # pixels whose sums stay in registers together
PAIRS = 2 * LANES

LAYER = np.dtype(
    [(name, np.int64) for name in ("size", "stride", "source", "residual", "weights", "bias", "shift", "floor")]
)
# `lead` is how many rows a plane runs ahead of the network's output; `wrap` is one less than the rows of its ring.
PLANE = np.dtype([(name, np.int64) for name in ("start", "pitch", "wrap", "width", "channels", "stride", "lead")])


@operation(lambda sums, *_: sums)
def add_pair_products(code: Code, sums: Any, weights: Any, array: Any, index: Any) -> Any:
    """sums[k] + weights[2k] * array[index] + weights[2k + 1] * array[index + 1]"""
    builder, lanes = code.builder, sums.type.count
    address = builder.bitcast(code.pointer(2, array, index, 2), ir.VectorType(INT32, 1).as_pointer())
    pair = builder.load(address, align=1)
    values = builder.bitcast(code.shuffle(pair, pair, [0] * lanes), weights.type)
    wide = ir.VectorType(INT32, 2 * lanes)
    products = builder.mul(builder.sext(weights, wide), builder.sext(values, wide))
    even, odd = (code.shuffle(products, products, range(first, 2 * lanes, 2)) for first in (0, 1))
    return builder.add(sums, builder.add(even, odd))


@operation(lambda vector, _: vector)
def shift_right(code: Code, vector: Any, counts: Any) -> Any:
    return code.builder.ashr(vector, counts)


@operation(lambda vector, dtype: Vector(dtype.instance_type, vector.lanes))
def narrow(code: Code, vector: Any, _: Any) -> Any:
    """narrow(vector, np.int16): the low bits of each lane."""
    return code.builder.trunc(vector, code.context.get_value_type(code.result))


@step
def _row_start(plane: Any, row: int) -> int:
    """Return where a row's first pixel lies in the arena."""
    return plane.start + (row & plane.wrap) * plane.pitch + plane.channels


@step
def _rows_ready(plane: Any, position: int, height: int) -> int:
    """Return how many rows of a plane exist once the output has reached row `position` of `height` input rows."""
    return min(position // plane.stride + plane.lead, -(-height // plane.stride)) if position else 0


@step
def _finish(sums: Any, shift: Any, floor: Any, arena: np.ndarray, residual: int, target: int) -> None:
    values = shift_right(sums, shift)
    if residual >= 0:
        values += convert(load(arena, residual, LANES), np.int32)
    values = minimum(maximum(values, splat(np.int32(-32768), LANES)), splat(np.int32(32767), LANES))
    store(arena, target, maximum(narrow(values, np.int16), floor))


@step
def _run_layers(
    layers: np.ndarray,
    planes: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    arena: np.ndarray,
    start: int,
    stop: int,
    height: int,
) -> None:
    """Compute the rows of each plane that the output needs for input rows `start` to `stop`. Padding is zeros."""
    for index in range(len(layers)):
        layer, target = layers[index], planes[index + 1]
        source, residual = planes[layer.source], planes[max(layer.residual, 0)]
        size, stride, channels = layer.size, layer.stride, target.channels
        pad, run, hop = (size - stride + 1) // 2, size * source.channels, stride * source.channels
        source_rows, coarser = -(-height // source.stride), int(residual.stride > target.stride)
        shift, floor = splat(np.int32(layer.shift), LANES), splat(np.int16(layer.floor), LANES)
        first, last = _rows_ready(target, start, height), _rows_ready(target, stop, height)
        for lane in range(0, channels, LANES):
            bias = load(biases, layer.bias + lane, LANES)
            for row in range(first, last):
                top = row * stride - pad
                low, high = max(-top, 0), min(size, source_rows - top)
                out, extra = _row_start(target, row) + lane, _row_start(residual, row >> coarser) + lane
                for x in range(0, target.width, TILE):
                    a = b = c = d = e = bias
                    tap = layer.weights + lane * size * run + low * run * LANES
                    for y in range(low, high):
                        at = _row_start(source, top + y) - pad * source.channels + x * hop
                        end = at + run
                        while at < end:
                            taps = load(weights, tap, PAIRS)
                            a = add_pair_products(a, taps, arena, at)
                            b = add_pair_products(b, taps, arena, at + hop)
                            c = add_pair_products(c, taps, arena, at + 2 * hop)
                            d = add_pair_products(d, taps, arena, at + 3 * hop)
                            e = add_pair_products(e, taps, arena, at + 4 * hop)
                            at += 2
                            tap += PAIRS
                    for column, sums in (x, a), (x + 1, b), (x + 2, c), (x + 3, d), (x + 4, e):
                        added = extra + (column >> coarser) * channels if layer.residual >= 0 else -1
                        _finish(sums, shift, floor, arena, added, out + column * channels)
                # The last tile may have run over the zeros that end the row.
                store(arena, out + target.width * channels, splat(np.int16(0), LANES))


@kernel
def run_step(
    layers: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    planes: np.ndarray,
    arena: np.ndarray,
    inputs: np.ndarray,
    start: int,
    stop: int,
    height: int,
    outputs: np.ndarray,
) -> None:
    """Move each input's output from row `start` to `stop`. More than one input must be run in a single step.

    `inputs` is int16 [images, new rows, width * channels], and `outputs` the same for the last plane.
    """
    source, last = planes[0], planes[len(layers)]
    first_input, first_output = _rows_ready(source, start, height), _rows_ready(last, start, height)
    for image in range(len(inputs)):
        for row in range(inputs.shape[1]):
            _copy(inputs[image, row], arena[_row_start(source, first_input + row) :], inputs.shape[2])
        _run_layers(layers, planes, weights, biases, arena, start, stop, height)
        for row in range(outputs.shape[1]):
            _copy(arena[_row_start(last, first_output + row) :], outputs[image, row], outputs.shape[2])


@step
def _copy(source: np.ndarray, target: np.ndarray, count: int) -> None:
    for k in range(count):
        target[k] = source[k]
