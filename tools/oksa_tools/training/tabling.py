"""The table of a detection map, in which the line looks up the nodes of plain surface."""

import numpy as np
from msgspec import structs

from oksa_fastpath.recipe.maps import Map, NodeTable
from oksa_fastpath.search import make_search

_CELLS = 60_000  # at most. They fit in a core's own cache.
_LEFT_OUT = 0.002  # of the plain surface, at each end of each dimension
_LEAST_SIDE = 1e-4


def plain_box(vectors: np.ndarray, stands_for: np.ndarray) -> np.ndarray:
    """Return the least corner and the sides, float32 [2, dimensions], of a box that holds nearly all these vectors."""
    low, high = np.quantile(vectors, [_LEFT_OUT, 1 - _LEFT_OUT], axis=0, weights=stands_for, method="inverted_cdf")
    return np.array([low - _LEAST_SIDE, high - low + 2 * _LEAST_SIDE], np.float32)


def with_table(trained: Map, box: np.ndarray) -> Map:
    """Return the map with a table for the box. Its cells are about as long in every dimension."""
    counts = np.ones(box.shape[1], int)
    while counts.prod() / counts[longest := (box[1] / counts).argmax()] * (counts[longest] + 1) <= _CELLS:
        counts[longest] += 1
    sides = box[1] / counts
    centres = box[0] + (np.indices(counts.tolist()).reshape(len(counts), -1).T + 0.5) * sides
    search = make_search("fastest", trained.codebook, trained.columns, trained.rows, trained.cells)
    nodes, distances = search.nearest(centres)
    farthest = np.square(np.sqrt(distances) + np.linalg.norm(sides))  # with half a diagonal to spare
    nodes[farthest > trained.novelty_threshold[nodes]] = -1
    return structs.replace(trained, table=NodeTable(box=box, nodes=nodes.astype(np.int16).reshape(counts)))
