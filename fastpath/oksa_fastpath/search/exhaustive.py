"""The searches that look at every node."""

import numpy as np

from oksa_fastpath.kernels.compiled import kernel
from oksa_fastpath.search.search import Search, distance, first_guess, nearer, partial_distance, take_vector


class Exhaustive(Search):
    """Measures the whole distance to every node."""

    _partial = False

    def _fill(self, vectors: np.ndarray, nodes: np.ndarray, distances: np.ndarray) -> int:
        _try_all(vectors, self._codebook, self._partial, self._room_for_vector(), nodes, distances)
        return len(vectors) * len(self._codebook)


class PartialDistance(Exhaustive):
    """Gives up on a node as soon as its sum has passed the best distance so far."""

    _partial = True


@kernel
def _try_all(
    vectors: np.ndarray,
    codebook: np.ndarray,
    partial: bool,
    vector: np.ndarray,
    nodes: np.ndarray,
    distances: np.ndarray,
) -> None:
    """nodes[i] = the node with the least |vectors[i] - codebook[node]|^2. It starts at the previous vector's node."""
    for index in range(len(vectors)):
        take_vector(vectors, index, vector)
        best = first_guess(vector, codebook, np.int64(nodes[index - 1] if index else 0))
        for node in range(len(codebook)):
            found = partial_distance(vector, codebook, node, best[0]) if partial else distance(vector, codebook, node)
            best = nearer(best, found, node)
        distances[index], nodes[index] = best
