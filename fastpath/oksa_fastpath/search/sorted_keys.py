"""The searches that give each vector one number, a key, which differs by no more than the distance does.

With the nodes sorted by key, only those whose keys are near the vector's can beat the best so far.
"""

import numpy as np

from oksa_fastpath.kernels.compiled import kernel
from oksa_fastpath.search.search import Search, first_guess, nearer, partial_distance, principal_axes, take_vector

_SLACK = 1e-4  # a share of a squared distance that is more than its rounding, so that the searches stay exact


class _SortedKeys(Search):
    def __init__(self, codebook: np.ndarray, reference: np.ndarray, radial: bool) -> None:
        """The key is the distance from `reference` if `radial`, and else the position along that unit vector."""
        super().__init__(codebook)
        self._reference, self._radial = np.array(reference, np.float64), radial
        keys = np.linalg.norm(codebook - self._reference, axis=1) if radial else codebook @ self._reference
        self._order = keys.argsort()
        self._keys = keys[self._order]

    def _fill(self, vectors: np.ndarray, nodes: np.ndarray, distances: np.ndarray) -> int:
        plan = self._codebook, self._reference, self._radial, self._keys, self._order
        return _walk_outwards(vectors, *plan, self._room_for_vector(), nodes, distances)


class Annulus(_SortedKeys):
    """Annulus testing (Huang et al. 1992). The key is the distance from the node that is farthest from the middle."""

    def __init__(self, codebook: np.ndarray) -> None:
        outermost = np.linalg.norm(codebook - codebook.mean(0), axis=1).argmax()
        super().__init__(codebook, codebook[outermost], radial=True)


class SumOfComponents(_SortedKeys):
    """The search of Ra and Kim (1991). The key is the sum of the components over the root of their number."""

    def __init__(self, codebook: np.ndarray) -> None:
        super().__init__(codebook, np.full(codebook.shape[1], codebook.shape[1] ** -0.5), radial=False)


class Hyperplanes(_SortedKeys):
    """Dynamical hyperplanes shrinking search (Tai et al. 1996). The key is the first principal component."""

    def __init__(self, codebook: np.ndarray) -> None:
        super().__init__(codebook, principal_axes(codebook)[1][:, 0], radial=False)


@kernel
def _walk_outwards(
    vectors: np.ndarray,
    codebook: np.ndarray,
    reference: np.ndarray,
    radial: bool,
    keys: np.ndarray,
    order: np.ndarray,
    vector: np.ndarray,
    nodes: np.ndarray,
    distances: np.ndarray,
) -> int:
    """Find each vector's nearest node, and return the number of nodes that were tried.

        |x - c|^2 >= (key of x - key of c)^2

    So it tries the nodes in the order of that gap, and stops when the gap's square has passed the best distance.
    """
    tried = len(vectors)
    for index in range(len(vectors)):
        take_vector(vectors, index, vector)
        best = first_guess(vector, codebook, np.int64(nodes[index - 1] if index else 0))
        key = size = 0.0  # The size bounds the key's rounding.
        for k in range(len(reference)):
            key += (vector[k] - reference[k]) ** 2 if radial else vector[k] * reference[k]
            size += abs(vector[k]) + abs(reference[k])
        key = np.sqrt(key) if radial else key

        # Bisect for the first node whose key is not below the vector's.
        above, end = 0, len(keys)
        while above < end:
            middle = (above + end) // 2
            above, end = (middle + 1, end) if keys[middle] < key else (above, middle)

        below = above - 1
        while below >= 0 or above < len(keys):
            downwards = above == len(keys) or (below >= 0 and key - keys[below] < keys[above] - key)
            place = below if downwards else above
            gap = max(abs(keys[place] - key) - 1e-12 * size, 0.0)
            if gap * gap > best[0] * (1 + _SLACK) + 1e-30:
                break
            best = nearer(best, partial_distance(vector, codebook, order[place], best[0]), order[place])
            below -= downwards
            above += 1 - downwards
            tried += 1
        distances[index], nodes[index] = best
    return tried
