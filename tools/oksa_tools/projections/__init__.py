"""The ways to lay vectors out on a map (thesis 5). Importing this package loads neither numba nor scikit-learn.

A number without a source is our own choice. A recipe stores the finished codebook, so changing one alters only the maps
that are trained afterwards.
"""

from importlib import import_module

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_tools.projections.projection import Projection, WeightedSamples

# These fill every cell, and give a look as much of the map as it has weight.
LATTICES = {"som": "som.fit_som", "ts-som": "ts_som.fit_ts_som", "gtm": "gtm.fit_gtm"}
# These keep distances and leave cells empty, so that clusters and outliers stand apart.
SCATTERS = {
    "pca": "manifolds.by_pca",
    "mds": "mds.by_kruskal",
    "sammon": "mds.by_sammon",
    "mds-local": "mds.by_relative_error",
    "isomap": "manifolds.by_isomap",
    "lle": "manifolds.by_lle",
}
PROJECTIONS = LATTICES | SCATTERS


def check_projection(name: str) -> None:
    """Raise `OksaError`, with the names to choose from, unless there is such a projection."""
    if name not in PROJECTIONS:
        raise OksaError(f"there is no projection {name!r}; use one of {', '.join(PROJECTIONS)}")


def project(
    name: str, vectors: np.ndarray, weights: np.ndarray | None, columns: int, rows: int, seed: int
) -> Projection:
    """Train a map of `columns` by `rows` cells on `vectors` [samples, dimensions].

    A vector with twice the weight counts as two, and None weighs all alike. The same seed gives the same map.
    """
    check_projection(name)
    samples = WeightedSamples.of(vectors, weights, seed)
    module, _, function = PROJECTIONS[name].partition(".")
    method = getattr(import_module(f"{__name__}.{module}"), function)
    if name in LATTICES:
        return Projection(method(samples, columns, rows).astype(np.float32), np.arange(columns * rows, dtype=np.int32))
    return import_module(f"{__name__}.scatter").scatter(samples, columns, rows, method)
