"""The layers of a network, as a recipe stores them. This module imports no numba, so a recipe loads quickly."""

import numpy as np

from oksa_fastpath.storage import Stored, always_stored

LANES = 16  # a convolution's output channels come in multiples of this
MAX_LAYERS, MAX_CHANNELS, MAX_STRIDE = 32, 512, 32
STEP_ROWS = MAX_STRIDE  # rows of its input that a network takes at a time
BYTE_WEIGHT_LIMIT = 64  # two products of such a weight and a byte fit in 16 bits, as AVX2 needs
_SHAPES = {(1, 1), (3, 1), (3, 2), (2, 2), (4, 4)}  # kernel size and stride


def check_array(name: str, array: np.ndarray, dtype: type, *shape: int | None) -> None:
    """Raise ValueError unless the array is finite and has this type and shape. None stands for any length but 0.

    Kernels trust their arrays, so whatever comes from a file is checked here.
    """
    fits = array.ndim == len(shape) and all(n > 0 and m in (n, None) for n, m in zip(array.shape, shape, strict=True))
    if array.dtype != dtype or not fits:
        raise ValueError(f"{name} is {array.dtype}{list(array.shape)}, not {np.dtype(dtype)}{list(shape)}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds values that are not finite")


class Layer(Stored, frozen=True, eq=False):
    """A dense layer: `vectors @ weights + bias`. A ReLU stands between two layers of a list."""

    weights: np.ndarray  # float32 [inputs, outputs]
    bias: np.ndarray  # float32 [outputs]

    def __post_init__(self) -> None:
        check_array("weights", self.weights, np.float32, None, None)
        check_array("bias", self.bias, np.float32, self.weights.shape[1])


def check_layers(name: str, layers: list[Layer], inputs: int) -> int:
    """Return the outputs of a perceptron that takes so many inputs, or raise ValueError unless its layers fit."""
    if not layers:
        raise ValueError(f"{name} has no layer")
    for layer in layers:
        check_array(name, layer.weights, np.float32, inputs, None)
        inputs = len(layer.bias)
    return inputs


class Convolution(Stored, frozen=True, kw_only=True, eq=False):
    """An integer convolution, in bytes if it has `scales` and else in 16 bits. With sum = weights * source + bias:

    uint8 result = clip(truncate(sum * scales[0] + residual * scales[1]), 0, 255)
    int16 result = clip((sum >> shift) + residual, 0 if relu else -32768, 32767)

    A plane is one of the network's feature maps. Plane 0 is the input, and layer n makes plane n + 1.
    """

    weights: np.ndarray  # int8 or int16 [rows, columns, channels in, channels out]
    bias: np.ndarray  # int32 [channels out]
    shift: int
    stride: int
    source: int  # the plane that is convolved
    # A plane that is added to the result. It has the result's resolution, or half of it and is then upsampled.
    residual_from: int | None = always_stored(None, name="addend")
    relu: bool = always_stored(True, name="rectified")
    scales: np.ndarray | None = None  # float32 [2, channels out]

    def __post_init__(self) -> None:
        check_array("weights", self.weights, np.int16 if self.scales is None else np.int8, None, None, None, None)
        rows, columns, inputs, outputs = self.weights.shape
        if self.scales is not None:
            check_array("scales", self.scales, np.float32, 2, outputs)
            if max(-int(self.weights.min()), self.weights.max()) > BYTE_WEIGHT_LIMIT or np.abs(self.scales).max() > 1e9:
                raise ValueError("a convolution's weights or scales are too large")
        check_array("bias", self.bias, np.int32, outputs)
        if rows != columns or (rows, self.stride) not in _SHAPES or not 0 <= self.shift <= 30:
            raise ValueError("a convolution has an unknown size, stride or shift")
        if columns * inputs * self.weights.itemsize % 4 or outputs % LANES or outputs > MAX_CHANNELS:
            raise ValueError(f"a convolution's channels are a multiple of {LANES}, up to {MAX_CHANNELS}")


def plane_shapes(layers: list[Convolution]) -> list[tuple[int, int]]:
    """Return each plane's stride in input pixels, and its channels. Raise ValueError unless the layers fit together."""
    if not 0 < len(layers) <= MAX_LAYERS:
        raise ValueError(f"a network has 1 to {MAX_LAYERS} layers")
    planes = [(1, layers[0].weights.shape[2])]
    for layer in layers:
        _, _, inputs, outputs = layer.weights.shape
        if layer.weights.dtype != layers[0].weights.dtype:
            raise ValueError("a network mixes layers of 8 and 16 bits")
        if not 0 <= layer.source < len(planes) or planes[layer.source][1] != inputs:
            raise ValueError("a layer does not fit its source")
        stride = planes[layer.source][0] * layer.stride
        if (residual := layer.residual_from) is not None:
            fitting = (stride, outputs), (2 * stride, outputs)
            if not 0 <= residual < len(planes) or planes[residual] not in fitting:
                raise ValueError("a layer does not fit its residual")
        if stride == 1 or stride > MAX_STRIDE:
            raise ValueError(f"a layer's stride is 2 to {MAX_STRIDE}")
        planes.append((stride, outputs))
    return planes
