"""A stored convolutional network, ready to run on whole images or down a face as its rows arrive."""

from collections import deque
from functools import lru_cache

import numpy as np

from oksa_fastpath.kernels.compiled import CACHE_LINE, aligned
from oksa_fastpath.networks.convolution import LAYER, PLANE, TILE, channel_groups, run_steps
from oksa_fastpath.networks.layers import Convolution, plane_shapes

_ROW_SLACK = 4 * TILE + 2  # pixels: the zeros at both ends, and what a last tile reads at the longest stride


class Network:
    """Inputs and outputs are [rows, columns, channels] of `dtype`. Threads may share a network, but not a stream."""

    def __init__(self, layers: list[Convolution]) -> None:
        self._shapes = plane_shapes(layers)
        self.stride, self.channels = self._shapes[-1]  # of the output
        self.dtype = np.int16 if layers[0].scales is None else np.uint8
        self._leads = _leads(layers, [stride for stride, _ in self._shapes])
        self.lookahead = self._leads[0]  # input rows that the output reads past its own, in whole output rows
        self._parameters = _pack_parameters(layers)
        self._lay_out = lru_cache(maxsize=16)(self._plan_planes)

    def run(self, images: np.ndarray) -> np.ndarray:
        """Return the outputs for a batch of images of one size, [images, rows, columns, channels]."""
        _, height, width, _ = images.shape
        coarsest = max(stride for stride, _ in self._shapes)
        return self.stream(width, -(-height // coarsest) * coarsest).advance_batch(images, height, 1)

    def stream(self, width: int, step: int) -> "NetworkStream":
        """Begin an input of this width, to be taken `step` rows at a time: a multiple of every plane's stride."""
        return NetworkStream(self, self._parameters, self._lay_out(width, step), width, step)

    def _plan_planes(self, width: int, step: int) -> "_Arenas":
        planes, size = [], 0
        for (stride, channels), lead in zip(self._shapes, self._leads, strict=True):
            columns = -(-width // stride)
            pitch = -(-(columns + _ROW_SLACK) * channels // CACHE_LINE) * CACHE_LINE
            ring = 1 << (-(-step // stride) + lead).bit_length()
            planes.append((size, pitch, ring - 1, columns, channels, stride, lead))
            size += ring * pitch
        return _Arenas(np.array(planes, PLANE), size, self.dtype)


class _Arenas:
    """The memory for the planes of one width. A used arena serves again, as no kernel disturbs the zeros that pad."""

    def __init__(self, planes: np.ndarray, size: int, dtype: type) -> None:
        self.planes, self._size, self._dtype = planes, size, dtype
        self.spare: deque[np.ndarray] = deque(maxlen=4)

    def take(self) -> np.ndarray:
        try:
            return self.spare.pop()
        except IndexError:
            return aligned(self._size, self._dtype)


class NetworkStream:
    """One input on its way through a network. It keeps the rows that later steps read, so none is computed twice."""

    def __init__(
        self, network: Network, parameters: tuple[np.ndarray, ...], arenas: _Arenas, width: int, step: int
    ) -> None:
        self._network, self._arenas, self._step = network, arenas, step
        self._state = *parameters, arenas.planes, arenas.take()
        self._row_shape = -(-width // network.stride), network.channels
        self.position = 0  # the input rows whose output has been returned

    def __del__(self) -> None:
        self._arenas.spare.append(self._state[-1])

    def wanted_rows(self, height: int, steps: int = 1) -> range:
        """Return the input rows that the next steps take, when the input has `height` rows so far."""
        first = self.position + self._network.lookahead if self.position else 0
        return range(min(first, height), min(self.position + steps * self._step + self._network.lookahead, height))

    def advance(self, rows: np.ndarray, height: int, steps: int = 1) -> np.ndarray:
        """Take the `wanted_rows`, and return the output of those steps. Only an input that has ended may fall short."""
        output: np.ndarray = self.advance_batch(rows[None], height, steps)[0]
        return output

    def advance_batch(self, inputs: np.ndarray, height: int, steps: int) -> np.ndarray:
        """The same for several inputs, each from its first row."""
        count, rows, columns, channels = inputs.shape
        start, stop = self.position, self.position + steps * self._step
        output_rows = -(-(min(stop, height) - start) // self._network.stride)
        outputs = np.empty((count, output_rows, self._row_shape[0] * self._row_shape[1]), self._network.dtype)
        inputs = inputs.reshape(count, rows, columns * channels)
        run_steps(*self._state, inputs, start, stop, self._step, height, outputs)
        self.position = stop
        return outputs.reshape(count, output_rows, *self._row_shape)


def _pack_parameters(layers: list[Convolution]) -> tuple[np.ndarray, ...]:
    """Return the table of layers; the weights as 32-bit groups, in the order that they are read; biases; scales."""
    table = np.zeros(len(layers), LAYER)
    weights = aligned(sum(layer.weights.nbytes for layer in layers) // 4, np.int32)
    weight = bias = 0
    for index, layer in enumerate(layers):
        size, _, _, outputs = layer.weights.shape
        residual = -1 if layer.residual_from is None else layer.residual_from
        floor = 0 if layer.relu else np.iinfo(np.int16).min
        table[index] = size, layer.stride, layer.source, residual, weight, bias, layer.shift, floor
        groups = layer.weights.reshape(-1, 4 // layer.weights.itemsize, outputs).transpose(0, 2, 1)
        for channels in channel_groups(outputs):
            packed = np.ascontiguousarray(groups[:, channels]).view(np.int32).ravel()
            weights[weight : weight + len(packed)] = packed
            weight += len(packed)
        bias += outputs
    scales = [np.zeros((2, len(layer.bias)), np.float32) if layer.scales is None else layer.scales for layer in layers]
    return table, weights, np.concatenate([layer.bias for layer in layers]), np.hstack(scales)


def _leads(layers: list[Convolution], strides: list[int]) -> list[int]:
    """Return how many rows each plane must run ahead, for those after it to have all that they read."""
    leads = [0] * len(strides)
    for plane, layer in reversed(list(enumerate(layers, 1))):
        size = len(layer.weights)
        needed = (leads[plane] - 1) * layer.stride + size - (size - layer.stride + 1) // 2
        leads[layer.source] = max(leads[layer.source], needed)
        if layer.residual_from is not None:
            needed = -(-leads[plane] * strides[plane] // strides[layer.residual_from])
            leads[layer.residual_from] = max(leads[layer.residual_from], needed)
    leads[0] += -leads[0] % strides[-1]
    return leads
