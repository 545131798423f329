"""A multilayer perceptron in float32, such as the embedding from features to the space of a map's codebook."""

import numpy as np

from oksa_fastpath.kernels.affine import COLUMNS, ROWS, affine, pack_layers, padded
from oksa_fastpath.kernels.compiled import kernel, read_only, scratch, to_cache_line
from oksa_fastpath.kernels.prefetch import prefetch
from oksa_fastpath.kernels.vectors import load, load_some, multiply_add, splat, store
from oksa_fastpath.networks.layers import Layer

_ROWS_AHEAD = 2 * ROWS
_NARROW = 8  # outputs


class DenseNetwork:
    """Runs dense layers with a ReLU between them. A vector's result is the same to the last bit in any batch."""

    def __init__(self, layers: list[Layer]) -> None:
        weights, bias = layers[0].weights, layers[0].bias
        self._inputs, self._outputs = len(weights), len(layers[-1].bias)
        self._widths = np.array([self._inputs, *(len(layer.bias) for layer in layers)])
        self._room = 2 * ROWS * padded(int(self._widths.max()))
        self._diagonal = len(layers) == 1 and np.array_equal(weights, np.diag(weights.diagonal()))
        # One narrow layer, such as the embedding of learned features, skips the inputs that have no weight.
        self._used = np.flatnonzero(weights.any(axis=1)) if len(layers) == 1 and self._outputs <= _NARROW else None
        if self._diagonal:
            self._packed = pack_layers((weights.diagonal()[None], bias))
        else:
            self._packed = pack_layers(*((layer.weights, layer.bias) for layer in layers))

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """Return float32 [n, outputs] for float32 [n, inputs]."""
        vectors = read_only(vectors, np.float32)
        if vectors.shape[1:] != (self._inputs,):
            raise ValueError(f"the embedding takes {self._inputs} features, not an array of {vectors.shape}")
        # Rows are written in order, in whole registers, so the last needs room to spill into.
        out = np.empty(len(vectors) * self._outputs + COLUMNS, np.float32)
        if self._diagonal:
            _scale(vectors, self._packed, out)
        elif self._used is not None:
            _run_narrow(vectors, self._packed, self._used, self._outputs, out)
        else:
            _run_layers(vectors, self._packed, self._widths, scratch(self._room), self._room // 2, out)
        return out[:-COLUMNS].reshape(-1, self._outputs)


@kernel
def _scale(vectors: np.ndarray, packed: np.ndarray, out: np.ndarray) -> None:
    count, width = vectors.shape
    for row in range(count):
        for k in range(0, width, COLUMNS):
            values = load_some(vectors, row * width + k, width - k, COLUMNS)
            bias, weights = load(packed, 2 * k, COLUMNS), load(packed, 2 * k + COLUMNS, COLUMNS)
            store(out, row * width + k, multiply_add(values, weights, bias))


@kernel
def _run_narrow(vectors: np.ndarray, packed: np.ndarray, used: np.ndarray, outputs: int, out: np.ndarray) -> None:
    """The sums of `affine` in the same order, four rows at a time."""
    last = len(vectors) - 1
    for row in range(0, len(vectors), 4):
        p, q, r, s = vectors[row], vectors[min(row + 1, last)], vectors[min(row + 2, last)], vectors[min(row + 3, last)]
        a = b = c = d = load(packed, 0, _NARROW)
        for k in used:
            weights, at = load(packed, (1 + k) * COLUMNS, _NARROW), np.uint64(k)
            a, b = multiply_add(splat(p[at], _NARROW), weights, a), multiply_add(splat(q[at], _NARROW), weights, b)
            c, d = multiply_add(splat(r[at], _NARROW), weights, c), multiply_add(splat(s[at], _NARROW), weights, d)
        store(out, row * outputs, a)
        store(out, min(row + 1, last) * outputs, b)
        store(out, min(row + 2, last) * outputs, c)
        store(out, min(row + 3, last) * outputs, d)


@kernel
def _run_layers(
    vectors: np.ndarray, packed: np.ndarray, widths: np.ndarray, room: np.ndarray, half: int, out: np.ndarray
) -> None:
    count, features = vectors.shape
    room = room[to_cache_line(room) :]
    for first in range(0, count, ROWS):
        source, target = room, room[half:]
        stride, start, last = features, 0, (count - first) * features
        for k in range(0, ROWS * features, COLUMNS):
            at = first * features + k
            prefetch(np.int64(vectors.ctypes.data) + (at + _ROWS_AHEAD * features) * vectors.itemsize)
            whole = k + COLUMNS <= last
            store(source, k, load(vectors, at, COLUMNS) if whole else load_some(vectors, at, last - k, COLUMNS))
        for layer in range(1, len(widths)):
            inputs, outputs = widths[layer - 1], -(-widths[layer] // COLUMNS) * COLUMNS
            floor = np.float32(0 if layer < len(widths) - 1 else -np.inf)
            affine(source, stride, inputs, packed[start:], outputs, floor, target)
            source, target, stride, start = target, source, outputs, start + (1 + inputs) * outputs
        for row in range(min(ROWS, count - first)):
            for k in range(0, stride, COLUMNS):
                store(out, (first + row) * widths[-1] + k, load(source, row * stride + k, COLUMNS))
