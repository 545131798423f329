"""A stored convolutional network, ready to run on whole images or down a face as its rows arrive."""

import numpy as np

from oksa_fastpath.kernels.compiled import aligned
from oksa_fastpath.networks.convolution import LAYER, PLANE, TILE, run_step
from oksa_fastpath.networks.layers import LANES, Convolution, plane_shapes

_ROW_SLACK = 4 * TILE + 2  # pixels: the zeros at both ends, and what a last tile reads at the longest stride


class Network:
    """Inputs and outputs are int16 [rows, columns, channels]. Threads may share a network, but not a stream."""

    def __init__(self, layers: list[Convolution]) -> None:
        self._shapes = plane_shapes(layers)
        self.stride, self.channels = self._shapes[-1]  # of the output
        self._leads = _leads(layers, [stride for stride, _ in self._shapes])
        self.lookahead = self._leads[0]  # input rows that the output reads past its own, in whole output rows
        self._parameters = _pack_parameters(layers)

    def run(self, images: np.ndarray) -> np.ndarray:
        """Return the outputs for a batch of images of one size, int16 [images, rows, columns, channels]."""
        _, height, width, _ = images.shape
        coarsest = max(stride for stride, _ in self._shapes)
        return self.stream(width, -(-height // coarsest) * coarsest).advance_batch(images, height)

    def stream(self, width: int, step: int) -> "NetworkStream":
        """Begin an input of this width, whose output is to be computed for `step` input rows at a time.

        The step is a multiple of every plane's stride.
        """
        planes, size = [], 0
        for (stride, channels), lead in zip(self._shapes, self._leads, strict=True):
            columns = -(-width // stride)
            pitch = -(-(columns + _ROW_SLACK) * channels // LANES) * LANES
            ring = 1 << (-(-step // stride) + lead).bit_length()
            planes.append((size, pitch, ring - 1, columns, channels, stride, lead))
            size += ring * pitch
        return NetworkStream(self, (*self._parameters, np.array(planes, PLANE), aligned(size, np.int16)), width, step)


class NetworkStream:
    """One input on its way through a network. It keeps the rows that later steps read, so none is computed twice."""

    def __init__(self, network: Network, state: tuple[np.ndarray, ...], width: int, step: int) -> None:
        self._network, self._state, self._step = network, state, step
        self._row_shape = -(-width // network.stride), network.channels
        self.position = 0  # the input rows whose output has been returned

    def wanted_rows(self, height: int) -> range:
        """Return the input rows that the next step takes, when the input has `height` rows so far."""
        first = self.position + self._network.lookahead if self.position else 0
        return range(min(first, height), min(self.position + self._step + self._network.lookahead, height))

    def advance(self, rows: np.ndarray, height: int) -> np.ndarray:
        """Take the `wanted_rows`, and return the output for one step. Only an input that has ended may fall short."""
        return np.asarray(self.advance_batch(rows[None], height)[0])

    def advance_batch(self, inputs: np.ndarray, height: int) -> np.ndarray:
        """The same for several inputs, each of which fits in one step."""
        count, rows, columns, channels = inputs.shape
        start, stop = self.position, self.position + self._step
        output_rows = -(-(min(stop, height) - start) // self._network.stride)
        outputs = np.empty((count, output_rows, self._row_shape[0] * self._row_shape[1]), np.int16)
        run_step(*self._state, inputs.reshape(count, rows, columns * channels), start, stop, height, outputs)
        self.position = stop
        return outputs.reshape(count, output_rows, *self._row_shape)


def _pack_parameters(layers: list[Convolution]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the table of layers, the weights in the order that the kernel reads them, and the biases."""
    table = np.zeros(len(layers), LAYER)
    weights = aligned(sum(layer.weights.size for layer in layers), np.int16)
    weight = bias = 0
    for index, layer in enumerate(layers):
        size, _, _, outputs = layer.weights.shape
        in_pairs = layer.weights.reshape(-1, 2, outputs // LANES, LANES).transpose(2, 0, 3, 1)
        weights[weight : weight + in_pairs.size] = in_pairs.ravel()
        residual = -1 if layer.residual_from is None else layer.residual_from
        floor = 0 if layer.relu else np.iinfo(np.int16).min
        table[index] = size, layer.stride, layer.source, residual, weight, bias, layer.shift, floor
        weight, bias = weight + in_pairs.size, bias + outputs
    return table, weights, np.concatenate([layer.bias for layer in layers])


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
