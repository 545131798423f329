"""Five nearest-neighbour classifiers that vote, each with its own distance and its own features."""

from collections.abc import Callable

import numpy as np

from oksa_fastpath.decision.classifier import Classifier, two_classes

# One feature's part of each distance, for values of 0 and up.
DISTANCES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "squared Euclidean": lambda a, b: np.square(a - b),
    "Manhattan": lambda a, b: np.abs(a - b),
    "Canberra": lambda a, b: np.abs(a - b) / (a + b + 1e-6),
    "squared chord": lambda a, b: np.square(np.sqrt(a) - np.sqrt(b)),
    "chi-squared": lambda a, b: np.square(a - b) / (a + b + 1e-6),
}


class NearestEnsemble(Classifier, kw_only=True, tag="nearest_ensemble"):
    least: np.ndarray  # [features]: subtracted from every vector
    points: np.ndarray  # [features, points]
    labels: np.ndarray  # [points]
    subsets: np.ndarray  # bool [distances, features]

    def confidences(self, vectors: np.ndarray) -> np.ndarray:
        shifted = np.maximum(vectors - self.least, 0)
        votes = np.zeros(len(vectors), np.float32)
        for distance, subset in zip(DISTANCES.values(), self.subsets, strict=True):
            points = self.points[subset]
            for start in range(0, len(vectors), 8):  # few enough to stay in the cache
                parts = distance(shifted[start : start + 8, subset, None], points)
                votes[start : start + 8] += self.labels[parts.sum(axis=1).argmin(axis=1)]
        return two_classes(votes / len(DISTANCES))
