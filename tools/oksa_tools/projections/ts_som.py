"""The tree-structured SOM (Koikkalainen 1995): small maps first, each the start of one with twice the side."""

import numpy as np
from scipy import ndimage

from oksa_tools.projections.projection import WeightedSamples
from oksa_tools.projections.quantising import flat_sheet
from oksa_tools.projections.som import batch_step

_RADIUS = 0.6  # in cells. Only the nodes beside the winner count, since the order comes from the layer above.
# More of either would fit each layer a little better, in a time that grows with them.
_STEPS = 8
_SAMPLES_A_NODE = 150


def fit_ts_som(samples: WeightedSamples, columns: int, rows: int) -> np.ndarray:
    """Return the codebook [cells, dimensions]. It starts as the enlarged codebook of a map with half of each side."""
    if max(columns, rows) <= 4:
        codebook = flat_sheet(samples, columns, rows)
    else:
        above = -(-rows // 2), -(-columns // 2)
        parents = fit_ts_som(samples, above[1], above[0]).reshape(*above, -1)
        zoom = rows / above[0], columns / above[1], 1
        codebook = ndimage.zoom(parents, zoom, order=1, mode="nearest", grid_mode=True).reshape(columns * rows, -1)
    some = samples.at_most(_SAMPLES_A_NODE * max(len(codebook), 16))
    for _ in range(_STEPS):
        codebook = batch_step(some, codebook, columns, _RADIUS)
    return codebook
