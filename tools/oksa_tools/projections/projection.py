"""What a projection takes, and what it gives."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oksa_fastpath.errors import OksaError


class Projection(NamedTuple):
    """The nodes of a trained map, and the cell that each one has."""

    codebook: np.ndarray  # float32 [nodes, dimensions]
    cells: np.ndarray  # int32 [nodes], ascending: row * columns + column


@dataclass(frozen=True)
class WeightedSamples:
    """The vectors that a map is trained on, and the random generator that all of its training draws from."""

    vectors: np.ndarray  # float32 [samples, dimensions]
    weights: np.ndarray  # float64 [samples]: positive, with a sum of 1
    random: np.random.Generator

    @classmethod
    def of(cls, vectors: np.ndarray, weights: np.ndarray | None, seed: int) -> "WeightedSamples":
        """Check the vectors and the weights, and drop the samples that weigh nothing."""
        vectors = np.ascontiguousarray(vectors, np.float32)
        weights = np.ones(len(vectors)) if weights is None else np.asarray(weights, np.float64)
        if not (np.isfinite(vectors).all() and np.isfinite(weights).all()):
            raise OksaError("cannot make a map: some features or weights are not finite")
        if not (used := weights > 0).any():
            raise OksaError("cannot make a map: there are no samples")
        if not used.all():
            vectors, weights = vectors[used], weights[used]
        return cls(vectors, weights / weights.sum(), np.random.default_rng(seed))

    def at_most(self, count: int) -> "WeightedSamples":
        """Return up to `count` samples that stand for all, by systematic resampling.

        The draws are evenly spaced through the summed weights, so a heavy sample is never missed.
        """
        if len(self.vectors) <= count:
            return self
        order = self.random.permutation(len(self.vectors))
        passed = np.floor(self.weights[order].cumsum() * count + self.random.random())
        times = np.diff(passed, prepend=0)
        drawn = np.flatnonzero(times)
        return WeightedSamples(self.vectors[order[drawn]], times[drawn] / times.sum(), self.random)
