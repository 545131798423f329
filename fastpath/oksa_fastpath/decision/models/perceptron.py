"""A small multilayer perceptron, run in NumPy."""

import numpy as np

from oksa_fastpath.decision.classifier import Classifier, softmax
from oksa_fastpath.networks.layers import Layer


class Perceptron(Classifier, kw_only=True, tag="network"):
    """Dense layers with a ReLU between each two. Its confidences are the softmax of the last layer."""

    layers: list[Layer]

    @property
    def outputs(self) -> int:
        """The number of values that the last layer gives."""
        return len(self.layers[-1].bias)

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """Return the last layer's values [..., outputs] for vectors [..., features]."""
        values = vectors.reshape(-1, vectors.shape[-1])
        for number, layer in enumerate(self.layers):
            if number > 0:
                values = np.maximum(values, 0)
            values = values @ layer.weights + layer.bias
        return values.reshape(*vectors.shape[:-1], self.outputs)

    def confidences(self, vectors: np.ndarray) -> np.ndarray:
        return softmax(self.scores(vectors))
