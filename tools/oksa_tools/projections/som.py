"""The self-organizing map, trained in batches."""

import numpy as np
from scipy import sparse

from oksa_fastpath.search import make_search
from oksa_tools.projections.projection import Projection


def fit_som(vectors: np.ndarray, weights: np.ndarray, columns: int, rows: int, rng: np.random.Generator) -> Projection:
    cells = np.arange(columns * rows, dtype=np.int32)
    mean = np.average(vectors, 0, weights)
    spreads, axes = np.linalg.eigh(np.atleast_2d(np.cov(vectors.T, aweights=weights, ddof=0)))
    axes = (axes * np.sqrt(spreads.clip(0))).T[::-1]
    down, across = np.meshgrid(np.linspace(-1, 1, rows), np.linspace(-1, 1, columns), indexing="ij")
    codebook = mean + across.reshape(-1, 1) * axes[0] + down.reshape(-1, 1) * axes[min(1, len(axes) - 1)]
    for step, radius in enumerate(np.geomspace(max(columns, rows) / 4, 0.5, 24)):
        some = rng.permutation(len(vectors))[: 20 * len(cells)] if step < 20 else slice(None)
        batch, weight = vectors[some], weights[some]
        nodes, _ = make_search("fastest", codebook.astype(np.float32), columns, rows, cells).nearest(batch)
        members = sparse.csc_array((weight, nodes, np.arange(len(batch) + 1)), (len(cells), len(batch)))
        sums = np.c_[members @ batch, members.sum(1)].reshape(rows, columns, -1)
        near = [np.exp(-0.5 * (np.subtract.outer(range(n), range(n)) / radius) ** 2) + 1e-30 for n in (rows, columns)]
        sums = (near[1] @ np.tensordot(near[0], sums, 1)).reshape(len(cells), -1)
        codebook = sums[:, :-1] / sums[:, -1:]
    return Projection(codebook.astype(np.float32), cells)
