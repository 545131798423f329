"""Most blocks are plain surface, and lie in a small box of a map's space. There a table stands in for the search."""

import math

import numpy as np

from oksa_fastpath.kernels.compiled import kernel, read_only
from oksa_fastpath.kernels.vectors import convert, load, load_some, mask_bits, multiply_add, splat, total, truncate
from oksa_fastpath.search.search import STEP, Search, pad_rows

_EVERY_LANE = (1 << STEP) - 1


class TableSearch:
    """Looks up the vectors within a box that is cut into equal cells, and leaves the others to a search.

    `box` is float32 [2, at most STEP dimensions]: its least corner and its sides. `table` is int16, with an axis for
    each dimension, and holds each cell's node, or -1 where the search must decide.
    """

    def __init__(self, search: Search, codebook: np.ndarray, box: np.ndarray, table: np.ndarray) -> None:
        counts = np.array(table.shape)
        strides = [math.prod(table.shape[axis + 1 :]) for axis in range(table.ndim)]
        self._grid = pad_rows(np.array([box[0], counts / box[1], counts, strides]))
        self._grid[2, table.ndim :] = 1
        self._search, self._codebook, self._table = search, pad_rows(codebook), read_only(table, np.int16).reshape(-1)

    def nearest(self, vectors: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return what `Search.nearest` does. Those that are not `wanted`, bool [vectors], get node 0 at distance 0."""
        nodes, distances = np.zeros(len(vectors), np.int32), np.zeros(len(vectors), np.float32)
        others = np.empty(len(vectors), np.int64)
        others = others[: _look_up(vectors, wanted, self._grid, self._table, self._codebook, nodes, distances, others)]
        if len(others):
            nodes[others], distances[others] = self._search.nearest(vectors.take(others, axis=0))
        return nodes, distances


@kernel
def _look_up(
    vectors: np.ndarray,
    wanted: np.ndarray,
    grid: np.ndarray,
    table: np.ndarray,
    codebook: np.ndarray,
    nodes: np.ndarray,
    distances: np.ndarray,
    others: np.ndarray,
) -> int:
    """node = table[sum(floor((vector - corner) * cells a unit) * strides)]. Lists and counts the others."""
    corner, scale = load(grid, 0, STEP), load(grid, STEP, STEP)
    counts, strides, zero = load(grid, 2 * STEP, STEP), load(grid, 3 * STEP, STEP), splat(np.float32(0), STEP)
    dimensions, listed = vectors.shape[1], 0
    for index in range(len(vectors)):
        if not wanted[index]:
            continue
        vector, node = load_some(vectors, index * dimensions, dimensions, STEP), -1
        place = (vector - corner) * scale
        if mask_bits(zero <= place) & mask_bits(counts > place) == _EVERY_LANE:
            node = table[np.uint64(total(convert(truncate(place), np.float32) * strides))]
        if node < 0:
            others[listed] = index
            listed += 1
            continue
        difference = vector - load(codebook, node * STEP, STEP)
        nodes[index], distances[index] = node, total(multiply_add(difference, difference, zero))
    return listed
