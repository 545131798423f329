"""What every search has: one way to measure a distance, and one way to break a tie."""

from abc import ABC, abstractmethod

import numpy as np

from oksa_fastpath.kernels.affine import padded
from oksa_fastpath.kernels.compiled import aligned, read_only, small_step
from oksa_fastpath.kernels.vectors import load, load_some, multiply_add, splat, store, total

STEP = 8  # dimensions that a distance takes in at a time. It sets the order of the sum, and so the last bits.
FAR = np.float32(np.inf)


def pad_rows(vectors: np.ndarray) -> np.ndarray:
    """Return a float32 copy of [vectors, dimensions], padded with zeros to a multiple of STEP dimensions."""
    count, dimensions = vectors.shape
    rows = aligned(count * padded(dimensions, STEP), np.float32).reshape(count, -1)
    rows[:, :dimensions] = vectors
    return rows


def principal_axes(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the variances of [vectors, dimensions] along their principal axes, largest first, and those as columns."""
    centred = vectors - vectors.mean(0, np.float64)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(vectors))
    return variances[::-1].clip(0), axes[:, ::-1]


class Search(ABC):
    """Finds the nearest nodes in one codebook, float32 [nodes, dimensions]. Several threads may search at once."""

    def __init__(self, codebook: np.ndarray) -> None:
        self._dimensions = codebook.shape[1]
        self._codebook = pad_rows(codebook)

    def nearest(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the node (int32) and the squared distance (float32) for each of `vectors` [vectors, dimensions].

        Of equally near nodes, the lowest wins. A vector's result does not depend on the others. One that is not
        finite is infinitely far from its node.
        """
        return self.nearest_counted(vectors)[:2]

    def nearest_counted(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """Return what `nearest` does, and the number of distances that were measured, in whole or in part."""
        vectors = read_only(vectors, np.float32)
        if vectors.shape[1:] != (self._dimensions,):
            raise ValueError(f"the codebook has {self._dimensions} dimensions, but the vectors are {vectors.shape}")
        nodes, distances = np.empty(len(vectors), np.int32), np.empty(len(vectors), np.float32)
        return nodes, distances, self._fill(vectors, nodes, distances)

    @abstractmethod
    def _fill(self, vectors: np.ndarray, nodes: np.ndarray, distances: np.ndarray) -> int:
        """Write each vector's node and squared distance, and return the number of distances that were measured."""

    def _room_for_vector(self) -> np.ndarray:
        return np.empty(self._codebook.shape[1], np.float32)


@small_step
def take_vector(vectors: np.ndarray, index: int, vector: np.ndarray) -> None:
    """Copy `vectors[index]` into `vector`, padded with zeros like the codebook's rows."""
    dimensions = vectors.shape[1]
    for k in range(0, dimensions, STEP):
        store(vector, k, load_some(vectors, index * dimensions + k, dimensions - k, STEP))


@small_step
def distance(vector: np.ndarray, codebook: np.ndarray, node: int) -> float:
    """Return the squared distance: the sum over k of (vector[k] - codebook[node, k])^2."""
    sums, width = splat(np.float32(0), STEP), codebook.shape[1]
    for k in range(0, width, STEP):
        difference = load(vector, k, STEP) - load(codebook, node * width + k, STEP)
        sums = multiply_add(difference, difference, sums)
    return total(sums)


@small_step
def partial_distance(vector: np.ndarray, codebook: np.ndarray, node: int, limit: float) -> float:
    """Return `distance`, or the sum so far as soon as that has passed `limit` (Bei and Gray 1985)."""
    sums, width = splat(np.float32(0), STEP), codebook.shape[1]
    for k in range(0, width, STEP):
        difference = load(vector, k, STEP) - load(codebook, node * width + k, STEP)
        sums = multiply_add(difference, difference, sums)
        if total(sums) > limit:
            break
    return total(sums)


@small_step
def nearer(best: tuple[float, int], found: float, node: int) -> tuple[float, int]:
    """Return the better of `best` and (found, node): the one of less distance, and then the one of the lower node."""
    return (found, node) if (found < best[0]) | ((found == best[0]) & (node < best[1])) else best


@small_step
def first_guess(vector: np.ndarray, codebook: np.ndarray, node: int) -> tuple[float, int]:
    """Return (distance, node) for a node to start from, or (FAR, 0) if the distance is not finite."""
    return nearer((FAR, 0), distance(vector, codebook, node), node)
