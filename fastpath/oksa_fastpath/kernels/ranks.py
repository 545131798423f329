"""Order statistics for use inside kernels, where numba takes seconds to compile a sort."""

import numpy as np

from oksa_fastpath.kernels.compiled import step


@step
def nth_smallest(values: np.ndarray, rank: int) -> int:
    """Return sorted(values)[rank] of an int32 array, by bisecting the range of its values."""
    low = high = values[0]
    for k in range(len(values)):
        low, high = min(low, values[k]), max(high, values[k])
    while low < high:
        middle = np.int32((low + high) >> 1)
        count = np.int32(0)
        for k in range(len(values)):
            count += values[k] <= middle
        low, high = (low, middle) if count > rank else (np.int32(middle + 1), high)
    return low
