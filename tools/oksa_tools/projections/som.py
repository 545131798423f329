"""The self-organizing map (Kohonen 1997), trained in batches."""

import numpy as np

from oksa_tools.projections.projection import Samples
from oksa_tools.projections.quantising import flat_sheet, means_of, node_sums

_LAST_RADIUS = 0.45  # cells; less fits the samples a little better, but leaves the map rough to paint
# Samples for each node, and steps. While the neighbourhood is wide it averages over many nodes, so few samples do.
_STAGES = (8, 10), (30, 8), (100, 4), (1000, 2)


def fit_som(samples: Samples, columns: int, rows: int) -> np.ndarray:
    codebook = flat_sheet(samples, columns, rows)
    steps = sum(count for _, count in _STAGES)
    radii = iter(np.geomspace(max(columns, rows, 4) / 4, _LAST_RADIUS, steps - 2).tolist() + [_LAST_RADIUS] * 2)
    for each, count in _STAGES:
        some = samples.at_most(each * len(codebook))
        for _ in range(count):
            codebook = batch_step(some, codebook, columns, next(radii))
    return codebook


def batch_step(samples: Samples, codebook: np.ndarray, columns: int, radius: float) -> np.ndarray:
    """Each node becomes the mean of the samples, weighted by a Gaussian of how far their node is on the map."""
    rows = len(codebook) // columns
    down, across = (np.exp(-0.5 * (np.subtract.outer(range(n), range(n)) / radius) ** 2) for n in (rows, columns))
    sums = node_sums(samples, codebook).reshape(rows, -1)
    return means_of((across @ (down @ sums).reshape(rows, columns, -1)).reshape(len(codebook), -1), codebook)
