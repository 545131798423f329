"""LBP bins and gradients of the blocks in a tile."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oksa_fastpath.kernels.compiled import aligned, step
from oksa_fastpath.kernels.tiles import Tile
from oksa_fastpath.kernels.transpose import LANES
from oksa_fastpath.kernels.vectors import convert, load, maximum, minimum, push_bit, repeat, splat, store

BINS = 8  # counted in one pass over the codes
BIN_LANES = BINS * LANES
BYTE_COUNT = 255  # pixels that a byte can count, and whose differences 16 bits can sum


class Patterns(NamedTuple):
    wanted: np.ndarray  # uint8 [a multiple of BINS, LANES], flat: each code, inverted
    codes: np.ndarray  # uint8 [BYTE_COUNT, LANES], flat: room for the codes of some rows


def make_patterns(codes: Sequence[int]) -> Patterns:
    wanted = aligned(-(-len(codes) // BINS) * BIN_LANES, np.uint8)
    wanted[: len(codes) * LANES] = np.repeat(~np.array(codes, np.uint8), LANES)
    return Patterns(wanted, aligned(BYTE_COUNT * LANES, np.uint8))


@step
def _encode_row(values: np.ndarray, above: int, pitch: int, block: int, codes: np.ndarray, start: int) -> None:
    """Bit k of a code says that neighbour k, in reading order, is at least the centre. These codes are inverted."""
    for x in range(0, block * LANES, LANES):
        top, middle, bottom = above + x, above + x + pitch, above + x + 2 * pitch
        centre = load(values, middle + LANES, LANES)
        code = splat(np.uint8(0), LANES)
        for at in (
            top,
            top + LANES,
            top + 2 * LANES,
            middle,
            middle + 2 * LANES,
            bottom,
            bottom + LANES,
            bottom + 2 * LANES,
        ):
            code = push_bit(code, centre > load(values, at, LANES))
        store(codes, start + x, code)


@step
def measure_patterns(tile: Tile, patterns: Patterns, results: np.ndarray, start: int) -> None:
    """The share of each wanted code among the pixels of the first channel."""
    block, batch = tile.block, BYTE_COUNT // tile.block
    for top in range(0, block, batch):
        count = min(batch, block - top)
        for y in range(count):
            _encode_row(tile.values, (top + y) * tile.pitch, tile.pitch, block, patterns.codes, y * block * LANES)
        scale = splat(np.float32(1 / block**2 if top + batch >= block else 1), BIN_LANES)
        for bins in range(0, len(patterns.wanted), BIN_LANES):
            wanted, counts = load(patterns.wanted, bins, BIN_LANES), splat(np.uint8(0), BIN_LANES)
            for at in range(0, count * block * LANES, LANES):
                counts -= convert(repeat(load(patterns.codes, at, LANES), BINS) == wanted, np.uint8)
            sums = convert(counts, np.float32)
            if top:
                sums += load(results, start + bins, BIN_LANES)
            store(results, start + bins, sums * scale)


@step
def measure_gradient(tile: Tile, along: bool, results: np.ndarray, start: int) -> None:
    """The mean absolute difference between neighbours within the block, in green or grey."""
    values, block, batch = tile.values, tile.block, BYTE_COUNT // (tile.block - 1)
    first = tile.channels // 2 * tile.plane + tile.halo * (tile.pitch + LANES)
    to_neighbour, to_line = (tile.pitch, LANES) if along else (LANES, tile.pitch)
    result = splat(np.float32(0), LANES)
    for top in range(0, block, batch):
        sums = splat(np.uint16(0), LANES)
        for line in range(top, min(top + batch, block)):
            at = first + line * to_line
            a = load(values, at, LANES)
            for _ in range(block - 1):
                at += to_neighbour
                b = load(values, at, LANES)
                sums += convert(convert(maximum(a, b) - minimum(a, b), np.uint8), np.uint16)
                a = b
        result += convert(sums, np.float32)
    store(results, start, result * splat(np.float32(1 / (block * (block - 1))), LANES))
