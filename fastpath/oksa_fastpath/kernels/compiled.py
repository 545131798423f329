"""How kernels are compiled, and how arrays are handed to them."""

import numpy as np
from numba import njit

# Kernels allocate nothing, so they do without reference counts, and division by zero is not checked.
kernel = njit(cache=True, nogil=True, _nrt=False, error_model="numpy", no_cfunc_wrapper=True)
# A step is called from kernels only. Leaving out its Python wrapper halves the time to compile it.
step = njit(_nrt=False, error_model="numpy", no_cfunc_wrapper=True, no_cpython_wrapper=True)
allocating_step = njit(error_model="numpy", no_cfunc_wrapper=True, no_cpython_wrapper=True)
# An array is seven arguments, so calling a small step would cost more than the step.
small_step = njit(_nrt=False, error_model="numpy", no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True)

CACHE_LINE = 64


def read_only(array: np.ndarray, dtype: type = np.uint8) -> np.ndarray:
    """A C-ordered view. Numba would compile a kernel again for each other layout, and for arrays it may write to."""
    view = np.ascontiguousarray(array, dtype).view()
    view.setflags(False)
    return view


def aligned(count: int, dtype: type) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = count * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype)


def scratch(count: int) -> np.ndarray:
    """Room for one call, so that threads share nothing. The kernel skips the first floats, `to_cache_line`."""
    return np.empty(count + CACHE_LINE, np.float32)


@step
def to_cache_line(room: np.ndarray) -> int:
    return -np.int64(room.ctypes.data) % CACHE_LINE // room.itemsize
