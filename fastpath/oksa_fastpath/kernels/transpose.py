"""Operations that turn rows into lanes and back."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from llvmlite import ir

from oksa_fastpath.kernels.vectors import REGISTER_BYTES, Code, nothing, operation

LANES = REGISTER_BYTES  # blocks that are worked on at once, one in each byte of a vector
CHUNK = 16  # bytes that are read from each of them at a time


def _transpose_squares(code: Code, read: Callable[[int], Any], rows: range, bits: int) -> Iterator[Any]:
    """Transpose the square in each 16 bytes of the rows by itself, since the quick shuffles of x86 keep to those.

    An element has `bits` bits. Rows are read, and columns yielded, as late as can be, which keeps few registers in use.
    """
    if len(rows) == 1:
        yield read(rows[0])
        return
    half = len(rows) // 2
    upper, lower = (list(_transpose_squares(code, read, some, bits)) for some in (rows[:half], rows[half:]))
    count = 128 // (bits * half)
    squares = upper[0].type.count * bits // 128
    wide = ir.VectorType(ir.IntType(bits * half), squares * count)
    zipped = np.arange(2 * squares * count).reshape(2, squares, 2, count // 2).transpose(2, 1, 3, 0).reshape(2, -1)
    for a, b in zip(upper, lower, strict=True):
        for order in zipped:
            both = code.shuffle(code.builder.bitcast(a, wide), code.builder.bitcast(b, wide), order)
            yield code.builder.bitcast(both, a.type)


def _join(code: Code, *vectors: Any) -> Any:
    if len(vectors) == 1:
        return vectors[0]
    low, high = _join(code, *vectors[: len(vectors) // 2]), _join(code, *vectors[len(vectors) // 2 :])
    return code.shuffle(low, high, range(2 * low.type.count))


@operation(nothing)
def bytes_to_lanes(code: Code, addresses: Any, offset: Any, tile: Any, start: Any, places: Any) -> None:
    """For k in offset + range(CHUNK): tile[start + places[k] + lane] = (the byte at addresses[lane] + k) - 128.

    The bytes are made signed because x86 has no unsigned comparison.
    """
    builder, integer = code.builder, offset.type
    chunk = ir.VectorType(ir.IntType(8), CHUNK).as_pointer()

    def read(lane: int) -> Any:
        address = builder.add(code.item(0, addresses, integer(lane)), offset)
        return builder.load(builder.inttoptr(address, chunk), align=1)

    sign = ir.Constant(ir.VectorType(ir.IntType(8), LANES), [-128] * LANES)
    # A store whose address waits for a load can stall the loads after it. Places repeat every 3 bytes, so read just 4.
    *bases, fourth = (code.item(4, places, builder.add(offset, integer(k))) for k in range(4))
    advance = builder.sub(fourth, bases[0])
    columns = _transpose_squares(code, lambda lane: _join(code, *map(read, range(lane, LANES, CHUNK))), range(CHUNK), 8)
    for k, column in enumerate(columns):
        place = builder.add(builder.add(start, bases[k % 3]), builder.mul(advance, integer(k // 3)))
        builder.store(builder.xor(column, sign), code.pointer(2, tile, place, LANES), align=1)


@operation(nothing)
def transpose_floats(code: Code, source: Any, start: Any, stride: Any, target: Any, place: Any, pitch: Any) -> None:
    """For i in range(8) and k in range(4): target[place + k * pitch + i] = source[start + i * stride + k]."""
    builder = code.builder

    def at(first: Any, step: Any, count: int) -> Any:
        return builder.add(first, builder.mul(step, step.type(count)))

    rows = [builder.load(code.pointer(0, source, at(start, stride, i), 4), align=1) for i in range(8)]
    for k, column in enumerate(_transpose_squares(code, lambda i: _join(code, rows[i], rows[i + 4]), range(4), 32)):
        builder.store(column, code.pointer(3, target, at(place, pitch, k), 8), align=1)
