"""The ways to lay vectors out on a map (thesis 5). This file imports neither numba nor scikit-learn."""

from importlib import import_module

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_tools.projections.projection import Projection

PROJECTIONS = {"som": ("som", "fit_som")}


def project(
    name: str, vectors: np.ndarray, weights: np.ndarray | None, columns: int, rows: int, seed: int
) -> Projection:
    """A map of `vectors`. A vector with twice the weight counts as two; None weighs all alike."""
    if name not in PROJECTIONS:
        raise OksaError(f"there is no projection {name!r}; use one of {', '.join(PROJECTIONS)}")
    module, function = PROJECTIONS[name]
    fit = getattr(import_module(f"{__name__}.{module}"), function)
    weights = np.ones(len(vectors)) if weights is None else np.asarray(weights, np.float64)
    return fit(np.ascontiguousarray(vectors, np.float32), weights, columns, rows, np.random.default_rng(seed))
