"""The classifier eVQ-Class."""

import numpy as np

from oksa_fastpath.decision.classifier import IncrementalClassifier, grown, normalise, squared_distances, zeros
from oksa_fastpath.decision.incremental.clusters import EvolvingClusters

# A cluster's class follows about this many of its own recent samples. It is our own choice: fewer would follow a new
# rule sooner, and a few wrong verdicts too.
_CLUSTER_MEMORY = 30


class EvqClass(IncrementalClassifier, kw_only=True, tag="evq"):
    """Evolving clusters, each of which counts the classes of the samples that fall into it."""

    clusters: EvolvingClusters
    hits: np.ndarray  # float32 [clusters, classes], with the older ones fading

    @staticmethod
    def new(features: int, vigilance: float = 0.4, capacity: int = 256, memory: int = 2000) -> "EvqClass":
        """Return an untaught classifier. The settings are those of `EvolvingClusters`."""
        return EvqClass(clusters=EvolvingClusters.new(features, vigilance, capacity, memory), hits=zeros(0, 2))

    def learn(self, vector: np.ndarray, label: int, weight: float = 1.0) -> None:
        cluster, new = self.clusters.learn(vector, weight)
        self.hits = grown(grown(self.hits, 0, cluster + 1), 1, label + 1)
        self.hits[cluster] *= 0 if new else 1 - 1 / _CLUSTER_MEMORY
        self.hits[cluster, label] += weight

    def confidences(self, vectors: np.ndarray) -> np.ndarray:
        """Mix the class shares of the nearest cluster with those of its rival, the nearest cluster of another class.

        support = nearest's shares + (distance to the nearest / distance to the rival)^2 * rival's shares
        """
        if not len(self.hits):
            return normalise(zeros(len(vectors), 2))
        distances = squared_distances(vectors, self.clusters.centres) + 1e-9
        shares, classes = normalise(self.hits), self.hits.argmax(axis=1)
        nearest = distances.argmin(axis=1)
        to_rivals = np.where(classes == classes[nearest, None], np.inf, distances)
        rival_weight = (distances.min(axis=1) / to_rivals.min(axis=1))[:, None]
        return normalise(shares[nearest] + rival_weight * shares[to_rivals.argmin(axis=1)])
