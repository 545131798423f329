"""Multidimensional scaling with the thesis's three stress functions (Table 2), minimised by majorisation (SMACOF).

Stress is the sum over pairs of (distance on the map - distance)^2 / distance^power. Each method places `points`
[points, dimensions] on a plane, and returns [points, 2].
"""

import numpy as np
from scipy.spatial.distance import cdist

from oksa_tools.projections.manifolds import by_pca

# More starts and steps find a lower stress, in a time that grows with them.
_RANDOM_STARTS = 2  # besides the principal axes
_MOST_STEPS = 150
_SETTLED = 1e-4  # a step that lowers the stress by a smaller share is the last


def by_kruskal(points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Minimise the stress with a power of 0, in which all errors count alike."""
    return _minimise(points, 0, random)


def by_sammon(points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Minimise the stress with a power of 1, which favours clusters."""
    return _minimise(points, 1, random)


def by_relative_error(points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Minimise the stress with a power of 2, which favours the nearest neighbours."""
    return _minimise(points, 2, random)


def _minimise(points: np.ndarray, power: int, random: np.random.Generator) -> np.ndarray:
    wanted = cdist(points, points)
    weights = wanted.clip(1e-3 * wanted.mean()) ** -power  # The floor keeps near twins from outweighing all else.
    np.fill_diagonal(weights, 0)
    # Adding a constant makes the Laplacian invertible, and changes nothing for points whose mean is 0.
    inverse = np.linalg.inv(np.diag(weights.sum(1)) - weights + weights.mean())

    def descend(places: np.ndarray) -> tuple[float, np.ndarray]:
        stress = np.inf
        for _ in range(_MOST_STEPS):
            found = cdist(places, places)
            before, stress = stress, float((weights * (found - wanted) ** 2).sum())
            if stress >= before * (1 - _SETTLED):
                break
            pull = np.divide(weights * wanted, found, out=np.zeros_like(found), where=found > 0)
            places = inverse @ (pull.sum(1)[:, None] * places - pull @ places)  # the Guttman transform
        return stress, places

    starts = [by_pca(points, random), *random.normal(size=(_RANDOM_STARTS, len(points), 2))]
    return min(map(descend, starts), key=lambda result: result[0])[1]
