"""The approximate searches: from a coarse version of the map to the map itself, following the best few of each layer.

They use no guess from the previous block, which would make a result depend on how the strips were cut.
"""

from abc import abstractmethod
from itertools import product

import numpy as np

from oksa_fastpath.kernels.compiled import kernel
from oksa_fastpath.search.search import FAR, Search, distance, take_vector

# The most cells on a side of the first layer, which is searched whole. It is our own choice: a larger layer would be
# slower, and go astray less often. It is part of what a search's name means in a recipe, so it never changes.
_TOP = 4


class _Layered(Search):
    """A beam search down a pyramid of ever finer versions of the map. Its codebook holds the cells of all layers."""

    _below: tuple[tuple[int, int], ...]  # the cells tried under (row, column), counted from (2 row, 2 column)

    def __init__(self, codebook: np.ndarray, shape: tuple[int, int], cells: np.ndarray, beam: int) -> None:
        self._beam = beam
        self._node_of = _fill_cells(shape, cells)
        layers = [codebook[self._node_of].reshape(*shape, -1)]
        while max(layers[-1].shape[:2]) > _TOP:
            layers.append(self._halve(layers[-1]))
        starts = np.cumsum([0] + [layer[..., 0].size for layer in layers[:-1]])
        extents = [(start, *layer.shape[:2]) for start, layer in zip(starts, layers, strict=True)]
        self._layers = np.array(extents[::-1])
        self._offsets = np.array(self._below)
        super().__init__(np.vstack([layer.reshape(-1, codebook.shape[1]) for layer in layers]))

    @abstractmethod
    def _halve(self, layer: np.ndarray) -> np.ndarray:
        """Return the next coarser layer, with half the rows and columns of `layer` [rows, columns, dimensions]."""

    def _fill(self, vectors: np.ndarray, nodes: np.ndarray, distances: np.ndarray) -> int:
        seen = np.full(len(self._codebook), -1)  # the last vector for which each cell was tried
        beams = np.zeros((2, self._beam), np.int64)  # the best cells of the layer above, and of this one
        found = np.empty(self._beam, np.float32)  # the distances of this layer's best cells, the least first
        room = self._room_for_vector(), seen, beams, found
        tried = _descend(vectors, self._codebook, self._layers, self._offsets, *room, nodes, distances)
        self._node_of.take(nodes, out=nodes)
        return tried


def _fill_cells(shape: tuple[int, int], cells: np.ndarray) -> np.ndarray:
    """Return each cell's node. An empty cell gets the node that is nearest on the map."""
    node_of = np.full(shape[0] * shape[1], -1, np.int32)
    node_of[cells] = np.arange(len(cells))
    rows, columns = np.divmod(cells, shape[1])
    for cell in np.flatnonzero(node_of < 0):
        node_of[cell] = ((rows - cell // shape[1]) ** 2 + (columns - cell % shape[1]) ** 2).argmin()
    return node_of


def _mean_of_four(layer: np.ndarray) -> np.ndarray:
    even = np.pad(layer, ((0, layer.shape[0] % 2), (0, layer.shape[1] % 2), (0, 0)), "edge")
    return (even[::2, ::2] + even[::2, 1::2] + even[1::2, ::2] + even[1::2, 1::2]) / 4


class TreeStructured(_Layered):
    """The search of a TS-SOM (Koikkalainen 1995). It tries a winner's children, and those of the four beside it."""

    _below = tuple(
        (2 * down + row, 2 * across + column)
        for down, across in ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))
        for row, column in product((0, 1), repeat=2)
    )

    def _halve(self, layer: np.ndarray) -> np.ndarray:
        return _mean_of_four(layer)


class MeanTree(_Layered):
    """Each layer holds means of the one below, and the areas tried under two neighbours overlap."""

    _below = tuple(product((0, 1, -1, 2), (0, 1, -1, 2)))

    def _halve(self, layer: np.ndarray) -> np.ndarray:
        return _mean_of_four(layer)


class FocusedSparse(_Layered):
    """Tries nodes at regular intervals, then those around the best few at half the interval, and so on."""

    _below = tuple(product((0, 1, -1), (0, 1, -1)))

    def _halve(self, layer: np.ndarray) -> np.ndarray:
        return layer[::2, ::2]


@kernel
def _descend(
    vectors: np.ndarray,
    codebook: np.ndarray,
    layers: np.ndarray,
    offsets: np.ndarray,
    vector: np.ndarray,
    seen: np.ndarray,
    beams: np.ndarray,
    found: np.ndarray,
    cells: np.ndarray,
    distances: np.ndarray,
) -> int:
    """Find a near cell of the map for each vector, and return the number of cells that were tried.

        a layer's beam = its nearest cells among 2 * (row, column) + offsets, for each cell in the beam above

    `layers` is [layers, 3], the coarsest first: each one's start in the codebook, its rows and its columns.
    """
    tried = 0
    for index in range(len(vectors)):
        take_vector(vectors, index, vector)
        parents, kept = beams[0], beams[1]
        for depth in range(len(layers)):
            start, rows, columns = layers[depth, 0], layers[depth, 1], layers[depth, 2]
            last = len(found) - 1 if depth < len(layers) - 1 else 0  # Of the map itself, only the best cell counts.
            for k in range(len(found)):
                found[k], kept[k] = FAR, 0
            for k in range(len(parents) if depth else 1):
                above = divmod(parents[k], layers[depth - 1, 2])
                for choice in range(len(offsets) if depth else rows * columns):
                    cell = choice
                    if depth:
                        row, column = 2 * above[0] + offsets[choice, 0], 2 * above[1] + offsets[choice, 1]
                        cell = row * columns + column
                        if not (0 <= row < rows and 0 <= column < columns) or seen[start + cell] == index:
                            continue
                    seen[start + cell] = index
                    tried += 1
                    away = distance(vector, codebook, start + cell)
                    if away < found[last]:  # Insert the cell into the sorted beam.
                        place = last
                        while place and away < found[place - 1]:
                            found[place], kept[place] = found[place - 1], kept[place - 1]
                            place -= 1
                        found[place], kept[place] = away, cell
            parents, kept = kept, parents
        distances[index], cells[index] = found[0], parents[0]
    return tried
