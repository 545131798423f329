import numpy as np

from oksa_fastpath.decision.classifier import Classifier, softmax
from oksa_fastpath.networks.layers import Layer


class Network(Classifier, kw_only=True, tag="network"):
    layers: list[Layer]

    @property
    def outputs(self) -> int:
        return len(self.layers[-1].bias)

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """[..., features] to [..., outputs]"""
        values = vectors.reshape(-1, vectors.shape[-1])
        for number, layer in enumerate(self.layers):
            values = (np.maximum(values, 0) if number else values) @ layer.weights + layer.bias
        return values.reshape(*vectors.shape[:-1], self.outputs)

    def confidences(self, vectors: np.ndarray) -> np.ndarray:
        return softmax(self.scores(vectors))
