"""A support vector machine for two classes, with a Gaussian kernel."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from oksa_fastpath.decision.classifier import Classifier, logistic, squared_distances, two_classes


class SupportVectors(Classifier, kw_only=True, tag="support_vectors"):
    """Gives the second class the confidence logistic(`score_gain` * score), where

    score = bias + sum over the points of weight * exp(-gamma |vector - point|^2).
    """

    points: np.ndarray  # float32 [points, features]
    weights: np.ndarray  # float32 [points]
    bias: float
    gamma: float
    # Our own choice, and not fitted: a vector on the margin gets 88 %. More gives it more say against the operators.
    score_gain: Annotated[float, Meta(gt=0, le=1e6)] = 2.0

    def confidences(self, vectors: np.ndarray) -> np.ndarray:
        scores = np.exp(-self.gamma * squared_distances(vectors, self.points)) @ self.weights + self.bias
        return two_classes(logistic(self.score_gain * scores))
