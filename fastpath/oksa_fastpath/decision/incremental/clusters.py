"""Evolving vector quantization: one pass, and a new cluster for a sample that is far from all."""

import numpy as np
from msgspec import Struct

from oksa_fastpath.decision.classifier import grown, zeros


class EvolvingClusters(Struct, kw_only=True, eq=False):
    centres: np.ndarray  # [clusters, features]
    variances: np.ndarray
    support: np.ndarray  # [clusters]: samples, fading
    vigilance: float  # the root mean square distance from a cluster's surface past which a new one starts
    capacity: int  # past it the least supported cluster makes way
    memory: int  # samples

    @staticmethod
    def new(features: int, vigilance: float, capacity: int, memory: int) -> "EvolvingClusters":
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
        """The cluster that took the sample, and whether it is a new one."""
        self.support *= 1 - 1 / self.memory
        if len(self):
            squares = np.square(self.centres - vector)
            # The distance to the ellipsoid of one deviation, along the line to its centre.
            deviations = np.sqrt((squares / (self.variances + 1e-6)).sum(axis=1))
            gaps = np.sqrt(squares.sum(axis=1) / len(vector)) * (1 - 1 / (deviations + 1e-6))
            winner = int(gaps.argmin())
            if gaps[winner] < self.vigilance:
                self.support[winner] += weight
                rate = weight / self.support[winner]
                self.centres[winner] += rate * (vector - self.centres[winner])
                self.variances[winner] = (1 - rate) * (self.variances[winner] + rate * squares[winner])
                return winner, False
        place = len(self) if len(self) < self.capacity else int(self.support.argmin())
        self.centres, self.variances, self.support = (
            grown(array, 0, place + 1) for array in (self.centres, self.variances, self.support)
        )
        self.centres[place], self.variances[place], self.support[place] = vector, 0, weight
        return place, True
