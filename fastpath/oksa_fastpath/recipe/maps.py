"""A map: a trained projection with a codebook and sample thumbnails."""

from functools import cached_property

import numpy as np
from msgspec import field

from oksa_fastpath.networks.layers import Layer, check_array
from oksa_fastpath.storage import Stored, always_stored, content_hash

MAX_NODES = 10_000
TABLE_DIMENSIONS, MAX_TABLE_CELLS = 8, 1 << 20


class NodeTable(Stored, frozen=True, kw_only=True, eq=False):
    """The nodes for a box of a map's space that is cut into equal cells, each with the node nearest to its centre."""

    box: np.ndarray  # float32 [2, dimensions]: its least corner, and its sides
    nodes: np.ndarray  # int16, with an axis for each dimension; -1 where a vector could be novel, and is searched for

    def __post_init__(self) -> None:
        check_array("box", self.box, np.float32, 2, self.nodes.ndim)
        check_array("nodes", self.nodes, np.int16, *[None] * self.nodes.ndim)
        if self.nodes.ndim > TABLE_DIMENSIONS or self.nodes.size > MAX_TABLE_CELLS or self.box[1].min() < 1e-9:
            raise ValueError("a table of nodes has too many dimensions or cells, or a side without a length")


class Map(Stored, frozen=True, kw_only=True, eq=False, dict=True):
    """A vector is embedded, and belongs to the node whose codebook vector is nearest."""

    columns: int
    rows: int
    projection: str
    embedding: list[Layer]  # from features to the space in which the codebook lies
    codebook: np.ndarray  # float32 [nodes, dimensions]
    cells: np.ndarray  # int32 [nodes]: row * columns + column. Projections that keep distances leave cells empty.
    novelty_threshold: np.ndarray = field(name="reach")  # float32 [nodes]: the squared distance at which novelty is 1
    hits: np.ndarray  # int32 [nodes]: training samples
    suspicion: np.ndarray  # float32 [nodes], 0 to 1: from labels, or from how unusual the node is
    typical: np.ndarray  # float32 [nodes, features]: the mean features of the node's samples
    thumbnails: list[list[bytes]]  # JPEG or PNG files for each node, the most typical first
    search: str = always_stored("fastest")
    table: NodeTable | None = None  # for the blocks of plain surface, which then need no search

    def __post_init__(self) -> None:
        if min(self.columns, self.rows) < 1 or self.columns * self.rows > MAX_NODES:
            raise ValueError(f"a map has 1 to {MAX_NODES} cells")
        if not self.embedding:
            raise ValueError("the embedding has no layer")
        width = self.feature_count
        for layer in self.embedding:
            check_array("weights", layer.weights, np.float32, width, None)
            width = layer.weights.shape[1]
        check_array("codebook", self.codebook, np.float32, None, width)
        for name in "cells", "hits":
            check_array(name, getattr(self, name), np.int32, self.nodes)
        for name in "novelty_threshold", "suspicion":
            check_array(name, getattr(self, name), np.float32, self.nodes)
        if self.novelty_threshold.min() <= 0:
            raise ValueError("each node's novelty threshold must be above 0")
        check_array("typical", self.typical, np.float32, self.nodes, self.feature_count)
        if len(np.intersect1d(self.cells, np.arange(self.columns * self.rows))) != self.nodes:
            raise ValueError("each node needs a cell of its own")
        if self.table and (self.table.nodes.ndim != width or self.table.nodes.max() >= self.nodes):
            raise ValueError("the table of nodes is of another map")
        if len(self.thumbnails) != self.nodes:
            raise ValueError("each node needs a list of thumbnails")

    @property
    def nodes(self) -> int:
        """The number of nodes."""
        return len(self.codebook)

    @property
    def feature_count(self) -> int:
        """The length of the vectors that the embedding takes."""
        return self.embedding[0].weights.shape[0]

    @cached_property
    def hash(self) -> str:
        """The content hash by which boundaries name the map that they were painted on."""
        return content_hash(self)
