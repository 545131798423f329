"""Brings the next tile's pixels into the cache a little at a time, while the processor works on this tile."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from oksa_fastpath.kernels.compiled import CACHE_LINE, small_step
from oksa_fastpath.kernels.vectors import INT32, Code, load, nothing, operation, splat, store

INT64 = ir.IntType(64)
# A queue is an int64 array: three fields, and then the addresses of cache lines. _NEXT and _END are indices into it.
# Kernels call `take_turn` now and then, and each turn fetches _PACE cache lines.
_NEXT, _END, _PACE, _ADDRESSES = range(4)
_AT_ONCE = 16  # addresses that are written together, even past the end
_OFFSETS = np.arange(_AT_ONCE) * CACHE_LINE
_FASTEST_PACE = 4  # cache lines in one turn


def make_queue(cache_lines: int) -> np.ndarray:
    """Return an empty queue with room for that many addresses."""
    queue = np.zeros(_ADDRESSES + cache_lines + _AT_ONCE, np.int64)
    queue[:_ADDRESSES] = _ADDRESSES + cache_lines, _ADDRESSES, 1
    return queue


class Fetcher:
    """Emits the code that works a queue off, for operations that have loops of their own.

    `queue` is the operation's argument number `argument`. The queue's position stays in a register until `close`.
    """

    def __init__(self, code: Code, argument: int, queue: Any) -> None:
        self._code, self._queue = code, (argument, queue)
        self._place = cgutils.alloca_once_value(code.builder, code.item(argument, queue, INT64(_NEXT)))
        self._end, self._pace = (code.item(argument, queue, INT64(field)) for field in (_END, _PACE))

    def take_turn(self) -> None:
        """Emit one turn, which fetches the next few cache lines if any are left."""
        builder = self._code.builder
        place = builder.load(self._place)
        builder.store(builder.add(place, self._pace), self._place)
        with builder.if_then(builder.icmp_signed("<", place, self._end)):
            self._fetch(place, 0)

    def _fetch(self, place: Any, fetched: int) -> None:
        """Emit the rest of a turn as branches, since LLVM would unroll a loop at length."""
        builder = self._code.builder
        _emit_prefetch(builder, self._code.item(*self._queue, builder.add(place, INT64(fetched))))
        if fetched + 1 < _FASTEST_PACE:
            with builder.if_then(builder.icmp_signed(">", self._pace, INT64(fetched + 1))):
                self._fetch(place, fetched + 1)

    def close(self) -> None:
        """Emit the store that writes the position back to the queue."""
        place = self._code.splat(self._code.builder.load(self._place), 1)
        self._code.builder.store(place, self._code.pointer(*self._queue, INT64(_NEXT), 1))


def _emit_prefetch(builder: Any, address: Any) -> None:
    pointer = builder.inttoptr(address, cgutils.voidptr_t)
    signature = ir.FunctionType(ir.VoidType(), [pointer.type, INT32, INT32, INT32])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    builder.call(function, [pointer, INT32(0), INT32(2), INT32(1)])  # to read, into the second cache, as data


@operation(nothing)
def prefetch(code: Code, address: Any) -> None:
    """Start loading the cache line at an address. The processor ignores an address that is not valid."""
    _emit_prefetch(code.builder, address)


@operation(nothing)
def take_turn(code: Code, queue: Any) -> None:
    """Fetch the next few cache lines of a queue."""
    fetcher = Fetcher(code, 0, queue)
    fetcher.take_turn()
    fetcher.close()


@small_step
def prefetch_between(start: int, end: int, step: int) -> None:
    """Prefetch every `step`th byte from one address to another, and at most one in each cache line."""
    while start < end:
        prefetch(start)
        start += max(step, CACHE_LINE)
    prefetch(end)


@small_step
def prefetch_pixels(pixels: np.ndarray, y: int, left: int, right: int, step: int) -> None:
    """Prefetch every `step`th pixel from `left` to `right` in row `y` of a uint8 image, if the image has that row."""
    rows, width, channels = pixels.shape
    if 0 <= y < rows:
        row = np.int64(pixels.ctypes.data) + y * width * channels
        prefetch_between(row + left * channels, row + right * channels, step * channels)


@small_step
def restart(queue: np.ndarray) -> None:
    """Empty the queue, and set its pace so that the last tile's addresses would have lasted through all of its turns.

    If they were fetched in bursts, the processor would have to wait for them.
    """
    turns = max((queue[_NEXT] - _ADDRESSES) // queue[_PACE], 1)
    pace = ((queue[_END] - _ADDRESSES) * 9 // 10 + turns - 1) // turns
    queue[_NEXT], queue[_END], queue[_PACE] = _ADDRESSES, _ADDRESSES, min(max(pace, 1), _FASTEST_PACE)


@small_step
def add_rectangle(queue: np.ndarray, address: int, width: int, rows: int, stride: int) -> None:
    """Queue `rows` rows of `width` bytes that lie `stride` bytes apart, as far as the queue has room."""
    end, offsets = queue[_END], load(_OFFSETS, 0, _AT_ONCE)
    for _ in range(rows):
        start = address & -CACHE_LINE
        cache_lines = (address + width - start + CACHE_LINE - 1) // CACHE_LINE
        if end + cache_lines + _AT_ONCE <= len(queue):
            for first in range(0, cache_lines, _AT_ONCE):
                store(queue, end + first, splat(start + first * CACHE_LINE, _AT_ONCE) + offsets)
            end, address = end + cache_lines, address + stride
    queue[_END] = end
