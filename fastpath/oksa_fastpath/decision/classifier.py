"""What all classifiers share. Classes are numbered from 0."""

import numpy as np

from oksa_fastpath.storage import StoredState

ACCEPT, REJECT = 0, 1


class Classifier(StoredState, kw_only=True, eq=False, tag_field="kind"):
    """The base class of the stored classifiers. A file tells them apart by their tags."""

    def confidences(self, vectors: np.ndarray) -> np.ndarray:
        """Return [vectors, classes] for float32 [vectors, features]. Each row sums to 1."""
        raise NotImplementedError


class IncrementalClassifier(Classifier, kw_only=True):
    """Learns one sample at a time in bounded memory, and takes on a new class when its label first appears."""

    def learn(self, vector: np.ndarray, label: int, weight: float = 1.0) -> None:
        """Learn in place that a float32 vector [features] is of class `label`. A full sample has a weight of 1."""
        raise NotImplementedError


def normalise(support: np.ndarray) -> np.ndarray:
    """Scale values of 0 and up so that they sum to 1 along the last axis. Where all are 0, the shares are equal."""
    support = support + 1e-30
    return support / support.sum(axis=-1, keepdims=True)


def softmax(scores: np.ndarray) -> np.ndarray:
    """Return exp(score) / sum of exp(score) along the last axis."""
    return normalise(np.exp(scores - scores.max(axis=-1, keepdims=True)))


def two_classes(share_of_second: np.ndarray) -> np.ndarray:
    """Return the confidences [..., 2] in both of two classes, from that in the second."""
    return np.array([1 - share_of_second, share_of_second]).T


def logistic(scores: np.ndarray) -> np.ndarray:
    """Return 1 / (1 + exp(-score)), in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(scores / 2)


def squared_distances(vectors: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the squared Euclidean distances [vectors, points] between the rows of two arrays."""
    lengths = np.einsum("ij,ij->i", vectors, vectors)[:, None] + np.einsum("ij,ij->i", points, points)
    return np.maximum(lengths - 2 * (vectors @ points.T), 0)


def grown(array: np.ndarray, axis: int, length: int) -> np.ndarray:
    """Return the array padded with zeros to `length` along the axis, or the array itself if it is that long."""
    if array.shape[axis] >= length:
        return array
    padding = np.zeros((*array.shape[:axis], length - array.shape[axis], *array.shape[axis + 1 :]), array.dtype)
    return np.concatenate([array, padding], axis)


def zeros(*shape: int) -> np.ndarray:
    """Return float32 zeros."""
    return np.zeros(shape, np.float32)
