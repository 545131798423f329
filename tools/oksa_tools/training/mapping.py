"""From weighted vectors to a map, and what is known of each of its nodes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from oksa_fastpath.networks.layers import Layer
from oksa_fastpath.recipe.maps import Map
from oksa_fastpath.search import make_search
from oksa_tools.projections import project

_MAP_SAMPLES = 60_000
_NEIGHBOURS = 6
_NOVELTY_FACTOR = 4  # times the largest squared distance seen around a node
# The usual half, the next 40 % and so on each get the same share of the map, so about half of it shows rare looks.
_TAIL_EDGES = (0.5, 0.9, 0.97, 0.99, 0.997)


def share_with_the_rare(score: np.ndarray, stands_for: np.ndarray) -> np.ndarray:
    """Return weights that give the samples with the highest scores far more of the map than their number would."""
    order = np.argsort(score, kind="stable")
    below = np.empty(len(score))
    below[order] = (np.cumsum(stands_for[order]) - stands_for[order] / 2) / stands_for.sum()
    tail = np.searchsorted(_TAIL_EDGES, below)
    weights: np.ndarray = stands_for / np.bincount(tail, stands_for)[tail]
    return weights


@dataclass
class Layout:
    """A codebook, and where the training samples fall on it."""

    columns: int
    rows: int
    projection: str
    codebook: np.ndarray
    cells: np.ndarray
    vectors: np.ndarray
    nodes: np.ndarray
    distances: np.ndarray  # squared

    @classmethod
    def fit(
        cls, vectors: np.ndarray, weights: np.ndarray, size: tuple[int, int], projection: str, seed: int
    ) -> "Layout":
        """Train a projection of `size` columns and rows on weighted vectors, float32 [samples, dimensions]."""
        chosen: np.ndarray | slice = slice(None)
        if len(vectors) > _MAP_SAMPLES:
            chance = np.minimum(1, weights * _MAP_SAMPLES / weights.sum())
            chosen = np.random.default_rng(seed).random(len(vectors)) < chance
            weights = weights / np.maximum(chance, 1e-30)
        codebook, cells = project(projection, vectors[chosen], weights[chosen], *size, seed)
        nodes, distances = make_search("fastest", codebook, *size, cells).nearest(vectors)
        return cls(*size, projection, codebook, cells, vectors, nodes, distances)

    @cached_property
    def neighbours(self) -> np.ndarray:
        """The indices [nodes, some] of the nodes with the nearest codebook vectors, each node among its own."""
        count = min(_NEIGHBOURS + 1, len(self.codebook))
        return np.asarray(KDTree(self.codebook).query(self.codebook, range(1, count + 1))[1])

    def totals(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return each node's weighted sum of `values` [samples, k]."""
        members = sparse.csc_array(
            (weights, self.nodes, np.arange(len(weights) + 1)), (len(self.codebook), len(weights))
        )
        return np.asarray(members @ values)

    def means(self, values: np.ndarray, weights: np.ndarray, borrowed: float = 1e-6) -> np.ndarray:
        """Return each node's weighted mean of `values` [samples, k].

        A node borrows this many samples' worth from the samples nearest to it, which steadies a node with few.
        """
        sums, mass = self.totals(values, weights), self.totals(np.ones((len(weights), 1)), weights)
        count = np.bincount(self.nodes[weights > 0], minlength=len(self.codebook))[:, None]
        known = np.flatnonzero(weights > 0)
        known = known[:: 1 + len(known) // _MAP_SAMPLES]
        near = known[KDTree(self.vectors[known]).query(self.codebook, range(1, min(12, len(known)) + 1))[1]]
        prior = np.einsum("nk,nkv->nv", weights[near], values[near]) / weights[near].sum(axis=1, keepdims=True)
        return np.asarray((count * sums / np.maximum(mass, 1e-30) + borrowed * prior) / (count + borrowed))

    def novelty_threshold(self) -> np.ndarray:
        """Return each node's squared distance, wide enough that nothing like the training samples is unknown."""
        farthest = np.zeros(len(self.codebook), np.float32)
        np.maximum.at(farthest, self.nodes, self.distances)
        # With few samples, each has a node to itself, and the nodes' spacing says more than the distances.
        spacing = np.square(self.codebook - self.codebook[self.neighbours[:, -1]]).sum(axis=1)
        local = np.maximum(farthest, spacing)[self.neighbours].max(axis=1)
        floor = max(float(np.median(local)), float(self.vectors.var(axis=0).sum()) / len(self.vectors) ** 0.25, 1e-6)
        return np.asarray(_NOVELTY_FACTOR * np.maximum(local, floor), np.float32)

    def typical_distance(self) -> np.ndarray:
        """Return the mean squared distance from each node to its samples."""
        typical = self.means(self.distances[:, None], np.ones(len(self.distances)), borrowed=10)[:, 0]
        return np.asarray(np.maximum(typical, max(1e-3 * typical.mean(), 1e-6)), np.float32)

    def exemplars(self, count: int) -> list[list[int]]:
        """Return samples of each node from the nearest outwards; for a node without any, the one nearest to it."""
        order = np.lexsort((self.distances, self.nodes))
        members = np.split(order, np.searchsorted(self.nodes[order], range(1, len(self.codebook))))
        chosen: list[list[int]] = [
            own[np.unique(np.arange(count) * len(own) // count)].tolist() if len(own) else [] for own in members
        ]
        for node in (node for node, own in enumerate(chosen) if not own):
            chosen[node] = [int(np.square(self.vectors - self.codebook[node]).sum(axis=1).argmin())]
        return chosen

    def as_map(
        self, embedding: list[Layer], features: np.ndarray, stands_for: np.ndarray, suspicion: np.ndarray
    ) -> Map:
        """Return the map, as yet without thumbnails."""
        return Map(
            columns=self.columns,
            rows=self.rows,
            projection=self.projection,
            embedding=embedding,
            codebook=self.codebook,
            cells=self.cells,
            novelty_threshold=self.novelty_threshold(),
            hits=np.bincount(self.nodes, stands_for, len(self.codebook)).round().clip(0, 2**31 - 1).astype(np.int32),
            suspicion=suspicion.clip(0, 1).astype(np.float32),
            typical=self.means(features, stands_for.astype(np.float32)).astype(np.float32),
            thumbnails=[[] for _ in self.codebook],
        )
