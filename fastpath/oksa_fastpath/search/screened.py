"""The default search: a cheap lower bound for the nodes that matter, and true distances for the few that it leaves.

With a vector x and a node c split into their projections on the codebook's leading principal axes (y, z) and the rest,

    |x - c|^2  >=  |x|^2 + |c|^2 - 2 y.z - 2 |rest of x| |rest of c|.

That is one small matrix product with no branches. A trained map is smooth, so little of it lies outside those axes.
Each lane holds a vector, so finding the least bound needs no sums across a register.

The nodes are sorted by their key, their place on the first axis, and taken in groups. A group is passed over when its
keys are further from each lane's than a node that the lane has found. Neighbouring blocks look alike, so most are.

The search is exact, so its numbers change only the time that it takes.
"""

from typing import Any, NamedTuple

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

_LEFT_OUT = 0.007  # the share of the codebook's variance that the axes may miss; more leaves more nodes to measure
_OFF_MAP = 1e38  # the bound of the padding after the last node
_TINY = np.float32(1e-30)  # covers squares that underflow
_EVERY_LANE = (1 << COLUMNS) - 1


class Screen(NamedTuple):
    """What the lower bound needs of a codebook, worked out beforehand."""

    middle: np.ndarray  # the mean of the codebook, padded
    key_axis: np.ndarray  # [dimensions]: the first principal axis
    axes: np.ndarray  # [a multiple of ROWS, dimensions], flat
    table: np.ndarray  # [nodes by their keys and padding, terms + 1], flat: -2 times each term, and then |c|^2
    terms: int  # of a vector: its place on each axis and the length of its rest; without axes, its components
    order: np.ndarray  # the node of each row of the table
    keys: np.ndarray  # [groups of ROWS nodes, 2]: the least and the greatest, widened by their rounding
    slack: float  # every bound is lowered by this share of |x|^2 + |c|^2, which is more than all the rounding together


class Screened(Search):
    """The search `fastest`, which takes COLUMNS vectors at a time."""

    def __init__(self, codebook: np.ndarray) -> None:
        super().__init__(codebook)
        screen = _make_screen(codebook)
        self._screen = tuple(screen)  # Numba takes microseconds to tell the type of a named tuple.
        self._room = COLUMNS * (3 * len(screen.middle) + len(screen.order) + 10) + 2 * len(screen.order)  # floats

    def _fill(self, vectors: np.ndarray, nodes: np.ndarray, distances: np.ndarray) -> int:
        return _search(vectors, self._codebook, self._screen, scratch(self._room), nodes, distances)


def _make_screen(codebook: np.ndarray) -> Screen:
    count, dimensions = codebook.shape
    middle = pad_rows(codebook.mean(0)[None])[0]
    centred = codebook - middle[:dimensions].astype(np.float64)
    variances, every_axis = principal_axes(centred)
    key_axis = every_axis[:, 0]
    order = np.argsort(centred @ key_axis, kind="stable")
    centred = centred[order]
    squares = (centred * centred).sum(1)
    slack = 16 * (dimensions + 16) * 2.0**-24  # A float32 operation rounds by up to 2^-24.

    axes = every_axis.T[: _count_axes(variances, count)]
    terms = centred
    if axes.size:
        within = centred @ axes.T
        terms = np.c_[within, np.linalg.norm(centred - within @ axes, axis=1)]
    table = np.zeros((padded(count, ROWS), terms.shape[1] + 1), np.float32)
    table[:count] = np.c_[-2 * terms, (1 - slack) * squares]
    table[count:, -1] = _OFF_MAP

    groups = np.minimum(np.arange(len(table)), count - 1).reshape(-1, ROWS)  # The padding repeats the last node.
    keys = (centred @ key_axis)[groups[:, [0, -1]]] + np.array([-slack, slack]) * np.sqrt(squares.max())
    return Screen(
        middle=middle,
        key_axis=key_axis.astype(np.float32, "C"),
        axes=axes.ravel().astype(np.float32, "C"),
        table=table.ravel(),
        terms=terms.shape[1],
        order=order[groups.ravel()],
        keys=keys.astype(np.float32, "C"),
        slack=slack,
    )


def _count_axes(variances: np.ndarray, nodes: int) -> int:
    """Return the number of principal axes to use: a multiple of ROWS, or 0 if they would cost more than they save."""
    dimensions = len(variances)
    enough = padded(1 + int(np.searchsorted(variances.cumsum(), (1 - _LEFT_OUT) * variances.sum())), ROWS)
    cost_with_axes = (enough + 6) * nodes + enough * dimensions  # multiplications, and 6 a node for the looser bound
    return enough if dimensions > 2 * STEP and cost_with_axes < dimensions * nodes else 0


