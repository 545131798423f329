"""PCA, Isomap (Tenenbaum et al. 2000) and locally linear embedding (Roweis and Saul 2000).

Each places `points` [points, dimensions] on a plane, and returns [points, 2].
"""

import numpy as np
from scipy.sparse import csgraph
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import KernelPCA
from sklearn.manifold import locally_linear_embedding

from oksa_fastpath.search.search import principal_axes

# Fewer neighbours follow a curved manifold more closely, and let it fall apart sooner.
_ISOMAP_NEIGHBOURS = 6
_LLE_NEIGHBOURS = 12
_LLE_REGULARISATION = 0.01  # needed where a point has more neighbours than dimensions


def by_pca(points: np.ndarray, _: np.random.Generator) -> np.ndarray:
    """Project the points onto their two principal axes."""
    return points @ principal_axes(points)[1][:, :2]


def by_isomap(points: np.ndarray, _: np.random.Generator) -> np.ndarray:
    """Keep the distances along a graph of neighbours. A spanning tree joins clusters that no neighbours do."""
    apart = squareform(pdist(points))
    radius = np.sort(apart)[:, min(_ISOMAP_NEIGHBOURS, len(points) - 1), None]
    linked = (apart <= radius) | (csgraph.minimum_spanning_tree(apart).toarray() > 0)
    along = csgraph.shortest_path(apart * linked, directed=False)
    return KernelPCA(2, kernel="precomputed", eigen_solver="dense").fit_transform(-0.5 * along**2)


def by_lle(points: np.ndarray, _: np.random.Generator) -> np.ndarray:
    """Keep how each point is made up of its neighbours."""
    neighbours = min(_LLE_NEIGHBOURS, len(points) - 1)
    places, _error = locally_linear_embedding(
        points, n_neighbors=neighbours, n_components=2, reg=_LLE_REGULARISATION, eigen_solver="dense"
    )
    return places
