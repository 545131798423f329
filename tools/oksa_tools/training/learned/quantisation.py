"""From a trained network to the 8-bit layers that a recipe stores."""

import numpy as np
import torch
from torch.nn import functional

from oksa_fastpath.features.learned_settings import BYTE_INPUT_UNIT
from oksa_fastpath.networks.layers import BYTE_WEIGHT_LIMIT, Convolution
from oksa_tools.training.learned.network import ConvolutionalNetwork

_HEADROOM = 1.1  # over the highest value that a channel has on the sample
_MOST_WINDOWS = 6000  # of a layer's input, that say how its values vary together


@torch.no_grad()
def quantise(network: ConvolutionalNetwork, sample: torch.Tensor) -> tuple[list[Convolution], np.ndarray]:
    """Return the layers, and what one level of each of the last plane's channels stands for.

    `sample` is a batch of inputs like those of the line. Each channel of each plane gets a scale of its own.
    """
    was_training = network.training
    planes = [plane.cpu() for plane in network.eval().planes(sample)]
    network.train(was_training)
    units = [np.full(planes[0].shape[1], 1 / BYTE_INPUT_UNIT)]
    for plane in planes[1:]:
        highest = plane.amax(dim=(0, 2, 3)).double().numpy()
        units.append(_HEADROOM * np.maximum(highest, 0.2 * highest.mean() + 1e-3) / 255)
    layers = []
    for index, (spec, (weights, bias)) in enumerate(zip(network.specs, network.folded(), strict=True)):
        per_level = (weights * units[spec.source][:, None]).reshape(-1, spec.channels)
        steps = np.abs(per_level).max(axis=0).clip(1e-7) / BYTE_WEIGHT_LIMIT
        windows = _windows(planes[spec.source], spec.size, spec.stride) / np.tile(units[spec.source], spec.size**2)
        whole = _round_with_feedback(per_level / steps, np.atleast_2d(np.cov(windows.T, ddof=0)))
        # The bias makes up for the rounding's mean error, the input's offset, and the truncation of the result.
        mean, offset = windows.mean(axis=0), BYTE_INPUT_UNIT * (spec.source == 0)
        bias = (bias + mean @ per_level + units[index + 1] / 2) / steps - (mean + offset) @ whole
        residual = np.zeros(spec.channels) if spec.residual_from is None else units[spec.residual_from]
        layers.append(
            Convolution(
                weights=whole.reshape(weights.shape).astype(np.int8),
                bias=np.rint(bias).clip(-1e9, 1e9).astype(np.int32),
                shift=0,
                stride=spec.stride,
                source=spec.source,
                residual_from=spec.residual_from,
                scales=(np.array([steps, residual]) / units[index + 1]).astype(np.float32),
            )
        )
    return layers, units[-1]


def _windows(plane: torch.Tensor, size: int, stride: int) -> np.ndarray:
    """Return some of the inputs that a layer sees, as [windows, rows * columns * channels]."""
    per_picture = plane[0, 0].numel() // stride**2
    some = plane[:: 1 + len(plane) * per_picture // _MOST_WINDOWS]
    unfolded = functional.unfold(some, size, padding=(size - stride + 1) // 2, stride=stride)
    return np.asarray(unfolded.unflatten(1, (-1, size * size)).permute(0, 3, 2, 1).flatten(2).flatten(0, 1).double())


def _round_with_feedback(weights: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Round the rows in turn, and let the later ones make up for each error (GPTQ; Frantar and others, 2023)."""
    damped = covariance + (1e-3 * covariance.diagonal().mean() + 1e-6) * np.eye(len(covariance))
    factor, rest, whole = np.linalg.cholesky(np.linalg.inv(damped)), weights.copy(), np.empty_like(weights)
    for row in range(len(weights)):
        whole[row] = np.rint(rest[row]).clip(-BYTE_WEIGHT_LIMIT, BYTE_WEIGHT_LIMIT)
        rest[row:] -= np.outer(factor[row:, row] / factor[row, row], rest[row] - whole[row])
    return whole
