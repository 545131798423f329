import numpy as np

from oksa_fastpath.decision.classifier import Learner, grown, normalise, squared_distances, zeros


class Neighbours(Learner, kw_only=True, tag="knn"):
    """k nearest neighbours. When it is full, the oldest sample of the largest class makes way."""

    points: np.ndarray  # [samples, features], the oldest first
    votes: np.ndarray  # [samples, classes]: each sample's weight, in its class's column
    k: int
    capacity: int

    @staticmethod
    def new(features: int, k: int = 9, capacity: int = 500) -> "Neighbours":
        return Neighbours(points=zeros(0, features), votes=zeros(0, 2), k=k, capacity=capacity)

    def learn(self, vector: np.ndarray, label: int, weight: float = 1.0) -> None:
        if len(self.points) >= self.capacity:
            labels = self.votes.argmax(axis=1)
            oldest = (labels == np.bincount(labels).argmax()).argmax()
            self.points, self.votes = np.delete(self.points, oldest, 0), np.delete(self.votes, oldest, 0)
        self.points = grown(self.points, 0, len(self.points) + 1)
        self.votes = grown(grown(self.votes, 0, len(self.points)), 1, label + 1)
        self.points[-1], self.votes[-1, label] = vector, weight

    def confidences(self, vectors: np.ndarray) -> np.ndarray:
        k = min(self.k, len(self.points))
        if not k:
            return normalise(zeros(len(vectors), 2))
        distances = squared_distances(vectors, self.points)
        nearest = distances.argpartition(k - 1, axis=1)[:, :k]
        closeness = 1 / (np.sqrt(np.take_along_axis(distances, nearest, 1)) + 0.05)
        return normalise((self.votes[nearest] * closeness[..., None]).sum(axis=1))
