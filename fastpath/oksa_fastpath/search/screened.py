"""The default search: a cheap lower bound for every node, and true distances only for the few that it leaves.

With a vector x and a node c split into their parts within the codebook's leading principal axes (y, z) and the rest,

    |x - c|^2  >=  |x|^2 + |c|^2 - 2 y.z - 2 |rest of x| |rest of c|.

That is one small matrix product with no branches. A trained map is smooth, so little of it lies outside those axes.
Each lane holds a vector, so finding the least bound needs no sums across a register.
"""

import numpy as np

from oksa_fastpath.kernels.affine import COLUMNS, ROWS, affine, padded
from oksa_fastpath.kernels.compiled import kernel, scratch, small_step, step, to_cache_line
from oksa_fastpath.kernels.transpose import transpose_floats
from oksa_fastpath.kernels.vectors import (
    load,
    lowest_bit,
    mask_bits,
    maximum,
    minimum,
    multiply_add,
    reinterpret,
    splat,
    square_root,
    store,
)
from oksa_fastpath.search.search import FAR, STEP, Search, distance, first_guess, pad_rows, principal_axes, take_vector

_LEFT_OUT = 0.007  # the share of the codebook's variance that the axes may miss
_OFF_MAP = 1e38  # the bound of the padding after the last node


class Screened(Search):
    def __init__(self, codebook: np.ndarray) -> None:
        super().__init__(codebook)
        count, dimensions = codebook.shape
        middle = pad_rows(codebook.mean(0)[None])[0]
        terms = centred = codebook - middle[:dimensions].astype(np.float64)
        # Every bound is lowered by this share of |x|^2 + |c|^2, which is more than all the rounding together.
        slack = 16 * (dimensions + 16) * 2.0**-24
        axes = _choose_axes(centred)
        if axes.size:
            within = centred @ axes.T
            terms = np.c_[within, np.linalg.norm(centred - within @ axes, axis=1)]
        table = np.zeros((padded(count, ROWS), terms.shape[1] + 1), np.float32)
        table[:count] = np.c_[-2 * terms, (1 - slack) * (centred * centred).sum(1)]
        table[count:, -1] = _OFF_MAP
        self._plan = middle, axes.astype(np.float32).ravel(), table.ravel(), terms.shape[1], np.float32(slack)
        self._room = COLUMNS * (3 * len(middle) + len(table) + 10) + 2 * len(table)

    def _fill(self, vectors: np.ndarray, nodes: np.ndarray, distances: np.ndarray) -> int:
        return _screen(vectors, self._codebook, *self._plan, scratch(self._room), nodes, distances)


def _choose_axes(centred: np.ndarray) -> np.ndarray:
    """[a multiple of ROWS, dimensions]; none where turning the vectors would cost more than it saves."""
    count, dimensions = centred.shape
    if dimensions > 2 * STEP:
        variances, axes = principal_axes(centred)
        enough = padded(1 + int(np.searchsorted(variances.cumsum(), (1 - _LEFT_OUT) * variances.sum())), ROWS)
        if (enough + 6) * count + enough * dimensions < dimensions * count:
            return axes.T[:enough]
    return np.empty((0, dimensions))


@small_step
def _into_lanes(taken: np.ndarray, middle: np.ndarray, lanes: np.ndarray) -> None:
    """From [COLUMNS, width] to [1 + width, COLUMNS], less the middle. The first row is left for a bias."""
    width = len(middle)
    for k in range(0, width, 4):
        for half in range(0, COLUMNS, 8):
            transpose_floats(taken, half * width + k, width, lanes, (1 + k) * COLUMNS + half, COLUMNS)
    for k in range(width):
        store(lanes, (1 + k) * COLUMNS, load(lanes, (1 + k) * COLUMNS, COLUMNS) - splat(middle[k], COLUMNS))


@small_step
def _squared_lengths(lanes: np.ndarray, count: int) -> np.ndarray:
    even = odd = splat(np.float32(0), COLUMNS)
    for k in range(1, count + 1, 2):
        a, b = load(lanes, k * COLUMNS, COLUMNS), load(lanes, (k + 1) * COLUMNS, COLUMNS)
        even, odd = multiply_add(a, a, even), multiply_add(b, b, odd)
    return even + odd


@small_step
def _ranking(found: float, node: int) -> np.uint64:
    """An integer that sorts as `nearer` does, with no branch: floats that are not negative sort as their bits."""
    return np.uint64(np.float32(found).view(np.uint32)) << np.uint64(32) | np.uint64(node)


