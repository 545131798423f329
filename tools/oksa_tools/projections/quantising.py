"""The steps that the projections share."""

import numpy as np
from scipy import sparse

from oksa_fastpath.search.screened import Screened
from oksa_tools.projections.projection import WeightedSamples

_FOR_AXES = 5000  # samples for the principal axes, which only start a map
_SHEET_DEVIATIONS = 1.5  # from the middle of the first codebook to its sides, which spans 87 % of a Gaussian


def node_sums(samples: WeightedSamples, codebook: np.ndarray) -> np.ndarray:
    """Return [nodes, dimensions + 1]: the weighted sum of the samples nearest to each node, and then their weight."""
    nodes, _ = Screened(codebook.astype(np.float32)).nearest(samples.vectors)
    weights = samples.weights.astype(np.float32)
    members = sparse.csc_array((weights, nodes, np.arange(len(nodes) + 1)), (len(codebook), len(nodes)))
    return np.c_[members @ samples.vectors, np.bincount(nodes, weights, len(codebook))]


def means_of(sums: np.ndarray, codebook: np.ndarray) -> np.ndarray:
    """Return the codebook of the means, from sums like those of `node_sums`. A node without samples stays as it is."""
    return np.divide(sums[:, :-1], sums[:, -1:], out=codebook.astype(np.float64), where=sums[:, -1:] > 1e-100)


def flat_sheet(samples: WeightedSamples, columns: int, rows: int) -> np.ndarray:
    """Return the linear initialisation: a codebook [cells, dimensions] on the plane of the two principal axes.

    The map's longer side lies along the first axis.
    """
    some = samples.at_most(_FOR_AXES)
    middle = some.weights @ some.vectors
    centred = some.vectors - middle
    variances, axes = np.linalg.eigh(centred.T * some.weights @ centred)
    axes *= np.sign(axes[abs(axes).argmax(0), range(len(axes))])  # LAPACK's choice of sign is arbitrary
    scaled_axes = (axes * np.sqrt(variances.clip(0))).T[::-1]  # one standard deviation long, the longest first
    plane = np.vstack([scaled_axes, np.zeros(len(axes))])[:2]  # The zeros serve vectors of one dimension.
    places = lattice(columns, rows) / [max(columns - 1, 1), max(rows - 1, 1)] * 2 - 1
    return middle + _SHEET_DEVIATIONS * places @ (plane if columns >= rows else plane[::-1])


def lattice(columns: int, rows: int) -> np.ndarray:
    """Return int [cells, 2]: the column and the row of each cell."""
    return np.column_stack(np.divmod(np.arange(columns * rows), columns)[::-1])
