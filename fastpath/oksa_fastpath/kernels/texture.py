"""Measures the local binary patterns (LBP) and the gradients of the blocks in a tile."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from oksa_fastpath.kernels.compiled import aligned, step
from oksa_fastpath.kernels.prefetch import take_turn
from oksa_fastpath.kernels.tiles import Tile
from oksa_fastpath.kernels.transpose import LANES
from oksa_fastpath.kernels.vectors import (
    Code,
    convert,
    count_ones,
    load,
    maximum,
    minimum,
    nothing,
    operation,
    push_bit,
    splat,
    store,
)

GROUP = 8  # pixels side by side, whose comparisons with one neighbour are the bits of a byte
BATCH = 8  # groups that are counted at a time
TERMS = 2 * 16 * LANES  # bytes for a group: which of its pixels have each low half of a code, and each high half
SUMMABLE = 255  # the differences of grey level that are summed in 16 bits, which cannot overflow


class Patterns(NamedTuple):
    """The LBP codes that are wanted, and the working memory for counting them in a tile."""

    halves: np.ndarray  # [codes, 2]: where the two halves of each wanted code are among a group's terms
    groups: np.ndarray  # [a multiple of BATCH, 2]: a group's place in the tile, and its bits that lie in the block
    terms: np.ndarray  # uint8 [BATCH, TERMS], flat
    counts: np.ndarray  # uint16 [codes, LANES], flat


def make_patterns(tile: Tile, codes: Sequence[int]) -> Patterns:
    """Plan the counting of these LBP codes, each 0 to 255. The tile needs a halo if there are any."""
    halves = np.array([(code % 16, 16 + code // 16) for code in codes], np.int64).reshape(-1, 2) * LANES
    rows, columns = np.mgrid[: tile.block, : tile.block : GROUP].reshape(2, -1)
    groups = np.c_[rows * tile.pitch + columns * LANES, (1 << np.minimum(tile.block - columns, GROUP)) - 1]
    groups = np.pad(groups, ((0, -len(groups) % BATCH), (0, 0)))
    return Patterns(halves, groups, aligned(BATCH * TERMS, np.uint8), aligned(len(codes) * LANES, np.uint16))


@operation(nothing)
def _store_terms(code: Code, terms: Any, start: Any, inside: Any, *darker: Any) -> None:
    """Store, for each of the 16 ways in which four neighbours can compare, the pixels of a group where they do."""
    builder = code.builder

    def pairs(a: Any, b: Any, among: Any) -> list[Any]:
        halves = builder.and_(among, b), builder.and_(among, builder.not_(b))
        return [builder.and_(half, first) for half in halves for first in (a, builder.not_(a))]

    low, high = pairs(darker[0], darker[1], inside), pairs(darker[2], darker[3], inside)
    for way in range(16):
        place = code.pointer(0, terms, builder.add(start, start.type(way * LANES)), LANES)
        builder.store(builder.and_(low[way % 4], high[way // 4]), place, align=1)


@step
def measure_patterns(tile: Tile, patterns: Patterns, results: np.ndarray, start: int) -> None:
    """Write each wanted LBP code's share of the first channel's pixels into `results` [codes, LANES], from `start`.

        code = sum over k < 8 of 2^k (neighbour k >= centre), with the neighbours in reading order

    The codes themselves are never formed. A pixel is one bit in each of eight bit planes, so one AND and one count
    serve a group of pixels.
    """
    values, pitch, terms, counts = tile.values, tile.pitch, patterns.terms, patterns.counts
    for at in range(0, len(counts), LANES):
        store(counts, at, splat(np.uint16(0), LANES))
    for batch in range(0, len(patterns.groups), BATCH):
        for group in range(BATCH):
            corner = patterns.groups[batch + group, 0]
            inside = splat(np.uint8(patterns.groups[batch + group, 1]), LANES)
            take_turn(tile.ahead)
            a = b = c = d = e = f = g = h = splat(np.uint8(0), LANES)  # where each of the 8 neighbours is darker
            for x in range(GROUP):
                top = corner + x * LANES
                middle, bottom = top + pitch, top + 2 * pitch
                centre = load(values, middle + LANES, LANES)
                a = push_bit(a, centre > load(values, top, LANES))
                b = push_bit(b, centre > load(values, top + LANES, LANES))
                c = push_bit(c, centre > load(values, top + 2 * LANES, LANES))
                d = push_bit(d, centre > load(values, middle, LANES))
                e = push_bit(e, centre > load(values, middle + 2 * LANES, LANES))
                f = push_bit(f, centre > load(values, bottom, LANES))
                g = push_bit(g, centre > load(values, bottom + LANES, LANES))
                h = push_bit(h, centre > load(values, bottom + 2 * LANES, LANES))
            _store_terms(terms, group * TERMS, inside, a, b, c, d)
            _store_terms(terms, group * TERMS + TERMS // 2, splat(np.uint8(255), LANES), e, f, g, h)
        for k in range(len(patterns.halves)):
            low, high = patterns.halves[k, 0], patterns.halves[k, 1]
            take_turn(tile.ahead)
            found = splat(np.uint8(0), LANES)
            for at in range(0, BATCH * TERMS, TERMS):
                found += count_ones(load(terms, at + low, LANES) & load(terms, at + high, LANES))
            store(counts, k * LANES, load(counts, k * LANES, LANES) + convert(found, np.uint16))
    share = splat(np.float32(1 / tile.block**2), LANES)
    for at in range(0, len(counts), LANES):
        store(results, start + at, convert(load(counts, at, LANES), np.float32) * share)


@step
def measure_gradient(tile: Tile, along: bool, results: np.ndarray, start: int) -> None:
    """Write each block's gradient across or along, in grey levels of green or grey, into `results` from `start`.

    gradient = the mean of |pixel - next pixel| over the block (block - 1) pairs within the block
    """
    values, block = tile.values, tile.block
    batch = SUMMABLE // (block - 1)  # paths, each a row or a column of the block
    first = tile.channels // 2 * tile.plane + tile.halo * (tile.pitch + LANES)
    to_neighbour, to_path = (tile.pitch, LANES) if along else (LANES, tile.pitch)
    result = splat(np.float32(0), LANES)
    for top in range(0, block, batch):
        sums = splat(np.uint16(0), LANES)
        for path in range(top, min(top + batch, block)):
            at = first + path * to_path
            a = load(values, at, LANES)
            for _ in range(block - 1):
                at += to_neighbour
                b = load(values, at, LANES)
                sums += convert(convert(maximum(a, b) - minimum(a, b), np.uint8), np.uint16)
                a = b
        result += convert(sums, np.float32)
    store(results, start, result * splat(np.float32(1 / (block * (block - 1))), LANES))