@step
def _bound(
    table: np.ndarray, inputs: int, lanes: np.ndarray, low_bits: int, bounds: np.ndarray, least: np.ndarray
) -> None:
    """Fills `bounds`, and `least` with each lane's two least. Those carry their node's number in their last bits."""
    first = second = splat(FAR, COLUMNS)
    high_bits, node = splat(np.int32(~low_bits), COLUMNS), 0
    while node * inputs < len(table):
        affine(table[node * inputs :], inputs, inputs, lanes, COLUMNS, -FAR, bounds[node * COLUMNS :])
        for _ in range(ROWS):
            bits = reinterpret(load(bounds, node * COLUMNS, COLUMNS), np.int32) & high_bits
            tagged = reinterpret(bits ^ splat(np.int32(node), COLUMNS), np.float32)
            first, second = minimum(tagged, first), minimum(maximum(tagged, first), second)
            node += 1
    store(least, 0, first)
    store(least, COLUMNS, second)


@kernel
def _screen(
    vectors: np.ndarray,
    codebook: np.ndarray,
    middle: np.ndarray,
    axes: np.ndarray,
    table: np.ndarray,
    terms: int,
    slack: float,
    room: np.ndarray,
    nodes: np.ndarray,
    distances: np.ndarray,
) -> int:
    (count, dimensions), width, last_node = vectors.shape, len(middle), len(codebook) - 1
    low_bits = 1
    while low_bits < last_node + ROWS:
        low_bits = 2 * low_bits + 1
    taken = room[to_cache_line(room) :]
    lanes = taken[COLUMNS * width :]
    turned = lanes[COLUMNS * (width + 2) :]
    least = turned[COLUMNS * (width + 3) :]
    limits = least[2 * COLUMNS :]
    best = limits[COLUMNS : 3 * COLUMNS].view(np.uint64)
    bounds = limits[3 * COLUMNS :]
    open_nodes = bounds[COLUMNS * (len(table) // (terms + 1)) :].view(np.uint32)
    zero, one = splat(np.float32(0), COLUMNS), splat(np.float32(1), COLUMNS)
    tried = count
    for first in range(0, count, COLUMNS):
        used = min(COLUMNS, count - first)
        for lane in range(COLUMNS):
            take_vector(vectors, first + min(lane, used - 1), taken[lane * width :])
        _into_lanes(taken, middle, lanes)
        lengths, inputs = _squared_lengths(lanes, width), lanes
        margins = lengths * splat(slack, COLUMNS)
        if len(axes):
            store(lanes, 0, zero)
            for axis in range(0, terms - 1, ROWS):
                affine(
                    axes[axis * dimensions :],
                    dimensions,
                    dimensions,
                    lanes,
                    COLUMNS,
                    -FAR,
                    turned[(1 + axis) * COLUMNS :],
                )
            rest = maximum(zero, lengths - _squared_lengths(turned, terms - 1))
            store(turned, terms * COLUMNS, square_root(rest + margins))
            inputs = turned
        store(inputs, 0, lengths - margins - splat(np.float32(1e-30), COLUMNS))
        store(inputs, (terms + 1) * COLUMNS, one)
        _bound(table, terms + 1, inputs, low_bits, bounds, least)

        store(limits, 0, splat(-FAR, COLUMNS))
        for lane in range(used):
            guess = min(int(np.float32(least[lane]).view(np.int32)) & low_bits, last_node)
            distances[first + lane], nodes[first + lane] = first_guess(taken[lane * width :], codebook, guess)
            limits[lane], bounds[guess * COLUMNS + lane] = min(distances[first + lane], _OFF_MAP / 2), FAR
        limit = load(limits, 0, COLUMNS)
        if not mask_bits(
            load(least, COLUMNS, COLUMNS)
            <= limit * splat(np.float32(1 + low_bits * 2.0**-21), COLUMNS) + splat(np.float32(1e-30), COLUMNS)
        ):
            continue

        # A list first: a branch for each node would often be guessed wrong.
        listed = 0
        for lane in range(used):
            best[lane] = _ranking(distances[first + lane], nodes[first + lane])
        for node in range(last_node + 1):
            open_lanes = mask_bits(load(bounds, node * COLUMNS, COLUMNS) <= limit)
            open_nodes[np.uint64(listed)] = np.uint64(node << COLUMNS) | open_lanes
            listed += open_lanes != 0
        for entry in open_nodes[:listed]:
            node, open_lanes = int(entry) >> COLUMNS, int(entry) & ((1 << COLUMNS) - 1)
            while open_lanes:
                lane = lowest_bit(open_lanes)
                best[lane] = min(best[lane], _ranking(distance(taken[lane * width :], codebook, node), node))
                open_lanes, tried = open_lanes & (open_lanes - 1), tried + 1
        for lane in range(used):
            distances[first + lane] = np.uint32(best[lane] >> np.uint64(32)).view(np.float32)
            nodes[first + lane] = np.uint32(best[lane])
    return tried
