"""The self-organizing map (Kohonen 1997), trained in batches."""

import numpy as np

from oksa_tools.projections.projection import WeightedSamples
from oksa_tools.projections.quantising import flat_sheet, means_of, node_sums

_LAST_RADIUS = 0.45  # in cells; less fits the samples a little better, but leaves the map rough to paint
# Each stage has its samples for each node, and its steps. While the neighbourhood is wide, it averages over many nodes,
# so few samples are enough.
_STAGES = (8, 10), (30, 8), (100, 4), (1000, 2)


def fit_som(samples: WeightedSamples, columns: int, rows: int) -> np.ndarray:
    """Return the codebook [cells, dimensions]. The radius shrinks geometrically from a quarter of the longer side."""
    codebook = flat_sheet(samples, columns, rows)
    steps = sum(count for _, count in _STAGES)
    radii = iter(np.geomspace(max(columns, rows, 4) / 4, _LAST_RADIUS, steps - 2).tolist() + [_LAST_RADIUS] * 2)
    for samples_a_node, count in _STAGES:
        some = samples.at_most(samples_a_node * len(codebook))
        for _ in range(count):
            codebook = batch_step(some, codebook, columns, next(radii))
    return codebook


def batch_step(samples: WeightedSamples, codebook: np.ndarray, columns: int, radius: float) -> np.ndarray:
    """Return the codebook after one step of the batch SOM, with `radius` in cells.

        node = the mean of all samples, each weighted by exp(-d^2 / (2 radius^2))

    Here d is the distance on the map to the sample's best matching node. The Gaussian is applied to each axis in turn.
    """
    rows = len(codebook) // columns
    down, across = (np.exp(-0.5 * (np.subtract.outer(range(n), range(n)) / radius) ** 2) for n in (rows, columns))
    sums = node_sums(samples, codebook).reshape(rows, -1)
    smoothed = across @ (down @ sums).reshape(rows, columns, -1)
    return means_of(smoothed.reshape(len(codebook), -1), codebook)
