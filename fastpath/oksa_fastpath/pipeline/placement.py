"""The second half of a scan: blocks find their nodes, and suspect ones become regions."""

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.kernels.compiled import kernel
from oksa_fastpath.kernels.row_buffer import RowBuffer
from oksa_fastpath.networks.dense import DenseNetwork
from oksa_fastpath.pipeline.block_features import Survey
from oksa_fastpath.recipe.maps import Map
from oksa_fastpath.regions.components import FOREST_FIELDS, close_regions
from oksa_fastpath.regions.region import Region
from oksa_fastpath.regions.zones import Zone
from oksa_fastpath.search import make_search

BELT = -1  # the node of a block that holds no piece
_SUSPECT = int(Zone.SUSPECT)


class Mapper:
    """Puts feature vectors on a map."""

    def __init__(self, trained: Map) -> None:
        self._embedder, self._feature_count = DenseNetwork(trained.embedding), trained.feature_count
        self._search = make_search(trained.search, trained.codebook, trained.columns, trained.rows, trained.cells)
        self._reach = trained.reach
        self.dimensions = trained.codebook.shape[1]

    def embed(self, features: np.ndarray) -> np.ndarray:
        if features.shape[1] != self._feature_count:
            raise OksaError("a map of the recipe was not made for its features; train the recipe again")
        return self._embedder(features)

    def place(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each embedded vector's node, and its squared distance as a share of that node's reach: past 1 is unknown."""
        nodes, distances = self._search.nearest(vectors)
        return nodes, distances / self._reach.take(nodes)


class BlockNodes:
    """Where each block of a face lies on the detection map. No boundaries are involved."""

    def __init__(self, survey: Survey, mapper: Mapper) -> None:
        self.survey = survey
        self._mapper = mapper
        self._vectors = RowBuffer(np.float32, survey.columns, mapper.dimensions)
        self.nodes = RowBuffer(np.int16, survey.columns)
        self.strangeness = RowBuffer(np.float32, survey.columns)

    def advance(self) -> None:
        view, first, last = self.survey.view, len(self.nodes.rows), self.survey.extracted
        if first == last:
            return
        vectors = self._mapper.embed(view.features[first:last].reshape(-1, view.features.shape[2]))
        view.vectors = self._vectors.extend_to(last)
        view.vectors[first:] = vectors.reshape(last - first, self.survey.columns, -1)
        on_piece, (nodes, strangeness) = self.survey.on_piece(first, last), self._mapper.place(vectors)
        _keep_on_piece(on_piece, nodes, strangeness, self.nodes.extend_to(last), self.strangeness.extend_to(last))

    def has_strange_block(self, region: Region) -> bool:
        return _any_strange(self.strangeness.rows, region.zones, region.row, region.column)


class RegionFinder:
    """Applies the detection boundaries to a face's nodes."""

    def __init__(self, blocks: BlockNodes, zones: bytes) -> None:
        self._blocks = blocks
        self._zone_of = np.frombuffer(zones + bytes([Zone.SOUND]), np.uint8)  # BELT indexes the last
        self.zones = RowBuffer(np.uint8, blocks.survey.columns)
        self._forest = RowBuffer(np.int32, blocks.survey.columns, FOREST_FIELDS)

    def advance(self, last: int, ended: bool) -> list[Region]:
        """The regions that have closed above block row `last`."""
        first = len(self.zones.rows)
        if last <= first and not ended:
            return []
        zones = self.zones.extend_to(last)
        _paint(self._blocks.nodes.rows, self._blocks.strangeness.rows, self._zone_of, first, zones)
        return close_regions(zones, self._forest.extend_to(last), first, last, ended)


@kernel
def _keep_on_piece(
    on_piece: np.ndarray, nodes: np.ndarray, strangeness: np.ndarray, all_nodes: np.ndarray, all_strangeness: np.ndarray
) -> None:
    """Fills the last rows of the face's grids."""
    rows, columns = on_piece.shape
    for row in range(rows):
        for column in range(columns):
            kept, block = on_piece[row, column], row * columns + column
            all_nodes[row - rows, column] = nodes[block] if kept else BELT
            all_strangeness[row - rows, column] = strangeness[block] if kept else 0


@kernel
def _paint(nodes: np.ndarray, strangeness: np.ndarray, zone_of: np.ndarray, first: int, zones: np.ndarray) -> None:
    for row in range(first, len(zones)):
        for column in range(zones.shape[1]):
            zones[row, column] = _SUSPECT if strangeness[row, column] > 1 else zone_of[nodes[row, column]]


@kernel
def _any_strange(strangeness: np.ndarray, zones: np.ndarray, row: int, column: int) -> bool:
    found = False
    for y in range(zones.shape[0]):
        for x in range(zones.shape[1]):
            found |= zones[y, x] > 0 and strangeness[row + y, column + x] > 1
    return found
