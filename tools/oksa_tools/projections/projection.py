from typing import NamedTuple

import numpy as np


class Projection(NamedTuple):
    codebook: np.ndarray  # float32 [nodes, dimensions]
    cells: np.ndarray  # int32 [nodes], ascending: row * columns + column
