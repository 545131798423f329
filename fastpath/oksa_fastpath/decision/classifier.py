"""What all classifiers share. Classes are numbered from 0."""

import numpy as np
from msgspec import Struct

ACCEPT, REJECT = 0, 1


class Classifier(Struct, kw_only=True, eq=False, tag_field="kind"):
    def confidences(self, vectors: np.ndarray) -> np.ndarray:
        """float32 [vectors, features] to [vectors, classes]. Each row sums to 1."""
        raise NotImplementedError


class Learner(Classifier, kw_only=True):
    """Learns one sample at a time in bounded memory, and takes on a new class when its label first appears."""

    def learn(self, vector: np.ndarray, label: int, weight: float = 1.0) -> None:
        raise NotImplementedError


def normalise(support: np.ndarray) -> np.ndarray:
    """Shares along the last axis; even ones where there is no support at all."""
    support = support + 1e-30
    return support / support.sum(axis=-1, keepdims=True)


def softmax(scores: np.ndarray) -> np.ndarray:
    return normalise(np.exp(scores - scores.max(axis=-1, keepdims=True)))


def two_classes(share_of_second: np.ndarray) -> np.ndarray:
    return np.array([1 - share_of_second, share_of_second]).T


def logistic(scores: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(scores / 2)


def squared_distances(vectors: np.ndarray, points: np.ndarray) -> np.ndarray:
    """[vectors, points]"""
    lengths = np.einsum("ij,ij->i", vectors, vectors)[:, None] + np.einsum("ij,ij->i", points, points)
    return np.maximum(lengths - 2 * (vectors @ points.T), 0)


def grown(array: np.ndarray, axis: int, length: int) -> np.ndarray:
    """Padded with zeros, if it is shorter along the axis."""
    if array.shape[axis] >= length:
        return array
    padding = np.zeros((*array.shape[:axis], length - array.shape[axis], *array.shape[axis + 1 :]), array.dtype)
    return np.concatenate([array, padding], axis)


def zeros(*shape: int) -> np.ndarray:
    return np.zeros(shape, np.float32)
