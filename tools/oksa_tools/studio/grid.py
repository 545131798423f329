"""A map's grid of cells: which nodes are neighbours, and how a painted boundary moves across them."""

import numpy as np
from scipy import ndimage
from scipy.stats import rankdata

from oksa_fastpath.recipe.maps import Map
from oksa_fastpath.regions.zones import Zone

# The share of the nodes that the boundary passes between the slider's middle and its end. Further out, defects merge
# into large regions, and more of them escape.
SLIDER_RANGE = 0.15


def owners(trained: Map) -> np.ndarray:
    """Return each cell's node, as int [rows, columns]. An empty cell belongs to the nearest node."""
    grid = np.full((trained.rows, trained.columns), -1)
    grid.flat[trained.cells] = np.arange(trained.nodes)
    return np.asarray(grid[tuple(ndimage.distance_transform_edt(grid < 0, return_indices=True)[1])])


def neighbour_pairs(trained: Map) -> np.ndarray:
    """Return the nodes whose cells share a side, as int [2, pairs]: both ways round, and ordered by the first."""
    grid = owners(trained)
    first = np.concatenate([grid[:, :-1].ravel(), grid[:-1].ravel()])
    second = np.concatenate([grid[:, 1:].ravel(), grid[1:].ravel()])
    codes = np.concatenate([first * trained.nodes + second, second * trained.nodes + first])
    pairs = np.array(np.divmod(np.unique(codes), trained.nodes))
    return pairs[:, pairs[0] != pairs[1]]


def neighbour_distances(trained: Map) -> np.ndarray:
    """Return each node's mean codebook distance to its neighbours, as float [nodes]: the map's U-matrix."""
    node, neighbour = neighbour_pairs(trained)
    return _mean_by_node(trained, node, np.linalg.norm(trained.codebook[node] - trained.codebook[neighbour], axis=1))


def move_boundary(trained: Map, painted: bytes, shift: float) -> bytes:
    """Return each node's zone, with the painted boundary moved outwards (`shift` up to 1) or inwards (down to -1).

    The nodes are ranked by their painted zone, then by the zones around them and their own suspicion. The two cuts
    between the zones slide along that ranking, so 0 gives back the painting and no node moves against the slider.
    """
    if not shift:
        return painted
    zones = np.frombuffer(painted, np.uint8)
    node, neighbour = neighbour_pairs(trained)
    around = _mean_by_node(trained, node, zones[neighbour])
    queue = np.lexsort((around + rankdata(trained.suspicion) / trained.nodes, zones))
    cuts = np.array([np.count_nonzero(zones < zone) for zone in (Zone.DOUBTFUL, Zone.SUSPECT)])
    room = cuts[0] if shift > 0 else trained.nodes - cuts[1]
    cuts -= round(shift * min(SLIDER_RANGE * trained.nodes, 0.8 * room))
    moved = np.empty_like(zones)
    moved[queue] = np.searchsorted(cuts, np.arange(trained.nodes), side="right")
    return moved.tobytes()


def _mean_by_node(trained: Map, node: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.bincount(node, values, trained.nodes) / np.bincount(node, minlength=trained.nodes).clip(1)
