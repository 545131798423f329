"""A stored network, laid out for the convolution kernel."""

import numpy as np

from oksa_fastpath.features.learned_settings import CELL
from oksa_fastpath.kernels.compiled import aligned
from oksa_fastpath.networks.convolution import LAYER, PLANE, TILE
from oksa_fastpath.networks.layers import LANES, Convolution, plane_shapes

_ROW_SLACK = 4 * TILE + 2  # pixels: the zeros at both ends, and what a last tile reads at the longest stride


class Network:
    def __init__(self, layers: list[Convolution]) -> None:
        self._shapes = plane_shapes(layers)
        self._leads = _leads(layers, [stride for stride, _ in self._shapes])
        self.lookahead = self._leads[0]  # input rows
        table = np.zeros(len(layers), LAYER)
        weights = aligned(sum(layer.weights.size for layer in layers), np.int16)
        weight = bias = 0
        for index, layer in enumerate(layers):
            size, _, _, outputs = layer.weights.shape
            in_pairs = layer.weights.reshape(-1, 2, outputs // LANES, LANES).transpose(2, 0, 3, 1)
            weights[weight : weight + in_pairs.size] = in_pairs.ravel()
            addend = -1 if layer.addend is None else layer.addend
            floor = 0 if layer.rectified else np.iinfo(np.int16).min
            table[index] = size, layer.stride, layer.source, addend, weight, bias, layer.shift, floor
            weight, bias = weight + in_pairs.size, bias + outputs
        self.parameters = table, weights, np.concatenate([layer.bias for layer in layers])

    def lay_out(self, width: int, step: int) -> tuple[np.ndarray, int]:
        """The planes for an input of this width that is taken `step` rows at a time, and the size of their arena."""
        planes, start = [], 0
        for (stride, channels), lead in zip(self._shapes, self._leads, strict=True):
            columns = -(-width // stride)
            pitch = -(-(columns + _ROW_SLACK) * channels // LANES) * LANES
            ring = 1 << (-(-step // stride) + lead).bit_length()
            planes.append((start, pitch, ring - 1, columns, channels, stride, lead))
            start += ring * pitch
        return np.array(planes, PLANE), start


def _leads(layers: list[Convolution], strides: list[int]) -> list[int]:
    """How many rows each plane must run ahead, for those after it to have all that they read."""
    leads = [0] * len(strides)
    for plane, layer in reversed(list(enumerate(layers, 1))):
        size = len(layer.weights)
        needed = (leads[plane] - 1) * layer.stride + size - (size - layer.stride + 1) // 2
        leads[layer.source] = max(leads[layer.source], needed)
        if layer.addend is not None:
            needed = -(-leads[plane] * strides[plane] // strides[layer.addend])
            leads[layer.addend] = max(leads[layer.addend], needed)
    leads[0] += -leads[0] % CELL  # so that a step takes whole blocks of input
    return leads
