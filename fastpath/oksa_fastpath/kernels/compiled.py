"""How kernels are compiled, and how arrays are handed to them."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import overload

_PLAIN: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}  # division by zero is not checked
_KERNELS = Path(__file__).parent
_NO_CACHE = "kernels are compiled at each start"

# A step is called from kernels only. Leaving out its Python wrapper halves the time to compile it.
allocating_step = njit(**_PLAIN, no_cpython_wrapper=True)
# What allocates nothing does without reference counts.
step = njit(**_PLAIN, no_cpython_wrapper=True, _nrt=False)
# An array is seven arguments, so calling a small step would cost more than the step.
small_step = njit(**_PLAIN, no_cpython_wrapper=True, _nrt=False, forceinline=True)

log = logging.getLogger(__name__)


class _KernelCache(FunctionCache):
    """A kernel's compiled code on disk. A file that cannot be read or written only costs a compilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        """Numba would keep the code when a step in another file changes, and fail on a class that has a new name.

        So the cache's version, which it reads first, covers this folder, `networks` and the kernel's own. Those are
        where a kernel may take steps and constants from.
        """
        super().__init__(function)
        folders = _KERNELS, _KERNELS.with_name("networks"), Path(function.__code__.co_filename).parent
        self._cache_file._version += "".join(map(_digest, folders))

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the cached code, or None to have the kernel compiled."""
        rtsys.initialize(context)  # numba would set up its whole compiler, which takes a third of a command's start
        try:
            return self._load_overload(signature, context)
        except Exception:  # a power cut can truncate a file, and unpickling that may raise anything
            _warn_once("a file in the kernel cache is damaged; compiling again")
            self._drop_index()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Store the code, unless the disk is full or read-only."""
        try:
            self._save_overload(signature, compiled)
        except Exception as error:
            _warn_once(f"the kernel cache cannot be written ({getattr(error, 'strerror', error)}); {_NO_CACHE}")
            self._drop_index()  # it is written first, and may now name a file that holds an earlier version's code

    def _drop_index(self) -> None:
        """Empty this kernel's cache. Unlike numba's `flush`, this works on a full disk."""
        with suppress(OSError):
            Path(self._cache_file._index_path).unlink()


def kernel(function: Callable[..., Any], allocates: bool = False) -> Any:
    """Compile a function that Python calls. It runs without the GIL, and its code is cached on disk."""
    compiled = njit(**_PLAIN, nogil=True, _nrt=allocates)(function)
    try:
        compiled._cache = _KernelCache(function)
    except RuntimeError:  # numba finds no folder that it can write to
        _warn_once(f"the kernel cache has no writable folder; {_NO_CACHE}. Set NUMBA_CACHE_DIR to one")
    return compiled


def by_types(choose: Callable[..., Any]) -> Any:
    """Make a small step from a function that takes the arguments' numba types and returns the step's Python code."""
    overload(choose, jit_options={**_PLAIN, "_nrt": False, "forceinline": True}, prefer_literal=True)(choose)
    return choose


def allocating_kernel(function: Callable[..., Any]) -> Any:
    """Compile a `kernel` that creates arrays."""
    return kernel(function, allocates=True)


@cache
def _warn_once(text: str) -> None:
    log.warning("%s", text)


@cache
def _digest(folder: Path) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).hexdigest()


CACHE_LINE = 64


def read_only(array: np.ndarray, dtype: type = np.uint8) -> np.ndarray:
    """Return a read-only view in C order. Numba would compile a kernel again for each other kind of array."""
    view: np.ndarray = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view


def aligned(count: int, dtype: type) -> np.ndarray:
    """Return `count` zeros that start on a cache line, so that no vector straddles two."""
    size = count * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype)


def scratch(count: int) -> np.ndarray:
    """Return float32 working memory for one call: `count` values, after the `to_cache_line` that the kernel skips."""
    return np.empty(count + CACHE_LINE, np.float32)


@step
def to_cache_line(room: np.ndarray) -> int:
    """Return the index of the array's first element that starts a cache line."""
    return -int(room.ctypes.data) % CACHE_LINE // room.itemsize
