"""Sorting networks (Batcher 1968) on vectors of signed bytes. Each lane is sorted by itself, without a branch."""

from collections.abc import Callable, Sequence
from typing import Any

from oksa_fastpath.kernels.transpose import LANES
from oksa_fastpath.kernels.vectors import Code, nothing, operation

Network = list[tuple[int, int]]  # pairs of rows; the smaller value goes to the first

RUN = 32  # rows that `sort_run` sorts
MERGED = 16  # rows that `merge_rows` merges


def odd_even_merge(rows: Sequence[int]) -> Network:
    """Sorts rows whose two halves are sorted."""
    if len(rows) == 2:
        return [(rows[0], rows[1])]
    return odd_even_merge(rows[::2]) + odd_even_merge(rows[1::2]) + list(zip(rows[1:-1:2], rows[2::2], strict=True))


def odd_even_sort(rows: Sequence[int]) -> Network:
    half = len(rows) // 2
    return odd_even_sort(rows[:half]) + odd_even_sort(rows[half:]) + odd_even_merge(rows) if half else []


def bitonic_sort(rows: Sequence[int]) -> Network:
    """Sorts rows that rise and then fall, or a rotation of such."""
    if len(rows) == 1:
        return []
    return bitonic_sort(rows[::2]) + bitonic_sort(rows[1::2]) + list(zip(rows[::2], rows[1::2], strict=True))


def _run(code: Code, network: Network, source: Callable[[int], Any], target: Callable[[int], Any]) -> None:
    """A row is loaded for its first comparison and stored after its last, which keeps few registers in use."""
    last_use = {row: step for step, pair in enumerate(network) for row in pair}
    values: dict[int, Any] = {}
    for step, pair in enumerate(network):
        a, b = (values.get(row) or code.builder.load(source(row), align=1) for row in pair)
        for row, name in zip(pair, ("smin", "smax"), strict=True):
            values[row] = code.call(name, a, b)
            if last_use[row] == step:
                code.builder.store(values[row], target(row), align=1)


def _row(code: Code, rows: Any, start: Any, stride: Any, row: int) -> Any:
    return code.pointer(0, rows, code.builder.add(start, code.builder.mul(stride, stride.type(row))), LANES)


@operation(nothing)
def sort_run(code: Code, rows: Any, start: Any, tile: Any, plane: Any, places: Any, first: Any) -> None:
    """Sorts the RUN vectors at tile[plane + places[first + k]] into the rows from `start`."""

    def source(row: int) -> Any:
        place = code.item(4, places, code.builder.add(first, first.type(row)))
        return code.pointer(2, tile, code.builder.add(plane, place), LANES)

    _run(code, odd_even_sort(range(RUN)), source, lambda row: _row(code, rows, start, start.type(LANES), row))


@operation(nothing)
def merge_rows(code: Code, rows: Any, low: Any, high: Any, stride: Any) -> None:
    """Merges MERGED / 2 sorted rows from `low` with as many from `high`."""
    half = MERGED // 2

    def place(row: int) -> Any:
        return _row(code, rows, low if row < half else high, stride, row % half)

    _run(code, odd_even_merge(range(MERGED)), place, place)


@operation(nothing)
def settle_rows(code: Code, rows: Any, start: Any, stride: Any, _: Any) -> None:
    """settle_rows(rows, start, stride, count): sorts a constant number of rows that are in bitonic order."""

    def place(row: int) -> Any:
        return _row(code, rows, start, stride, row)

    _run(code, bitonic_sort(range(code.kinds[3].literal_value)), place, place)
