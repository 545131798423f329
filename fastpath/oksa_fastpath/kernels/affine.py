"""Computes `vectors @ weights + bias` a few rows at a time. Unlike BLAS, it rounds a row alike in any batch."""

import numpy as np

from oksa_fastpath.kernels.compiled import aligned, small_step
from oksa_fastpath.kernels.vectors import load, maximum, multiply_add, splat, store

# The sums that are worked on at once. They fill 12 of the 16 registers of AVX2.
ROWS = 6
COLUMNS = 16


def padded(count: int, multiple: int = COLUMNS) -> int:
    """Return `count` rounded up to a multiple."""
    return -(-count // multiple) * multiple


def pack_layers(*layers: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """Lay out layers, each of weights [inputs, outputs] and a bias [outputs], in the order that `affine` reads them.

    They follow each other in one flat float32 array. Each is [outputs / COLUMNS, 1 + inputs, COLUMNS], its bias first.
    """
    packed = aligned(sum((1 + len(weights)) * padded(len(bias)) for weights, bias in layers), np.float32)
    start = 0
    for weights, bias in layers:
        table = np.zeros((1 + len(weights), padded(len(bias))), np.float32)
        table[0, : len(bias)], table[1:, : len(bias)] = bias, weights
        packed[start : start + table.size] = table.reshape(len(table), -1, COLUMNS).swapaxes(0, 1).ravel()
        start += table.size
    return packed


@small_step
def affine(
    source: np.ndarray, stride: int, inputs: int, packed: np.ndarray, outputs: int, floor: float, target: np.ndarray
) -> None:
    """Apply one packed layer to ROWS rows of `source`. All arrays are flat float32, and `outputs` is padded.

    target[r outputs + j] = max(floor, bias[j] + sum over k < inputs of source[r stride + k] weights[k, j])
    """
    at, lowest = 0, splat(floor, COLUMNS)
    for column in range(0, outputs, COLUMNS):
        a = b = c = d = e = f = load(packed, at, COLUMNS)
        for k in range(inputs):
            at += COLUMNS
            weights = load(packed, at, COLUMNS)
            a = multiply_add(splat(source[np.uint64(k)], COLUMNS), weights, a)
            b = multiply_add(splat(source[np.uint64(k + stride)], COLUMNS), weights, b)
            c = multiply_add(splat(source[np.uint64(k + 2 * stride)], COLUMNS), weights, c)
            d = multiply_add(splat(source[np.uint64(k + 3 * stride)], COLUMNS), weights, d)
            e = multiply_add(splat(source[np.uint64(k + 4 * stride)], COLUMNS), weights, e)
            f = multiply_add(splat(source[np.uint64(k + 5 * stride)], COLUMNS), weights, f)
        at += COLUMNS
        store(target, column, maximum(a, lowest))
        store(target, column + outputs, maximum(b, lowest))
        store(target, column + 2 * outputs, maximum(c, lowest))
        store(target, column + 3 * outputs, maximum(d, lowest))
        store(target, column + 4 * outputs, maximum(e, lowest))
        store(target, column + 5 * outputs, maximum(f, lowest))
