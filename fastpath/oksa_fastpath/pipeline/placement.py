"""Stage 4: each block finds its node on the detection map. The painted boundaries play no part yet."""

from typing import NamedTuple

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.extractor import BlockFeatures
from oksa_fastpath.kernels.compiled import kernel, read_only
from oksa_fastpath.kernels.row_buffer import RowBuffer
from oksa_fastpath.networks.dense import DenseNetwork
from oksa_fastpath.recipe.maps import Map
from oksa_fastpath.regions.region import FaceImage
from oksa_fastpath.regions.silhouette import blocks_on_piece
from oksa_fastpath.search import make_search
from oksa_fastpath.search.table import TableSearch

BELT = -1  # the node of a block that holds no piece


class MapLookup:
    """Finds the nodes of feature vectors on one map."""

    def __init__(self, trained: Map) -> None:
        self._embedding, self._feature_count = DenseNetwork(trained.embedding), trained.feature_count
        self._search = make_search(trained.search, trained.codebook, trained.columns, trained.rows, trained.cells)
        table = trained.table
        self._table = table and TableSearch(self._search, trained.codebook, table.box, table.nodes)
        self._novelty_threshold = read_only(trained.novelty_threshold, np.float32)
        self.dimensions = trained.codebook.shape[1]

    def embed(self, features: np.ndarray) -> np.ndarray:
        """Return float32 [n, dimensions] in the codebook's space, for float32 [n, features]."""
        if features.shape[1] != self._feature_count:
            raise OksaError("a map of the recipe was not made for its features; train the recipe again")
        return self._embedding(features)

    def place(self, vectors: np.ndarray, wanted: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return each embedded vector's node and its novelty score.

        The score is the squared distance from the node over the node's threshold. Past 1, the vector is unknown.
        For a face's blocks, `wanted` says which are on the piece; those may be found in the map's table.
        """
        if self._table and wanted is not None:
            nodes, distances = self._table.nearest(vectors, wanted)
        else:
            nodes, distances = self._search.nearest(vectors)
        _divide_by_thresholds(distances, nodes, self._novelty_threshold)
        return nodes, distances


@kernel
def _divide_by_thresholds(distances: np.ndarray, nodes: np.ndarray, thresholds: np.ndarray) -> None:
    for index in range(len(nodes)):
        distances[index] /= thresholds[np.uint32(nodes[index])]


class PlacedBlocks(NamedTuple):
    """All that is known of a face before the boundaries are applied. Arrays are [block rows, block columns, ...]."""

    image: FaceImage
    features: BlockFeatures
    vectors: np.ndarray  # float32: the features in the detection map's space
    nodes: np.ndarray  # int16; BELT where a block holds no piece
    novelty: np.ndarray  # float32: the novelty score; 0 on the belt


class BlockPlacer:
    """Places the blocks of one face."""

    def __init__(self, lookup: MapLookup, block: int, width: int, room: int) -> None:
        self._lookup, self._block, self._columns, room = lookup, block, -(-width // block), -(-room // block)
        self._vectors = RowBuffer(np.float32, self._columns, lookup.dimensions, room=room)
        self._nodes = RowBuffer(np.int16, self._columns, room=room)
        self._novelty = RowBuffer(np.float32, self._columns, room=room)

    def advance(self, image: FaceImage, features: BlockFeatures) -> PlacedBlocks:
        """Place the block rows that are new, and return all so far."""
        first, last = len(self._nodes.rows), len(features.values)
        if last > first:
            vectors = self._lookup.embed(features.values[first:].reshape(-1, features.values.shape[2]))
            self._vectors.extend_to(last)[first:] = vectors.reshape(last - first, self._columns, -1)
            on_piece = blocks_on_piece(image.spans, self._block, self._columns, first, last)
            nodes, novelty = self._lookup.place(vectors, on_piece.reshape(-1))
            _keep_on_piece(on_piece, nodes, novelty, self._nodes.extend_to(last), self._novelty.extend_to(last))
        return PlacedBlocks(image, features, self._vectors.rows, self._nodes.rows, self._novelty.rows)


@kernel
def _keep_on_piece(
    on_piece: np.ndarray, nodes: np.ndarray, novelty: np.ndarray, all_nodes: np.ndarray, all_novelty: np.ndarray
) -> None:
    """Fill the last rows of the face's grids with the new blocks' values, or with those of the belt."""
    first = np.uint64(all_nodes.size - on_piece.size)
    for block in range(np.uint64(on_piece.size)):
        kept, node, score = on_piece.flat[block], nodes[block], novelty[block]
        all_nodes.flat[first + block] = node if kept else BELT
        all_novelty.flat[first + block] = score if kept else np.float32(0)
