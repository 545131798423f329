import numpy as np
from numba import njit


class Exhaustive:
    def __init__(self, codebook: np.ndarray) -> None:
        self._transposed = np.ascontiguousarray(codebook.T, np.float32)

    def nearest(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _nearest(np.ascontiguousarray(vectors, np.float32), self._transposed)


@njit(cache=True)
def _nearest(vectors: np.ndarray, transposed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    nodes, distances = np.empty(len(vectors), np.int32), np.empty(len(vectors), np.float32)
    sums = np.empty(transposed.shape[1], np.float32)
    for i in range(len(vectors)):
        sums[:] = 0
        for k in range(len(transposed)):
            x, line = vectors[i, k], transposed[k]
            for j in range(len(sums)):
                sums[j] += (x - line[j]) * (x - line[j])
        nodes[i] = sums.argmin()
        distances[i] = sums[nodes[i]]
    return nodes, distances
