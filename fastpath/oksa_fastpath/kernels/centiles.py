"""Finds the exact centiles of the blocks in a tile, by sorting them all at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oksa_fastpath.kernels.compiled import aligned, step
from oksa_fastpath.kernels.prefetch import take_turn
from oksa_fastpath.kernels.sorting import RUN, merge_runs, sort_run
from oksa_fastpath.kernels.tiles import Tile
from oksa_fastpath.kernels.transpose import LANES
from oksa_fastpath.kernels.vectors import convert, load, mask_bits, maximum, minimum, splat, store

STRIDE = 8  # candidates for a centile that are tried between two branches
GUARD = 2 * STRIDE  # rows of the lowest value before a list, and of the highest after it
PIXELS_A_CENTILE = 48  # picking a centile from two lists takes as long as merging so many pixels


class Centiles(NamedTuple):
    """The centiles that are wanted, and the working memory for sorting a tile's pixels in one list or two."""

    channels: np.ndarray  # [centiles]: the channel of each
    ranks: np.ndarray  # [centiles]: its index in the sorted block
    places: np.ndarray  # [lists, length]: the pixels of each list, in a plane of the tile
    rows: np.ndarray  # int8 [lists, GUARD + a power of two + GUARD, LANES], flat


def make_centiles(tile: Tile, centiles: Sequence[tuple[int, float]]) -> Centiles:
    """Plan the centiles, each given as (channel, share from 0 to 1).

    When few are wanted, the even and the odd rows of a block are sorted apart, which spares the last merge.
    """
    area = tile.block**2
    channels = np.array([channel for channel, _ in centiles], np.int64)
    ranks = np.array([min(int(share * area), area - 1) for _, share in centiles], np.int64)
    lists = 2 if np.bincount(channels, minlength=1).max() * PIXELS_A_CENTILE < area else 1
    length = -(-area // (lists * RUN)) * RUN
    inside = np.arange(tile.block) + tile.halo
    pixels = (np.r_[inside[::2], inside[1::2]][:, None] * tile.pitch + inside * LANES).ravel()
    places = np.full((lists, length), tile.plane - LANES)  # A plane's last vector pads the lists.
    for target, some in zip(places, np.array_split(pixels, lists), strict=True):
        target[: len(some)] = some
    rows = aligned(lists * (2 * GUARD + (1 << (length - 1).bit_length())) * LANES, np.int8)
    rows[:] = 127
    rows.reshape(lists, -1, LANES)[:, :GUARD] = -128
    return Centiles(channels, ranks, places, rows)


@step
def _sort(rows: np.ndarray, start: int, values: np.ndarray, plane: int, places: np.ndarray, ahead: np.ndarray) -> None:
    """Sort the vectors values[plane + places[k]] into the rows from `start`, each lane by itself."""
    length = len(places)
    for first in range(0, length, RUN):
        sort_run(rows, start + first * LANES, values, plane, places, first)
        take_turn(ahead)
    merge_runs(rows, start, length, ahead)


@step
def _select(rows: np.ndarray, a: int, b: int, rank: int, results: np.ndarray, place: int) -> None:
    """Store the grey level that has `rank` in the two sorted lists that start at `a` and `b`, taken together.

        value = the least max(a[i], b[rank - 1 - i]) over i

    The lists are alike, so the best i is near the middle. It walks from there to each side until they cross.
    """
    best = splat(np.int8(127), LANES)
    a, b = a + rank // 2 * LANES, b + (rank - 1 - rank // 2) * LANES
    for rising, falling in ((a, b), (b + LANES, a - LANES)):
        while True:
            for _ in range(STRIDE):
                up, down = load(rows, rising, LANES), load(rows, falling, LANES)
                best = minimum(best, maximum(up, down))
                rising, falling = rising + LANES, falling - LANES
            if not mask_bits(down > up):
                break
    store(results, place, convert(best, np.float32) + splat(np.float32(128), LANES))


@step
def measure_centiles(tile: Tile, centiles: Centiles, results: np.ndarray) -> None:
    """Write the centiles as grey levels, 0 to 255, into float32 `results` [centiles, LANES].

    results[k, lane] = sorted(the lane's block in channels[k])[ranks[k]]
    """
    rows, lists = centiles.rows, len(centiles.places)
    first = GUARD * LANES  # where the first list starts in `rows`
    apart = len(rows) // lists  # from one list to the next
    for channel in range(tile.channels):
        ordered = False
        for k in range(len(centiles.ranks)):
            if centiles.channels[k] != channel:
                continue
            if not ordered:
                ordered = True
                for which in range(lists):
                    start, places = first + which * apart, centiles.places[which]
                    _sort(rows, start, tile.values, channel * tile.plane, places, tile.ahead)
            if lists == 2:
                _select(rows, first, first + apart, centiles.ranks[k], results, k * LANES)
            else:
                value = load(rows, first + centiles.ranks[k] * LANES, LANES)
                store(results, k * LANES, convert(value, np.float32) + splat(np.float32(128), LANES))
