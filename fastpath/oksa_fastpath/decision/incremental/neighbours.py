"""The k nearest neighbours classifier, on a bounded set of recent samples."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from oksa_fastpath.decision.classifier import IncrementalClassifier, grown, normalise, squared_distances, zeros


class Neighbours(IncrementalClassifier, kw_only=True, tag="knn"):
    """Each of the k nearest samples votes with its weight / (distance + `added_distance`).

    When the classifier is full, the oldest sample of the largest class makes way.
    """

    points: np.ndarray  # float32 [samples, features], the oldest first
    votes: np.ndarray  # float32 [samples, classes]: each sample's weight, in its class's column
    k: int
    capacity: int  # the most samples
    # Our own choice. It bounds the vote of a sample that is nearly the same; more would make the k votes more equal.
    added_distance: Annotated[float, Meta(gt=0, le=1e6)] = 0.05

    @staticmethod
    def new(features: int, k: int = 9, capacity: int = 500) -> "Neighbours":
        """Return a classifier that has no sample yet."""
        return Neighbours(points=zeros(0, features), votes=zeros(0, 2), k=k, capacity=capacity)

    def learn(self, vector: np.ndarray, label: int, weight: float = 1.0) -> None:
        if len(self.points) >= self.capacity:
            labels = self.votes.argmax(axis=1)
            oldest = (labels == np.bincount(labels).argmax()).argmax()
            self.points = np.delete(self.points, oldest, 0)
            self.votes = np.delete(self.votes, oldest, 0)
        self.points = grown(self.points, 0, len(self.points) + 1)
        self.votes = grown(grown(self.votes, 0, len(self.points)), 1, label + 1)
        self.points[-1] = vector
        self.votes[-1, label] = weight

    def confidences(self, vectors: np.ndarray) -> np.ndarray:
        k = min(self.k, len(self.points))
        if not k:
            return normalise(zeros(len(vectors), 2))
        distances = squared_distances(vectors, self.points)
        nearest = distances.argpartition(k - 1, axis=1)[:, :k]
        closeness = 1 / (np.sqrt(np.take_along_axis(distances, nearest, 1)) + self.added_distance)
        return normalise((self.votes[nearest] * closeness[..., None]).sum(axis=1))
