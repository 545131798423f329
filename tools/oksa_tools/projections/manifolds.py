"""PCA, Isomap (Tenenbaum et al. 2000) and locally linear embedding (Roweis and Saul 2000)."""

import numpy as np
from scipy.sparse import csgraph
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import KernelPCA
from sklearn.manifold import locally_linear_embedding

from oksa_fastpath.search.search import principal_axes

_ISOMAP_NEIGHBOURS = 6
_LLE_NEIGHBOURS = 12


def by_pca(points: np.ndarray, _: np.random.Generator) -> np.ndarray:
    return points @ principal_axes(points)[1][:, :2]


def by_isomap(points: np.ndarray, _: np.random.Generator) -> np.ndarray:
    """Keeps the distances along a graph of neighbours. A spanning tree joins clusters that no neighbours do."""
    apart = squareform(pdist(points))
    reach = np.sort(apart)[:, min(_ISOMAP_NEIGHBOURS, len(points) - 1), None]
    linked = (apart <= reach) | (csgraph.minimum_spanning_tree(apart).toarray() > 0)
    along = csgraph.shortest_path(apart * linked, directed=False)
    return KernelPCA(2, kernel="precomputed", eigen_solver="dense").fit_transform(-0.5 * along**2)


def by_lle(points: np.ndarray, _: np.random.Generator) -> np.ndarray:
    """Keeps how each point is made up of its neighbours."""
    neighbours = min(_LLE_NEIGHBOURS, len(points) - 1)
    return locally_linear_embedding(points, n_neighbors=neighbours, n_components=2, reg=0.01, eigen_solver="dense")[0]
