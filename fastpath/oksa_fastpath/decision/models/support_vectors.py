import numpy as np

from oksa_fastpath.decision.classifier import Classifier, logistic, squared_distances, two_classes


class SupportVectors(Classifier, kw_only=True, tag="support_vectors"):
    """score = bias + sum of weight exp(-gamma |vector - point|^2)"""

    points: np.ndarray
    weights: np.ndarray
    bias: float
    gamma: float

    def confidences(self, vectors: np.ndarray) -> np.ndarray:
        scores = np.exp(-self.gamma * squared_distances(vectors, self.points)) @ self.weights + self.bias
        return two_classes(logistic(2 * scores))  # 88 % on the margin
