"""Brings the next blocks into the cache a little at a time, while the processor sorts these."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from oksa_fastpath.kernels.compiled import CACHE_LINE, small_step
from oksa_fastpath.kernels.vectors import INT32, Code, nothing, operation

INT64 = ir.IntType(64)
# A queue is an int64 array: these fields, and then the addresses of cache lines.
_NEXT, _END, _LINES = range(3)


def make_queue(lines: int) -> np.ndarray:
    return np.zeros(_LINES + lines, np.int64)


class Fetcher:
    """For operations that work a queue off inside their own loops. It keeps its place in a register until `close`."""

    def __init__(self, code: Code, argument: int, queue: Any) -> None:
        self._code, self._queue = code, (argument, queue)
        self._place = cgutils.alloca_once_value(code.builder, code.item(argument, queue, INT64(_NEXT)))
        self._end = code.item(argument, queue, INT64(_END))

    def fetch(self, lines: int) -> None:
        builder = self._code.builder
        for _ in range(lines):
            place = builder.load(self._place)
            _emit_prefetch(builder, self._code.item(*self._queue, place))
            after = builder.add(place, INT64(1))
            builder.store(builder.select(builder.icmp_signed("<", after, self._end), after, place), self._place)

    def close(self) -> None:
        place = self._code.splat(self._code.builder.load(self._place), 1)
        self._code.builder.store(place, self._code.pointer(*self._queue, INT64(_NEXT), 1))


def _emit_prefetch(builder: Any, address: Any) -> None:
    pointer = builder.inttoptr(address, cgutils.voidptr_t)
    signature = ir.FunctionType(ir.VoidType(), [pointer.type, INT32, INT32, INT32])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    builder.call(function, [pointer, INT32(0), INT32(2), INT32(1)])  # to read, into the second cache, as data


@operation(nothing)
def prefetch(code: Code, address: Any) -> None:
    """Any address will do: a wrong one is ignored."""
    _emit_prefetch(code.builder, address)


@operation(nothing)
def fetch_lines(code: Code, queue: Any, _: Any) -> None:
    """fetch_lines(queue, count), a constant."""
    fetcher = Fetcher(code, 0, queue)
    fetcher.fetch(code.kinds[1].literal_value)
    fetcher.close()


@small_step
def clear(queue: np.ndarray) -> None:
    queue[_NEXT] = queue[_END] = _LINES


@small_step
def add_rectangle(queue: np.ndarray, address: int, width: int, rows: int, stride: int) -> None:
    """As much of it as there is room for."""
    end, lines = queue[_END], width // CACHE_LINE + 2
    for _ in range(rows):
        if end + lines <= len(queue):
            for line in range(lines):
                queue[np.uint64(end + line)] = address + line * CACHE_LINE
            end, address = end + lines, address + stride
    queue[_END] = end
