"""How kernels are compiled, and how arrays are handed to them."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_PLAIN: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}  # division by zero is not checked

# A step is called from kernels only. Leaving out its Python wrapper halves the time to compile it.
allocating_step = njit(**_PLAIN, no_cpython_wrapper=True)
# What allocates nothing does without reference counts.
step = njit(**_PLAIN, no_cpython_wrapper=True, _nrt=False)
# An array is seven arguments, so calling a small step would cost more than the step.
small_step = njit(**_PLAIN, no_cpython_wrapper=True, _nrt=False, forceinline=True)


class _KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        """Numba would keep the code when a step in another file changes, and fail on a class that has a new name.

        So the cache's version, which it reads first, covers this folder and the kernel's own. Those are where a kernel
        may take steps and constants from.
        """
        super().__init__(function)
        self._cache_file._version += _digest(Path(__file__).parent) + _digest(
            Path(function.__code__.co_filename).parent
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first set its whole compiler up, which is a third of the time that a command takes to start."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def kernel(function: Callable[..., Any], allocates: bool = False) -> Any:
    """Called from Python, without the GIL, and cached on disk."""
    compiled = njit(**_PLAIN, nogil=True, _nrt=allocates)(function)
    compiled._cache = _KernelCache(function)
    return compiled


def allocating_kernel(function: Callable[..., Any]) -> Any:
    return kernel(function, allocates=True)


@cache
def _digest(folder: Path) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).hexdigest()


CACHE_LINE = 64


def read_only(array: np.ndarray, dtype: type = np.uint8) -> np.ndarray:
    """A C-ordered view. Numba would compile a kernel again for each other layout, and for arrays it may write to."""
    view: np.ndarray = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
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
    return -int(room.ctypes.data) % CACHE_LINE // room.itemsize
