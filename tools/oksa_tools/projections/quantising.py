"""The steps that the projections share."""

import numpy as np
from scipy import sparse

from oksa_fastpath.search.screened import Screened
from oksa_tools.projections.projection import Samples

_FOR_AXES = 5000  # samples


def node_sums(samples: Samples, codebook: np.ndarray) -> np.ndarray:
    """[nodes, dimensions + 1]: the weighted sum of each node's samples, and then their weight."""
    nodes, _ = Screened(codebook.astype(np.float32)).nearest(samples.vectors)
    weights = samples.weights.astype(np.float32)
    members = sparse.csc_array((weights, nodes, np.arange(len(nodes) + 1)), (len(codebook), len(nodes)))
    return np.c_[members @ samples.vectors, np.bincount(nodes, weights, len(codebook))]


def means_of(sums: np.ndarray, codebook: np.ndarray) -> np.ndarray:
    """A node without samples stays where it is."""
    return np.divide(sums[:, :-1], sums[:, -1:], out=codebook.astype(np.float64), where=sums[:, -1:] > 1e-100)


def flat_sheet(samples: Samples, columns: int, rows: int) -> np.ndarray:
    """A codebook on the plane of the two principal axes, the longer side along the first. It is ordered already."""
    some = samples.at_most(_FOR_AXES)
    middle = some.weights @ some.vectors
    centred = some.vectors - middle
    variances, axes = np.linalg.eigh(centred.T * some.weights @ centred)
    axes *= np.sign(axes[abs(axes).argmax(0), range(len(axes))])  # LAPACK's choice of sign is arbitrary
    plane = np.vstack([(axes * np.sqrt(variances.clip(0))).T[::-1], np.zeros(len(axes))])[:2]
    places = lattice(columns, rows) / [max(columns - 1, 1), max(rows - 1, 1)] * 2 - 1
    return middle + 1.5 * places @ (plane if columns >= rows else plane[::-1])


def lattice(columns: int, rows: int) -> np.ndarray:
    """Each cell's (column, row)."""
    return np.column_stack(np.divmod(np.arange(columns * rows), columns)[::-1])
