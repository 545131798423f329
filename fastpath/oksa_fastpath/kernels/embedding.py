"""From features to the space in which a map's codebook lies."""

import numpy as np
from numba import njit

from oksa_fastpath.maps import Layer


class Embedder:
    def __init__(self, layers: list[Layer]) -> None:
        self._layers = layers

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        vectors = np.ascontiguousarray(vectors, np.float32)
        for layer in self._layers:
            floor = -np.inf if layer is self._layers[-1] else 0.0
            vectors = _affine(vectors, np.ascontiguousarray(layer.weights), layer.bias, floor)
        return vectors


@njit(cache=True)
def _affine(vectors: np.ndarray, weights: np.ndarray, bias: np.ndarray, floor: float) -> np.ndarray:
    out = np.zeros((len(vectors), len(bias)), np.float32)
    for i in range(len(vectors)):
        for k in range(len(weights)):
            for j in range(len(bias)):
                out[i, j] += vectors[i, k] * weights[k, j]
        for j in range(len(bias)):
            out[i, j] = max(out[i, j] + bias[j], floor)
    return out
