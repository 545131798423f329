"""Ways to find a vector's best matching node."""

import numpy as np

from oksa_fastpath.search.exhaustive import Exhaustive as Search


def make_search(name: str, codebook: np.ndarray, columns: int, rows: int, cells: np.ndarray) -> Search:
    return Search(codebook)
