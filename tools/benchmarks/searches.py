"""Timing the node searches, as in Tables 16 and 17 of the thesis."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from oksa_fastpath.search import EXACT, make_search
from oksa_tools.benchmarks.timing import median_ms, side_by_side
from oksa_tools.projections import project
from oksa_tools.tables import Row

SIZES = (12, 8), (18, 12), (27, 18), (36, 24), (45, 30)
BEAMS = (
    "ts-som:1",
    "mean-tree:1",
    "mean-tree:2",
    "mean-tree:3",
    "focused-sparse:2",
    "focused-sparse:3",
    "focused-sparse:4",
)


class SearchCase:
    """A map of `size` (columns, rows) trained on some of the features, and the board's vectors to place on it."""

    def __init__(
        self, training: np.ndarray, board: np.ndarray, size: tuple[int, int], features: int, projection: str = "som"
    ) -> None:
        chosen = np.linspace(0, training.shape[1] - 1, features).round().astype(int)
        self.vectors = np.ascontiguousarray(board[:, chosen])
        self.codebook, cells = project(projection, training[:, chosen], None, *size, 0)
        self.search = partial(make_search, codebook=self.codebook, columns=size[0], rows=size[1], cells=cells)
        self.title: Row = {"map": f"{size[0]}x{size[1]}", "features": features}

    def by_blas(self) -> np.ndarray:
        """Return each vector's nearest node as the peers find it, by a matrix product and `argmin`."""
        return ((self.codebook * self.codebook).sum(1) - 2 * self.vectors @ self.codebook.T).argmin(1)


def against_blas(case: SearchCase) -> Row:
    """Time the default search and BLAS side by side."""
    times = side_by_side({"ours": partial(case.search("fastest").nearest, case.vectors), "blas": case.by_blas}, 15)
    ratio = times["blas"] / times["ours"]
    return {**case.title, "fastest, ms": times["ours"], "BLAS and argmin, ms": times["blas"], "times as fast": ratio}


def exact_rows(case: SearchCase) -> Iterator[Row]:
    """Time each exact search, and count the share of the nodes that it excludes unseen."""
    for name in EXACT:
        job = partial(case.search(name).nearest_counted, case.vectors)
        excluded = 1 - job()[2] / len(case.vectors) / len(case.codebook)
        yield {**case.title, "search": name, "ms": median_ms(job, 3), "nodes excluded, %": max(100 * excluded, 0.0)}


def approximate_row(case: SearchCase, name: str) -> Row:
    """Time an approximate search, and measure how far its nodes are from the best ones."""
    job = partial(case.search(name).nearest, case.vectors)
    found, best = np.sqrt(job()[1]), np.sqrt(case.search("fastest").nearest(case.vectors)[1])
    return {
        "map": case.title["map"],
        "search": name,
        "ms": median_ms(job, 3),
        "not the best node (O), %": float(100 * np.mean(found > best)),
        "more quantisation error (I), %": float(100 * (found.sum() / best.sum() - 1)),
    }
