"""A copy that bypasses the cache. An ordinary one first reads what it overwrites, which takes as long again."""

from typing import Any

import numpy as np

from oksa_fastpath.kernels.compiled import CACHE_LINE, kernel, read_only, to_cache_line
from oksa_fastpath.kernels.vectors import INT32, Code, load, nothing, operation


def copy_past_cache(source: np.ndarray, target: np.ndarray) -> None:
    """Copy one uint8 array into another of the same shape, which must be in C order."""
    if source.shape != target.shape or not target.flags.c_contiguous:
        raise ValueError(f"cannot copy {source.shape} into {target.shape}")
    _copy(read_only(source).reshape(-1), target.reshape(-1))


@operation(nothing)
def _store_past_cache(code: Code, array: Any, index: Any, vector: Any) -> None:
    """Store a vector that fills one cache line, without bringing that into the cache."""
    instruction = code.builder.store(vector, code.pointer(0, array, index, CACHE_LINE), align=CACHE_LINE)
    instruction.set_metadata("nontemporal", code.builder.module.add_metadata([INT32(1)]))


@operation(nothing)
def _finish_stores(code: Code, _: Any) -> None:
    """Wait until those stores are done, or another core could see later stores before them."""
    code.builder.fence("seq_cst")


@kernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """target[:] = source. The bytes outside the target's whole cache lines are copied in the ordinary way."""
    start = min(to_cache_line(target), len(target))
    end = len(target) - (len(target) - start) % CACHE_LINE
    for at in range(start):
        target[at] = source[at]
    for at in range(start, end, CACHE_LINE):
        _store_past_cache(target, at, load(source, at, CACHE_LINE))
    for at in range(end, len(target)):
        target[at] = source[at]
    _finish_stores(target)