@small_step
def _into_lanes(taken: np.ndarray, middle: np.ndarray, lanes: np.ndarray) -> None:
    """lanes[1 + k, lane] = taken[lane, k] - middle[k]. The first row of `lanes` is left for a bias."""
    width = len(middle)
    for k in range(0, width, 4):
        for half in range(0, COLUMNS, 8):
            transpose_floats(taken, half * width + k, width, lanes, (1 + k) * COLUMNS + half, COLUMNS)
    for k in range(width):
        store(lanes, (1 + k) * COLUMNS, load(lanes, (1 + k) * COLUMNS, COLUMNS) - splat(middle[k], COLUMNS))


@small_step
def _squared_lengths(lanes: np.ndarray, count: int) -> np.ndarray:
    """Return the sum of lanes[k]^2 over k from 1 to `count`, which is even."""
    even = odd = splat(np.float32(0), COLUMNS)
    for k in range(1, count + 1, 2):
        a, b = load(lanes, k * COLUMNS, COLUMNS), load(lanes, (k + 1) * COLUMNS, COLUMNS)
        even, odd = multiply_add(a, a, even), multiply_add(b, b, odd)
    return even + odd


@small_step
def _ranking(found: float, node: int) -> np.uint64:
    """Return an integer that sorts as `nearer` does, with no branch. Floats of 0 and up sort as their bits do."""
    return np.uint64(np.float32(found).view(np.uint32)) << np.uint64(32) | np.uint64(node)


@small_step
def _row_of(tagged: float, low_bits: int) -> int:
    """Return the row of the table that `_bound` put into the last bits of a bound."""
    return int(np.float32(tagged).view(np.int32)) & low_bits


@small_step
def _prepare_terms(screen: Screen, dimensions: int, lanes: np.ndarray, turned: np.ndarray) -> tuple:
    """Return each lane's key, the most that rounding may have done to it, and the array that the table multiplies.

    The rows of that array are |x|^2 less the slack, then the terms, and then 1.
    """
    zero = keys = splat(np.float32(0), COLUMNS)
    for k in range(dimensions):
        keys = multiply_add(load(lanes, (1 + k) * COLUMNS, COLUMNS), splat(screen.key_axis[k], COLUMNS), keys)
    lengths = _squared_lengths(lanes, len(screen.middle))
    slack = splat(np.float32(screen.slack), COLUMNS)
    inputs = lanes
    if len(screen.axes):
        store(lanes, 0, zero)
        for axis in range(0, screen.terms - 1, ROWS):
            weights, target = screen.axes[axis * dimensions :], turned[(1 + axis) * COLUMNS :]
            affine(weights, dimensions, dimensions, lanes, COLUMNS, -FAR, target)
        rest = maximum(zero, lengths - _squared_lengths(turned, screen.terms - 1))
        store(turned, screen.terms * COLUMNS, square_root(rest + lengths * slack))
        inputs = turned
    store(inputs, 0, lengths - lengths * slack - splat(_TINY, COLUMNS))
    store(inputs, (screen.terms + 1) * COLUMNS, splat(np.float32(1), COLUMNS))
    return keys, square_root(lengths) * slack, inputs


@small_step
def _groups_within(screen: Screen, low: Any, high: Any, first: int, last: int) -> tuple[int, int]:
    """Widen a range of groups until it holds each lane's keys from `low` to `high`. A NaN needs all groups."""
    while first > 0 and mask_bits(low > splat(screen.keys[first - 1, 1], COLUMNS)) != _EVERY_LANE:
        first -= 1
    while last < len(screen.keys) and mask_bits(splat(screen.keys[last, 0], COLUMNS) > high) != _EVERY_LANE:
        last += 1
    return first, last


@step
def _bound(
    table: np.ndarray,
    inputs: int,
    lanes: np.ndarray,
    groups: range,
    low_bits: int,
    bounds: np.ndarray,
    least: np.ndarray,
) -> None:
    """bounds[row, lane] = |x|^2 + table[row] . (the lane's terms, 1), for the rows of these groups.

    Each lane's two least bounds are kept in `least`, with their rows in their last bits.
    """
    first, second = load(least, 0, COLUMNS), load(least, COLUMNS, COLUMNS)
    high_bits = splat(np.int32(~low_bits), COLUMNS)
    for group in groups:
        top = group * ROWS
        affine(table[top * inputs :], inputs, inputs, lanes, COLUMNS, -FAR, bounds[top * COLUMNS :])
        for row in range(top, top + ROWS):
            bits = reinterpret(load(bounds, row * COLUMNS, COLUMNS), np.int32) & high_bits
            tagged = reinterpret(bits ^ splat(np.int32(row), COLUMNS), np.float32)
            first, second = minimum(tagged, first), minimum(maximum(tagged, first), second)
    store(least, 0, first)
    store(least, COLUMNS, second)


