"""Sorts defects into types, so that a piece can be described by how many of each it has (the paper, 4.2)."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import davies_bouldin_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neural_network import MLPClassifier

from oksa_fastpath.decision.models.perceptron import Perceptron
from oksa_fastpath.decision.pieces.batch import OBJECT_NAMES
from oksa_tools.decision.examples import at_most, at_most_evenly
from oksa_tools.decision.exports import export_network, make_network, with_scaling

CLUSTER_COUNTS = 6, 9, 12  # More clusters tell more types apart, and each adds three features.
MIN_OBJECTS = 20  # Nothing is fitted to fewer defects.
_CLUSTERED = np.arange(len(OBJECT_NAMES)) < OBJECT_NAMES.index("bin_0")  # a defect's look, and not where it lies
_SAMPLE = 2000  # defects, which bounds the time of each fit
_ADDED_DEVIATION = np.float32(0.05)  # keeps a feature that hardly varies from being blown up


def object_scaling(objects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the gain, each [features], that standardise `objects` [defects, features]."""
    return objects.mean(axis=0), 1 / (objects.std(axis=0) + _ADDED_DEVIATION)


def fit_clusters(objects: np.ndarray, random: np.random.Generator) -> Perceptron | None:
    """Cluster `objects` [defects, features] by k-means, with the k that has the best Davies-Bouldin index.

    Returns a perceptron whose greatest output is the nearest centre, or None if there are too few different defects.
    """
    objects = at_most(_SAMPLE, objects, random)
    if len(np.unique(objects[:, _CLUSTERED], axis=0)) < MIN_OBJECTS:
        return None
    mean, gain = object_scaling(objects)
    gain = gain * _CLUSTERED
    scaled, seed = (objects - mean) * gain, int(random.integers(2**31))
    fits = [KMeans(count, n_init=1, random_state=seed).fit(scaled) for count in CLUSTER_COUNTS]
    centres = min(fits, key=lambda fit: davies_bouldin_score(scaled, fit.labels_)).cluster_centers_
    # The nearest centre c is the one with the greatest 2 c.x - |c|^2.
    return with_scaling(make_network([(2 * centres.T, -np.square(centres).sum(axis=1))]), mean, gain)


def fit_object_classes(objects: np.ndarray, labels: np.ndarray, random: np.random.Generator) -> Perceptron | None:
    """Train the paper's object classifier (4.2) on the labelled defects, by a grid search in tenfold cross-validation.

    Returns None if there are too few of them, or only one class.
    """
    objects, labels = objects[labels >= 0], labels[labels >= 0]
    if len(labels) < MIN_OBJECTS or len(np.unique(labels)) < 2:
        return None
    chosen = at_most_evenly(_SAMPLE, labels, random)
    mean, gain = object_scaling(objects[chosen])
    seed = int(random.integers(2**31))
    network = MLPClassifier((24,), solver="lbfgs", max_iter=25, random_state=seed)
    search = GridSearchCV(network, {"alpha": [1.0, 10.0]}, cv=KFold(10, shuffle=True, random_state=seed))
    search.fit((objects[chosen] - mean) * gain, labels[chosen])
    return with_scaling(export_network(search.best_estimator_), mean, gain)
