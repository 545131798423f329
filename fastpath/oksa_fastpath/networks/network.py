"""A stored convolutional network, ready to run on whole images or down a face as its rows arrive."""

from collections import deque
from functools import lru_cache

import numpy as np

from oksa_fastpath.kernels.compiled import CACHE_LINE, aligned
from oksa_fastpath.networks.convolution import LAYER, PLANE, TILE, channel_groups, run_images
from oksa_fastpath.networks.layers import STEP_ROWS, Convolution, plane_shapes

_ROW_SLACK = 4 * TILE + 2  # pixels: the zeros at both ends, and what a last tile reads at the longest stride
_OUTPUT_HISTORY = 2  # rows of the last plane that stay for one more step, so that each can be read with its neighbours


class Network:
    """Inputs and outputs are [rows, columns, channels] of `dtype`. Threads may share a network, but not a workspace."""

    def __init__(self, layers: list[Convolution]) -> None:
        self._shapes = plane_shapes(layers)
        self.stride, self.channels = self._shapes[-1]  # of the output
        self.dtype = np.int16 if layers[0].scales is None else np.uint8
        self._leads, self._histories = _reaches(layers, [stride for stride, _ in self._shapes])
        self.lookahead = self._leads[0]  # input rows that the output reads past its own, in whole output rows
        self._parameters = _pack_parameters(layers)
        self._lay_out = lru_cache(maxsize=16)(self._plan_planes)

    def run(self, images: np.ndarray) -> np.ndarray:
        """Return the outputs for a batch of images of one size, [images, rows, columns, channels]."""
        count, height, width, channels = images.shape
        rows, columns, workspace = -(-height // self.stride), -(-width // self.stride), self.workspace(width)
        outputs = np.empty((count, rows, columns * self.channels), self.dtype)
        run_images(workspace.program, images.reshape(count, height, width * channels), outputs)
        return outputs.reshape(count, rows, columns, self.channels)

    def workspace(self, width: int) -> "Workspace":
        """Return the memory for one input of this width."""
        planes, size, spare = self._lay_out(width)
        try:
            return Workspace(spare.pop(), spare)
        except IndexError:
            return Workspace((*self._parameters, planes, aligned(size, self.dtype)), spare)

    def _plan_planes(self, width: int) -> tuple[np.ndarray, int, deque[tuple[np.ndarray, ...]]]:
        planes, size = [], 0
        for (stride, channels), lead, history in zip(self._shapes, self._leads, self._histories, strict=True):
            columns = -(-width // stride)
            pitch = -(-(columns + _ROW_SLACK) * channels // CACHE_LINE) * CACHE_LINE
            ring = 1 << (STEP_ROWS // stride + history - 1).bit_length()
            planes.append((size, pitch, ring - 1, columns, channels, stride, lead))
            size += ring * pitch
        return np.array(planes, PLANE), size, deque(maxlen=4)


class Workspace:
    """The fields of a `Program`, with an arena of its own. That serves again, as no kernel disturbs its padding."""

    def __init__(self, program: tuple[np.ndarray, ...], spare: deque[tuple[np.ndarray, ...]]) -> None:
        self.program, self._spare = program, spare  # Numba takes microseconds to tell the type of a named tuple.

    def __del__(self) -> None:
        self._spare.append(self.program)


def pack_groups(weights: np.ndarray) -> np.ndarray:
    """Return int32 [groups of inputs, outputs] for weights [..., outputs], as `add_products` takes them."""
    groups = weights.reshape(-1, 4 // weights.itemsize, weights.shape[-1]).transpose(0, 2, 1)
    return np.ascontiguousarray(groups).view(np.int32)[..., 0]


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
        for channels in channel_groups(outputs):
            packed = pack_groups(layer.weights[..., channels]).ravel()
            weights[weight : weight + len(packed)] = packed
            weight += len(packed)
        bias += outputs
    scales = [np.zeros((2, len(layer.bias)), np.float32) if layer.scales is None else layer.scales for layer in layers]
    return table, weights, np.concatenate([layer.bias for layer in layers]), np.hstack(scales)


def _reaches(layers: list[Convolution], strides: list[int]) -> tuple[list[int], list[int]]:
    """Return how many rows each plane must run ahead of the output, and how many of its earlier rows a step reads."""
    leads, oldest = [0] * len(strides), [[-_OUTPUT_HISTORY] if n == len(layers) else [] for n in range(len(strides))]
    for plane, layer in reversed(list(enumerate(layers, 1))):
        size = len(layer.weights)
        top = leads[plane] * layer.stride - (size - layer.stride + 1) // 2
        leads[layer.source] = max(leads[layer.source], top - layer.stride + size)
        oldest[layer.source].append(top)
        if (residual := layer.residual_from) is not None:
            leads[residual] = max(leads[residual], -(-leads[plane] * strides[plane] // strides[residual]))
            oldest[residual].append(leads[plane] * strides[plane] // strides[residual])
    leads[0] += -leads[0] % strides[-1]
    return leads, [lead - min([lead, *read]) for lead, read in zip(leads, oldest, strict=True)]
