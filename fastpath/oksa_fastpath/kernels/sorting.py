"""Sorting networks (Batcher 1968) on vectors of signed bytes. Each lane is sorted by itself, without a branch.

A row is one vector of LANES bytes.
"""

from collections.abc import Callable, Sequence
from typing import Any

from numba.core import cgutils

from oksa_fastpath.kernels.prefetch import Fetcher
from oksa_fastpath.kernels.transpose import LANES
from oksa_fastpath.kernels.vectors import Code, nothing, operation

SortingNetwork = list[tuple[int, int]]  # pairs of rows; the smaller value goes to the first

RUN = 16  # rows that `sort_run` sorts
# For each size of merge, the rows that each of its passes holds in registers.
PASSES = {
    32: (32,),
    64: (8, 8),
    128: (16, 8),
    256: (16, 16),
    512: (32, 16),
    1024: (16, 8, 8),
    2048: (16, 8, 16),
    4096: (16, 16, 16),
}
_LONG_STEP = 16  # rows; shorter steps have no time to spare for prefetching


def odd_even_merge(rows: Sequence[int]) -> SortingNetwork:
    """Return the network that sorts rows whose two halves are sorted already. Their number is a power of two."""
    if len(rows) == 2:
        return [(rows[0], rows[1])]
    return odd_even_merge(rows[::2]) + odd_even_merge(rows[1::2]) + list(zip(rows[1:-1:2], rows[2::2], strict=True))


def odd_even_sort(rows: Sequence[int]) -> SortingNetwork:
    """Return the network that sorts any rows. Their number is a power of two."""
    half = len(rows) // 2
    return odd_even_sort(rows[:half]) + odd_even_sort(rows[half:]) + odd_even_merge(rows) if half else []


def bitonic_sort(rows: Sequence[int]) -> SortingNetwork:
    """Return the network that sorts rows which rise and then fall, or a rotation of such rows."""
    if len(rows) == 1:
        return []
    return bitonic_sort(rows[::2]) + bitonic_sort(rows[1::2]) + list(zip(rows[::2], rows[1::2], strict=True))


def _run(code: Code, network: SortingNetwork, source: Callable[[int], Any], target: Callable[[int], Any]) -> None:
    """Emit a network. A row is loaded for its first comparison and stored after its last, which spares registers."""
    last_use = {row: step for step, pair in enumerate(network) for row in pair}
    values: dict[int, Any] = {}
    for step, pair in enumerate(network):
        a, b = (values.get(row) or code.builder.load(source(row), align=1) for row in pair)
        for row, name in zip(pair, ("smin", "smax"), strict=True):
            values[row] = code.call(name, a, b)
            if last_use[row] == step:
                code.builder.store(values[row], target(row), align=1)


def _rows(code: Code, rows: Any, start: Any, stride: int) -> Callable[[int], Any]:
    """Return a function from a row's number to its pointer. Constant offsets from one pointer need no registers."""
    first = code.pointer(0, rows, start, LANES)
    return lambda row: code.builder.gep(first, [start.type(row * stride)])


@operation(nothing)
def sort_run(code: Code, rows: Any, start: Any, tile: Any, plane: Any, places: Any, first: Any) -> None:
    """Sort the RUN vectors tile[plane + places[first + k]] into the rows from `start`."""

    def source(row: int) -> Any:
        place = code.item(4, places, code.builder.add(first, first.type(row)))
        return code.pointer(2, tile, code.builder.add(plane, place), LANES)

    _run(code, odd_even_sort(range(RUN)), source, _rows(code, rows, start, 1))


def _each_row(code: Code, start: Any, length: Any, size: int, count: int, emit: Callable[[Any, Any], None]) -> None:
    """Emit a loop over the first `count` rows of each chunk of `size` rows that starts below `length`."""
    builder, integer = code.builder, start.type
    end = builder.add(start, builder.mul(length, integer(LANES)))
    with (
        cgutils.for_range_slice(builder, start, end, integer(size * LANES)) as (chunk, _),
        cgutils.for_range_slice(builder, integer(0), integer(count * LANES), integer(LANES)) as (offset, _),
    ):
        emit(chunk, offset)


def _merge(code: Code, rows: Any, start: Any, length: Any, size: int, count: int, fetcher: Fetcher) -> None:
    """Emit a merge's first pass. Afterwards each of a chunk's `count` spans has its own values, in bitonic order."""
    builder, span = code.builder, size // count

    def emit(chunk: Any, offset: Any) -> None:
        if count >= _LONG_STEP:
            fetcher.take_turn()
        rising = _rows(code, rows, builder.add(chunk, offset), span)
        falling = _rows(code, rows, builder.add(builder.sub(chunk, offset), chunk.type((span - 1) * LANES)), span)
        places = [(rising if row < count // 2 else falling)(row) for row in range(count)]
        _run(code, odd_even_merge(range(count)), places.__getitem__, places.__getitem__)

    _each_row(code, start, builder.sub(length, length.type(size // 2)), size, span, emit)


def _settle(code: Code, rows: Any, start: Any, length: Any, span: int, count: int, fetcher: Fetcher) -> None:
    """Emit a later pass, which splits each span in bitonic order into `count` such spans."""

    def emit(chunk: Any, offset: Any) -> None:
        if count >= _LONG_STEP:
            fetcher.take_turn()
        place = _rows(code, rows, code.builder.add(chunk, offset), span // count)
        _run(code, bitonic_sort(range(count)), place, place)

    _each_row(code, start, length, span, span // count, emit)


@operation(nothing)
def merge_runs(code: Code, rows: Any, start: Any, length: Any, ahead: Any) -> None:
    """Merge the sorted runs in the `length` rows from `start` into one sorted list, in passes that fit the registers.

    The highest value must pad the list to a power of two, and the passes skip what is only padding. Meanwhile the queue
    `ahead` is prefetched.
    """
    fetcher = Fetcher(code, 3, ahead)
    for size, counts in PASSES.items():
        with code.builder.if_then(code.builder.icmp_signed(">", length, length.type(size // 2))):
            _merge(code, rows, start, length, size, counts[0], fetcher)
            span = size // counts[0]
            for count in counts[1:]:
                _settle(code, rows, start, length, span, count, fetcher)
                span //= count
    fetcher.close()
