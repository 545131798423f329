"""Makes a map with gaps from a projection that keeps distances.

Such methods place points, cost the square of their number or more, and say nothing of new ones. So they get a few
hundred prototypes of the samples. Each becomes a node, in the free cell nearest to its place, and the line finds a
block's node as on any other map.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.cluster import kmeans_plusplus

from oksa_fastpath.search.screened import Screened
from oksa_fastpath.search.search import principal_axes
from oksa_tools.projections.projection import Projection, WeightedSamples
from oksa_tools.projections.quantising import lattice, means_of, node_sums

Method = Callable[[np.ndarray, np.random.Generator], np.ndarray]  # [points, dimensions] to [points, 2]

_FILLED = 0.45  # of the cells get a node; more would tell more looks apart, and leave less room to show the gaps
_MOST_NODES = 1000  # which bounds the methods' time
_FEWEST_POINTS = 5  # for a method to work on
_OUTLIERS = 0.1  # of the nodes are the samples that are farthest from all the others
_STEPS = 10  # of k-means
_SAMPLES_A_SEED, _SAMPLES_A_NODE = 20, 200  # for starting k-means and for its steps; they bound its time
_CANDIDATES_A_NODE = 20  # the far samples among which the outliers are picked


def scatter(samples: WeightedSamples, columns: int, rows: int, method: Method) -> Projection:
    """Return a map of `columns` by `rows` cells, whose nodes `method` has placed."""
    nodes = min(max(round(_FILLED * columns * rows), 4), _MOST_NODES, columns * rows)
    codebook = _prototypes(samples, nodes)
    points = codebook - codebook.mean(0, np.float64)
    if len(points) >= _FEWEST_POINTS and points.shape[1] > 1:
        points = method(points / points.std(), samples.random)
    # The long axis goes along the long side, and each axis is stretched to fill its side.
    points = np.c_[points, np.zeros(len(points))]
    points = points @ principal_axes(points)[1][:, [0, 1] if columns >= rows else [1, 0]]
    spread = np.ptp(points, axis=0).clip(1e-3 * np.ptp(points) + 1e-30)
    points = (0.5 + (points - (points.min(0) + points.max(0)) / 2) / spread) * [columns - 1, rows - 1]
    cells = linear_sum_assignment(cdist(points, lattice(columns, rows), "sqeuclidean"))[1]
    order = cells.argsort()
    return Projection(codebook[order], cells[order].astype(np.int32))


def _prototypes(samples: WeightedSamples, count: int) -> np.ndarray:
    """Return up to `count` different vectors: the centres of k-means, and the outliers that those leave."""
    few, some = samples.at_most(_SAMPLES_A_SEED * count), samples.at_most(_SAMPLES_A_NODE * count)
    centres = min(count - int(_OUTLIERS * count), len(few.vectors))
    seed = int(samples.random.integers(2**31))
    codebook, _ = kmeans_plusplus(few.vectors, centres, sample_weight=few.weights, random_state=seed)
    for _ in range(_STEPS):
        codebook = means_of(node_sums(some, codebook), codebook)
    codebook = np.unique(codebook.astype(np.float32), axis=0)
    gaps = Screened(codebook).nearest(samples.vectors)[1]
    farthest = np.argsort(-gaps, kind="stable")[: _CANDIDATES_A_NODE * count]
    candidates, gaps = samples.vectors[farthest], gaps[farthest]
    while len(codebook) < count and gaps.max() > 0:
        codebook = np.vstack([codebook, candidates[gaps.argmax()]])
        gaps = np.minimum(gaps, np.square(candidates - codebook[-1]).sum(1))
    return codebook
