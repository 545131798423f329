"""Brings the next blocks into the cache a little at a time, while the processor sorts these."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from oksa_fastpath.kernels.compiled import CACHE_LINE, small_step
from oksa_fastpath.kernels.vectors import INT32, Code, load, nothing, operation, splat, store

INT64 = ir.IntType(64)
# A queue is an int64 array: these fields, and then the addresses of cache lines. _PACE lines are fetched at each turn.
_NEXT, _END, _PACE, _LINES = range(4)
_AT_ONCE = 16  # addresses that are written together, even past the end
_OFFSETS = np.arange(_AT_ONCE) * CACHE_LINE
_FASTEST_PACE = 4


def make_queue(lines: int) -> np.ndarray:
    queue = np.zeros(_LINES + lines + _AT_ONCE, np.int64)
    queue[:_LINES] = _LINES + lines, _LINES, 1
    return queue


class Fetcher:
    """For operations that work a queue off inside their own loops. It keeps its place in a register until `close`."""

    def __init__(self, code: Code, argument: int, queue: Any) -> None:
        self._code, self._queue = code, (argument, queue)
        self._place = cgutils.alloca_once_value(code.builder, code.item(argument, queue, INT64(_NEXT)))
        self._end, self._pace = (code.item(argument, queue, INT64(field)) for field in (_END, _PACE))

    def take_turn(self) -> None:
        builder = self._code.builder
        place = builder.load(self._place)
        builder.store(builder.add(place, self._pace), self._place)
        with builder.if_then(builder.icmp_signed("<", place, self._end)):
            self._fetch(place, 0)

    def _fetch(self, place: Any, line: int) -> None:
        """Branches and not a loop, which LLVM would unroll at length."""
        builder = self._code.builder
        _emit_prefetch(builder, self._code.item(*self._queue, builder.add(place, INT64(line))))
        if line + 1 < _FASTEST_PACE:
            with builder.if_then(builder.icmp_signed(">", self._pace, INT64(line + 1))):
                self._fetch(place, line + 1)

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
def take_turn(code: Code, queue: Any) -> None:
    fetcher = Fetcher(code, 0, queue)
    fetcher.take_turn()
    fetcher.close()


@small_step
def prefetch_between(start: int, end: int, step: int) -> None:
    while start < end:
        prefetch(start)
        start += max(step, CACHE_LINE)
    prefetch(end)


@small_step
def prefetch_pixels(pixels: np.ndarray, y: int, left: int, right: int, step: int) -> None:
    """Of a row of an image, if it has that row."""
    rows, width, channels = pixels.shape
    if 0 <= y < rows:
        line = np.int64(pixels.ctypes.data) + y * width * channels
        prefetch_between(line + left * channels, line + right * channels, step * channels)


@small_step
def restart(queue: np.ndarray) -> None:
    """Empties it, and sets the pace at which the last lines would have been spread over all the turns that they had.

    In bursts, the processor would wait for them.
    """
    turns = max((queue[_NEXT] - _LINES) // queue[_PACE], 1)
    pace = ((queue[_END] - _LINES) * 9 // 10 + turns - 1) // turns
    queue[_NEXT], queue[_END], queue[_PACE] = _LINES, _LINES, min(max(pace, 1), _FASTEST_PACE)


@small_step
def add_rectangle(queue: np.ndarray, address: int, width: int, rows: int, stride: int) -> None:
    """As much of it as there is room for."""
    end, offsets = queue[_END], load(_OFFSETS, 0, _AT_ONCE)
    for _ in range(rows):
        start = address & -CACHE_LINE
        lines = (address + width - start + CACHE_LINE - 1) // CACHE_LINE
        if end + lines + _AT_ONCE <= len(queue):
            for line in range(0, lines, _AT_ONCE):
                store(queue, end + line, splat(start + line * CACHE_LINE, _AT_ONCE) + offsets)
            end, address = end + lines, address + stride
    queue[_END] = end
