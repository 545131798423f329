"""The default search: a cheap lower bound for every node at once, and true distances only for the few it leaves.

With a vector x and a node c split into their parts within the codebook's leading principal axes (y, z) and the rest,

    |x - c|^2  >=  |x|^2 + |c|^2 - 2 y.z - 2 |rest of x| |rest of c|.

That is one small matrix product with no branches. A trained map is smooth, so little of it lies outside those axes.
"""

import numpy as np

from oksa_fastpath.kernels.affine import ROWS, affine, pack_layers, padded
from oksa_fastpath.kernels.compiled import aligned, kernel, scratch, small_step, to_cache_line
from oksa_fastpath.kernels.vectors import (
    least,
    load,
    lowest_bit,
    mask_bits,
    minimum,
    multiply_add,
    reinterpret,
    splat,
    store,
    total,
)
from oksa_fastpath.search.search import (
    FAR,
    STEP,
    Search,
    distance,
    first_guess,
    nearer,
    pad_rows,
    principal_axes,
    take_vector,
)

_WORD = 32  # bounds that are compared at a time
_LEFT_OUT = 0.01  # the share of the codebook's variance that the axes may miss
_OFF_MAP = 1e38  # the bound of the padding after the last node


class Screened(Search):
    def __init__(self, codebook: np.ndarray) -> None:
        super().__init__(codebook)
        count, dimensions = codebook.shape
        middle = pad_rows(codebook.mean(0)[None])[0]
        centred = codebook - middle[:dimensions].astype(np.float64)
        # Every bound is lowered by this share of |x|^2 + |c|^2, which is more than all the rounding together.
        slack = 16 * (dimensions + 16) * 2.0**-24
        axes = _choose_axes(centred)
        terms = centred
        if axes.size:
            within = centred @ axes
            terms = np.c_[within, np.linalg.norm(centred - within @ axes.T, axis=1)]
        columns = padded(count, _WORD)
        bias = np.full(columns, _OFF_MAP)
        bias[:count] = (1 - slack) * (centred * centred).sum(1)
        weights = np.zeros((terms.shape[1], columns))
        weights[:, :count] = -2 * terms.T
        numbers = aligned(columns, np.int32)
        numbers[:] = np.arange(columns)
        rotation = pack_layers((np.c_[axes, np.zeros(dimensions)], np.zeros(axes.shape[1] + 1)))
        self._plan = middle, rotation, axes.shape[1], pack_layers((weights, bias)), numbers, np.float32(slack)
        self._room = ROWS * (3 * padded(dimensions) + columns + 1)

    def _fill(self, vectors: np.ndarray, nodes: np.ndarray, distances: np.ndarray) -> int:
        return _screen(vectors, self._codebook, *self._plan, scratch(self._room), nodes, distances)


def _choose_axes(centred: np.ndarray) -> np.ndarray:
    """[dimensions, axes]; no axes where turning the vectors would cost more than it saves."""
    count, dimensions = centred.shape
    if dimensions > 2 * STEP:
        variances, axes = principal_axes(centred)
        enough = 1 + int(np.searchsorted(variances.cumsum(), (1 - _LEFT_OUT) * variances.sum()))
        terms = padded(enough + 1, STEP)  # the axes, and the length of the rest
        if (terms + 4) * count + padded(terms) * dimensions < dimensions * count:
            return axes[:, : terms - 1]
    return np.empty((dimensions, 0))


@small_step
def _lowest_node(bounds: np.ndarray, start: int, numbers: np.ndarray, low_bits: int) -> int:
    """A node whose bound is about the least: its number rides in the last bits of the bound."""
    lowest, rest = splat(FAR, _WORD), splat(np.int32(~low_bits), _WORD)
    for node in range(0, len(numbers), _WORD):
        tagged = (reinterpret(load(bounds, start + node, _WORD), np.int32) & rest) ^ load(numbers, node, _WORD)
        lowest = minimum(reinterpret(tagged, np.float32), lowest)
    return np.float32(least(lowest)).view(np.int32) & low_bits


@kernel
def _screen(
    vectors: np.ndarray,
    codebook: np.ndarray,
    middle: np.ndarray,
    rotation: np.ndarray,
    axes: int,
    table: np.ndarray,
    numbers: np.ndarray,
    slack: float,
    room: np.ndarray,
    nodes: np.ndarray,
    distances: np.ndarray,
) -> int:
    (count, dimensions), width, columns = vectors.shape, codebook.shape[1], len(numbers)
    turned_width, low_bits = (axes + 16) // 16 * 16, 1
    while low_bits < columns - 1:
        low_bits = 2 * low_bits + 1
    bounds = room[to_cache_line(room) :]
    turned = bounds[ROWS * columns :]
    taken = turned[ROWS * turned_width :]
    centred = taken[ROWS * width :]
    norms = centred[ROWS * width :]
    tried = count
    for first in range(0, count, ROWS):
        for row in range(ROWS):
            take_vector(vectors, min(first + row, count - 1), taken[row * width :])
            sums = splat(np.float32(0), STEP)
            for k in range(0, width, STEP):
                values = load(taken, row * width + k, STEP) - load(middle, k, STEP)
                store(centred, row * width + k, values)
                sums = multiply_add(values, values, sums)
            norms[row] = total(sums)
        if axes:
            affine(centred, width, dimensions, rotation, turned_width, -FAR, turned)
            for row in range(ROWS):
                sums = splat(np.float32(0), STEP)
                for k in range(0, turned_width, STEP):
                    values = load(turned, row * turned_width + k, STEP)
                    sums = multiply_add(values, values, sums)
                turned[row * turned_width + axes] = np.sqrt(abs(norms[row] - total(sums)) + slack * norms[row])
            affine(turned, turned_width, axes + 1, table, columns, -FAR, bounds)
        else:
            affine(centred, width, dimensions, table, columns, -FAR, bounds)
        # Two loops, so that the processor can overlap the rows of the first: it has no branch to get wrong.
        rows = min(ROWS, count - first)
        for row in range(rows):
            guess = min(_lowest_node(bounds, row * columns, numbers, low_bits), len(codebook) - 1)
            distances[first + row], nodes[first + row] = first_guess(taken[row * width :], codebook, guess)
            bounds[row * columns + guess] = FAR
        for row in range(rows):
            best = distances[first + row], np.int64(nodes[first + row])
            limit = splat(best[0] - (np.float32(1) - slack) * norms[row] + np.float32(1e-30), _WORD)
            for start in range(0, columns, _WORD):
                open_nodes = mask_bits(load(bounds, row * columns + start, _WORD) <= limit)
                while open_nodes:
                    node = min(start + lowest_bit(open_nodes), len(codebook) - 1)
                    best = nearer(best, distance(taken[row * width :], codebook, node), node)
                    open_nodes &= open_nodes - np.uint64(1)
                    tried += 1
            distances[first + row], nodes[first + row] = best
    return tried
