"""Evolving vector quantization (eVQ): clustering in one pass, with a new cluster for a sample that is far from all."""

import numpy as np

from oksa_fastpath.decision.classifier import grown, zeros
from oksa_fastpath.storage import StoredState


class EvolvingClusters(StoredState, kw_only=True, eq=False):
    """Clusters in the shape of ellipsoids along the axes, which grow and move with the samples that they take."""

    centres: np.ndarray  # float32 [clusters, features]
    variances: np.ndarray  # float32 [clusters, features]
    support: np.ndarray  # float32 [clusters]: the samples in each, with the older ones fading
    vigilance: float  # the root mean square distance from a cluster's surface past which a new one starts
    capacity: int  # the most clusters; past it the least supported one makes way
    memory: int  # the samples over which support fades

    @staticmethod
    def new(features: int, vigilance: float, capacity: int, memory: int) -> "EvolvingClusters":
        """Return a set with no cluster yet."""
        return EvolvingClusters(
            centres=zeros(0, features),
            variances=zeros(0, features),
            support=zeros(0),
            vigilance=float(vigilance),
            capacity=capacity,
            memory=memory,
        )

    def __len__(self) -> int:
        return len(self.support)

    def learn(self, vector: np.ndarray, weight: float) -> tuple[int, bool]:
        """Add a sample [features]. Return the index of the cluster that took it, and whether that is a new one."""
        self.support *= 1 - 1 / self.memory
        if len(self):
            squares = np.square(self.centres - vector)
            # The gap is the distance to the ellipsoid of one standard deviation, measured towards its centre.
            deviations = np.sqrt((squares / (self.variances + 1e-6)).sum(axis=1))
            gaps = np.sqrt(squares.sum(axis=1) / len(vector)) * (1 - 1 / (deviations + 1e-6))
            winner = int(gaps.argmin())
            if gaps[winner] < self.vigilance:
                self.support[winner] += weight
                rate = weight / self.support[winner]
                self.centres[winner] += rate * (vector - self.centres[winner])
                self.variances[winner] = (1 - rate) * (self.variances[winner] + rate * squares[winner])
                return winner, False
        return self._start_cluster(vector, weight), True

    def _start_cluster(self, vector: np.ndarray, weight: float) -> int:
        index = len(self) if len(self) < self.capacity else int(self.support.argmin())
        self.centres = grown(self.centres, 0, index + 1)
        self.variances = grown(self.variances, 0, index + 1)
        self.support = grown(self.support, 0, index + 1)
        self.centres[index] = vector
        self.variances[index] = 0
        self.support[index] = weight
        return index
