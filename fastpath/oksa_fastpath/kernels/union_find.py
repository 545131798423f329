"""Disjoint sets, kept as an array that holds each member's parent."""

import numpy as np

from oksa_fastpath.kernels.compiled import small_step


@small_step
def find_root(parents: np.ndarray, member: int) -> int:
    """Return the root of a member's set, which is its own parent. The path to it is halved on the way."""
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member
