"""Triangle inequality elimination (Huang and Chen 1990)."""

import numpy as np
from scipy.spatial.distance import cdist

from oksa_fastpath.errors import OksaError
from oksa_fastpath.kernels.compiled import kernel
from oksa_fastpath.search.search import Search, first_guess, nearer, partial_distance, take_vector

MAX_NODES = 4096  # The table of distances between the nodes then takes 64 MB.
_RATIO = 4.001  # of squared distances: 2^2 by the triangle inequality, and a little more than any rounding


class Triangle(Search):
    """A node cannot win if it is more than twice as far from the best so far as the vector is."""

    def __init__(self, codebook: np.ndarray) -> None:
        if len(codebook) > MAX_NODES:
            raise OksaError(f"the triangle search serves maps of up to {MAX_NODES} nodes; use the search 'fastest'")
        super().__init__(codebook)
        self._apart = cdist(codebook, codebook, "sqeuclidean").astype(np.float32)

    def _fill(self, vectors: np.ndarray, nodes: np.ndarray, distances: np.ndarray) -> int:
        return _eliminate(vectors, self._codebook, self._apart, self._room_for_vector(), nodes, distances)


@kernel
def _eliminate(
    vectors: np.ndarray,
    codebook: np.ndarray,
    apart: np.ndarray,
    vector: np.ndarray,
    nodes: np.ndarray,
    distances: np.ndarray,
) -> int:
    """Find each vector's nearest node, and return the number of nodes that were tried.

    node c is skipped for the vector x if |c - best|^2 > 4 |x - best|^2
    """
    tried = 0
    for index in range(len(vectors)):
        take_vector(vectors, index, vector)
        best = first_guess(vector, codebook, np.int64(nodes[index - 1] if index else 0))
        for node in range(len(codebook)):
            if apart[best[1], node] <= _RATIO * best[0] + 1e-30:
                best = nearer(best, partial_distance(vector, codebook, node, best[0]), node)
                tried += 1
        distances[index], nodes[index] = best
    return tried