@kernel
def _search(
    vectors: np.ndarray, codebook: np.ndarray, fields: tuple, room: np.ndarray, nodes: np.ndarray, distances: np.ndarray
) -> int:
    """nodes[i] = the node with the least |vectors[i] - codebook[node]|^2. Returns the number of distances measured."""
    screen = Screen(*fields)
    count, dimensions = vectors.shape
    width, table, order = len(screen.middle), screen.table, screen.order
    low_bits = 1  # a mask that is wide enough for any row of the table
    while low_bits < len(order):
        low_bits = 2 * low_bits + 1

    taken = room[to_cache_line(room) :]  # [COLUMNS, width]: the vectors
    lanes = taken[COLUMNS * width :]  # the same, with a vector in each lane
    turned = lanes[COLUMNS * (width + 2) :]  # their terms on the principal axes
    least = turned[COLUMNS * (width + 3) :]  # each lane's two least bounds
    limits = least[2 * COLUMNS :]  # each lane's least true distance so far
    best = limits[COLUMNS : 3 * COLUMNS].view(np.uint64)  # each lane's `_ranking`
    bounds = limits[3 * COLUMNS :]  # [rows of the table, COLUMNS]
    open_rows = bounds[COLUMNS * len(order) :].view(np.uint32)  # the rows that may still win, with their lanes

    tiny, tried = splat(_TINY, COLUMNS), count
    for start in range(0, count, COLUMNS):
        used = min(COLUMNS, count - start)
        for lane in range(COLUMNS):
            take_vector(vectors, start + min(lane, used - 1), taken[lane * width :])
        _into_lanes(taken, screen.middle, lanes)
        keys, key_rounding, inputs = _prepare_terms(screen, dimensions, lanes, turned)

        # Bound the groups that have the lanes' own keys, and then those that are near enough to beat the best of these.
        for rank in range(2):
            store(least, rank * COLUMNS, splat(FAR, COLUMNS))
        first = 0
        while first < len(screen.keys) - 1 and mask_bits(keys > splat(screen.keys[first, 1], COLUMNS)) == _EVERY_LANE:
            first += 1
        first, last = _groups_within(screen, keys, keys, first, first + 1)
        _bound(table, screen.terms + 1, inputs, range(first, last), low_bits, bounds, least)
        for lane in range(COLUMNS):
            guess = order[min(_row_of(least[lane], low_bits), len(order) - 1)]
            limits[lane] = distance(taken[lane * width :], codebook, guess)
        radius = (
            square_root(load(limits, 0, COLUMNS) * splat(np.float32(1 + screen.slack), COLUMNS) + tiny) + key_rounding
        )
        wider = _groups_within(screen, keys - radius, keys + radius, first, last)
        for groups in range(wider[0], first), range(last, wider[1]):
            _bound(table, screen.terms + 1, inputs, groups, low_bits, bounds, least)

        # Measure the node with each lane's least bound. If every second bound is above that distance, it has won.
        store(limits, 0, splat(-FAR, COLUMNS))
        for lane in range(used):
            row = min(_row_of(least[lane], low_bits), len(order) - 1)
            distances[start + lane], nodes[start + lane] = first_guess(taken[lane * width :], codebook, order[row])
            limits[lane] = min(distances[start + lane], _OFF_MAP / 2)
            bounds[row * COLUMNS + lane] = FAR
        limit = load(limits, 0, COLUMNS)
        tagging = splat(np.float32(1 + low_bits * 2.0**-21), COLUMNS)  # covers what the row's bits did to a bound
        if not mask_bits(load(least, COLUMNS, COLUMNS) <= limit * tagging + tiny):
            continue

        # Measure every other node whose bound is low enough. They are listed first, as a branch would often go wrong.
        listed = 0
        for lane in range(used):
            best[lane] = _ranking(distances[start + lane], nodes[start + lane])
        for row in range(wider[0] * ROWS, wider[1] * ROWS):
            open_lanes = mask_bits(load(bounds, row * COLUMNS, COLUMNS) <= limit)
            open_rows[np.uint64(listed)] = np.uint64(row << COLUMNS) | open_lanes
            listed += open_lanes != 0
        for entry in open_rows[:listed]:
            node, open_lanes = order[int(entry) >> COLUMNS], int(entry) & _EVERY_LANE
            while open_lanes:
                lane = lowest_bit(open_lanes)
                best[lane] = min(best[lane], _ranking(distance(taken[lane * width :], codebook, node), node))
                open_lanes &= open_lanes - 1
                tried += 1
        for lane in range(used):
            distances[start + lane] = np.uint32(best[lane] >> np.uint64(32)).view(np.float32)
            nodes[start + lane] = np.uint32(best[lane])
    return tried
