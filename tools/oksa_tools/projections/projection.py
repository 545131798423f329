"""What a projection takes, and what it gives."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oksa_fastpath.errors import OksaError


class Projection(NamedTuple):
    codebook: np.ndarray  # float32 [nodes, dimensions]
    cells: np.ndarray  # int32 [nodes], ascending: row * columns + column


@dataclass(frozen=True)
class Samples:
    vectors: np.ndarray  # float32 [samples, dimensions]
    weights: np.ndarray  # positive, with a sum of 1
    random: np.random.Generator

    @classmethod
    def of(cls, vectors: np.ndarray, weights: np.ndarray | None, seed: int) -> "Samples":
        vectors = np.ascontiguousarray(vectors, np.float32)
        weights = np.ones(len(vectors)) if weights is None else np.asarray(weights, np.float64)
        if not (np.isfinite(vectors).all() and np.isfinite(weights).all()):
            raise OksaError("cannot make a map: some features or weights are not finite")
        if not (used := weights > 0).any():
            raise OksaError("cannot make a map: there are no samples")
        if not used.all():
            vectors, weights = vectors[used], weights[used]
        return cls(vectors, weights / weights.sum(), np.random.default_rng(seed))

    def at_most(self, count: int) -> "Samples":
        """A draw that stands for the whole: evenly spaced through the weights, so heavy samples are never missed."""
        if len(self.vectors) <= count:
            return self
        order = self.random.permutation(len(self.vectors))
        passed = np.floor(self.weights[order].cumsum() * count + self.random.random())
        times = np.diff(passed, prepend=0)
        drawn = np.flatnonzero(times)
        return Samples(self.vectors[order[drawn]], times[drawn] / times.sum(), self.random)
