"""How well a map serves someone who paints it (thesis 5.2). Smaller is better for all of these."""

from typing import NamedTuple

import numpy as np
from sklearn.neighbors import NearestNeighbors

NEIGHBOURS = 5
MOST_SAMPLES = 10_000


class Separation(NamedTuple):
    correct_in_features: float  # percent, by the 5 nearest other samples
    correct_on_map: float
    reduction: float  # R: the percentage of the first that is lost in the second
    clustering: float  # C: |scatter within the classes| / |total scatter| on the map, 0 to 1


def places_on_map(nodes: np.ndarray, cells: np.ndarray, columns: int) -> np.ndarray:
    """The (row, column) of each of `nodes`."""
    return np.column_stack(np.divmod(cells[nodes], columns))


def separation(vectors: np.ndarray, places: np.ndarray, classes: np.ndarray) -> Separation | None:
    """R and C, for samples given by their embedded vectors and their places. None without two classes to separate."""
    random = np.random.default_rng(0)
    some = random.permutation(len(vectors))[:MOST_SAMPLES]
    names, classes = np.unique(np.asarray(classes)[some], return_inverse=True)
    if len(names) < 2 or len(some) <= NEIGHBOURS:
        return None
    vectors, places = vectors[some], places[some].astype(np.float64)
    # Samples on one node are equally near; a nudge keeps their order from choosing among them.
    before, after = _correct(vectors, classes), _correct(places + random.normal(0, 1e-4, places.shape), classes)
    return Separation(before, after, 100 * (before - after) / before if before else 0.0, _clustering(places, classes))


def _correct(points: np.ndarray, classes: np.ndarray) -> float:
    """Each sample gets the commonest class among its neighbours; the nearer neighbour breaks a tie."""
    near = classes[NearestNeighbors(n_neighbors=NEIGHBOURS).fit(points).kneighbors(return_distance=False)]
    votes = (near[:, :, None] == near[:, None, :]).sum(2)
    return float(100 * np.mean(near[np.arange(len(near)), votes.argmax(1)] == classes))


def _clustering(places: np.ndarray, classes: np.ndarray) -> float:
    """The product of 1 / (1 + eigenvalue) over the eigenvalues of Sw^-1 Sb, which is |Sw| / |St|."""
    centres = np.stack([places[classes == each].mean(0) for each in range(classes.max() + 1)])
    within, whole = places - centres[classes], places - places.mean(0)
    floor = 1e-9 * np.eye(2)  # an axis along which nothing varies then counts for nothing
    return float(np.linalg.det(within.T @ within + floor) / np.linalg.det(whole.T @ whole + floor))
