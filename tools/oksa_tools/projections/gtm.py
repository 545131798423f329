"""The generative topographic mapping (Bishop, Svensen and Williams 1998): Gaussians on a smooth sheet, fitted by EM."""

import numpy as np
from scipy.spatial.distance import cdist

from oksa_tools.projections.projection import WeightedSamples
from oksa_tools.projections.quantising import flat_sheet, lattice

_STEPS = 30  # of EM; more would fit a little better, in a time that grows with them
_CELLS_A_BASIS = 2.5  # along each side; more make a stiffer sheet, which is smoother to paint and fits less well
_MOST_BASES = 16  # along each side, which bounds the system that each step solves
_PAIRS = 5_000_000  # of a sample and a node, which bounds time and memory
_PRIOR = 1e-6  # the ridge on the basis functions' weights, only enough to keep that system solvable


def fit_gtm(samples: WeightedSamples, columns: int, rows: int) -> np.ndarray:
    """Return the codebook [cells, dimensions]: the centres of the Gaussians, which share one variance."""
    some = samples.at_most(max(2000, _PAIRS // (columns * rows)))
    middle = some.weights @ some.vectors
    scale = np.sqrt(some.weights @ np.square(some.vectors - middle).sum(1)) or 1.0
    vectors, weights = ((some.vectors - middle) / scale).astype(np.float32), some.weights.astype(np.float32)
    norms = np.square(vectors).sum(1)
    basis = _basis(columns, rows)
    codebook = (flat_sheet(some, columns, rows) - middle) / scale
    variance = 0.1 / min(vectors.shape[1], 3)
    for _ in range(_STEPS):
        # The E step: each node's responsibility for each sample, times the sample's weight.
        nodes = codebook.astype(np.float32)
        shares = (vectors @ nodes.T - np.square(nodes).sum(1) / 2) / np.float32(variance)
        shares -= shares.max(1, keepdims=True)
        np.exp(shares.clip(-40, out=shares), out=shares)  # smaller shares would be subnormal, and slow
        shares *= (weights / shares.sum(1))[:, None]
        # The M step: the sheet that fits those best, and the variance about it.
        mass, sums = shares.sum(0, np.float64), shares.T @ vectors
        normal_matrix = basis.T * mass @ basis + _PRIOR * np.eye(basis.shape[1])
        codebook = basis @ np.linalg.solve(normal_matrix, basis.T @ sums)
        error = weights @ norms - 2 * (codebook * sums).sum() + mass @ np.square(codebook).sum(1)
        variance = max(error / vectors.shape[1], 1e-6)
    return middle + scale * codebook


def _basis(columns: int, rows: int) -> np.ndarray:
    """Return the basis [cells, functions]: a grid of Gaussians, the two coordinates, and a constant."""
    counts = np.clip(np.round(np.array([columns, rows]) / _CELLS_A_BASIS), 2, _MOST_BASES).astype(int)
    places = lattice(columns, rows) / [max(columns - 1, 1), max(rows - 1, 1)]
    bumps = np.exp(-cdist(places * (counts - 1), lattice(*counts), "sqeuclidean") / 2)
    return np.c_[bumps, places, np.ones(len(places))]
