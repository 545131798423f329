"""Measures how well a map keeps the classes apart for someone who paints it (thesis 5.2)."""

from typing import NamedTuple

import numpy as np
from sklearn.neighbors import NearestNeighbors

NEIGHBOURS = 5
MOST_SAMPLES = 10_000  # which bounds the time of the search for neighbours


class Separation(NamedTuple):
    """The thesis's measures R and C. Smaller is better for both."""

    correct_in_features: (
        float  # the percentage of the samples that are classified correctly by the 5 nearest other samples
    )
    correct_on_map: float  # the same, by their places on the map
    reduction: float  # R: the percentage of the first that is lost in the second
    clustering: float  # C: |scatter within the classes| / |total scatter| on the map, 0 to 1


def places_on_map(nodes: np.ndarray, cells: np.ndarray, columns: int) -> np.ndarray:
    """Return int [nodes, 2]: the row and the column of each of `nodes`. `cells` is that of the map."""
    return np.column_stack(np.divmod(cells[nodes], columns))


def separation(vectors: np.ndarray, places: np.ndarray, classes: np.ndarray) -> Separation | None:
    """Measure samples by their embedded `vectors` [samples, dimensions] and their `places` [samples, 2] on the map.

    Returns None if there are too few samples, or only one class.
    """
    random = np.random.default_rng(0)
    some = random.permutation(len(vectors))[:MOST_SAMPLES]
    names, classes = np.unique(np.asarray(classes)[some], return_inverse=True)
    if len(names) < 2 or len(some) <= NEIGHBOURS:
        return None
    vectors, places = vectors[some], places[some].astype(np.float64)
    before = _correct(vectors, classes)
    # Samples on one node are equally near; a nudge keeps their order from choosing among them.
    after = _correct(places + random.normal(0, 1e-4, places.shape), classes)
    reduction = 100 * (before - after) / before if before else 0.0
    return Separation(before, after, reduction, _clustering(places, classes))


def _correct(points: np.ndarray, classes: np.ndarray) -> float:
    """Return the percentage whose class is the commonest among their neighbours. The nearer neighbour breaks a tie."""
    near = classes[NearestNeighbors(n_neighbors=NEIGHBOURS).fit(points).kneighbors(return_distance=False)]
    votes = (near[:, :, None] == near[:, None, :]).sum(2)
    return float(100 * np.mean(near[np.arange(len(near)), votes.argmax(1)] == classes))


def _clustering(places: np.ndarray, classes: np.ndarray) -> float:
    """Return the product of 1 / (1 + eigenvalue) over the eigenvalues of Sw^-1 Sb, which is |Sw| / |St|."""
    centres = np.stack([places[classes == each].mean(0) for each in range(classes.max() + 1)])
    within, whole = places - centres[classes], places - places.mean(0)
    floor = 1e-9 * np.eye(2)  # an axis along which nothing varies then counts for nothing
    return float(np.linalg.det(within.T @ within + floor) / np.linalg.det(whole.T @ whole + floor))
