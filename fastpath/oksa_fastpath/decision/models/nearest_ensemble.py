"""The paper's Ensemble-1NN/TS (4.2), as it classifies. Its tabu search is in `oksa_tools.decision.tabu`."""

from collections.abc import Callable

import numpy as np

from oksa_fastpath.decision.classifier import Classifier, two_classes

_VECTORS_AT_ONCE = 8  # few enough for their terms to stay in the cache

# What one feature adds to each distance, for values of 0 and up. Stored subsets follow this order.
DISTANCES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "squared Euclidean": lambda a, b: np.square(a - b),
    "Manhattan": lambda a, b: np.abs(a - b),
    "Canberra": lambda a, b: np.abs(a - b) / (a + b + 1e-6),
    "squared chord": lambda a, b: np.square(np.sqrt(a) - np.sqrt(b)),
    "chi-squared": lambda a, b: np.square(a - b) / (a + b + 1e-6),
}


class NearestEnsemble(Classifier, kw_only=True, tag="nearest_ensemble"):
    """Five nearest-neighbour classifiers that vote, each with its own distance and its own features."""

    least: np.ndarray  # float32 [features]: subtracted from every vector, so that no value is negative
    points: np.ndarray  # float32 [features, points]
    labels: np.ndarray  # uint8 [points]: 0 or 1
    subsets: np.ndarray  # bool [distances, features]: the features that each distance reads

    def confidences(self, vectors: np.ndarray) -> np.ndarray:
        shifted = np.maximum(vectors - self.least, 0)
        votes = np.zeros(len(vectors), np.float32)
        for distance, subset in zip(DISTANCES.values(), self.subsets, strict=True):
            points = self.points[subset]
            for start in range(0, len(vectors), _VECTORS_AT_ONCE):
                some = slice(start, start + _VECTORS_AT_ONCE)
                terms = distance(shifted[some, subset, None], points)
                votes[some] += self.labels[terms.sum(axis=1).argmin(axis=1)]
        return two_classes(votes / len(DISTANCES))
