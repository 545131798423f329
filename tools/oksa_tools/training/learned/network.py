"""A convolutional network in PyTorch, and the same in the whole numbers that a recipe stores."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from oksa_fastpath.features.learned_settings import INPUT_UNIT, UNIT
from oksa_fastpath.networks.layers import LANES, Convolution

_MOST_SHIFT = 13  # leaves a sum room for values up to 1024


class LayerSpec(NamedTuple):
    """One layer. Plane 0 is the input, and layer n makes plane n + 1."""

    source: int
    size: int
    stride: int
    channels: int
    residual_from: int | None = None
    relu: bool = True


class ConvolutionalNetwork(nn.Module):
    """The first layer takes squares that do not overlap. Tensors are [pictures, rows, columns, channels]."""

    def __init__(self, specs: tuple[LayerSpec, ...], example: torch.Tensor) -> None:
        super().__init__()
        self.specs = specs
        widths = [example.shape[3], *(spec.channels for spec in specs)]
        squares = self._squares(example).flatten(0, 2)
        # Neighbouring pixels and channels are nearly alike. Whitening them lets fine detail be learned as fast.
        variances, axes = torch.linalg.eigh(squares.T @ squares / len(squares))
        self.whitening = axes * (variances.clamp(min=0) + 2e-4) ** -0.35 @ axes.T
        self.first = nn.Linear(squares.shape[1], specs[0].channels)
        self.first.bias.data *= 0.3
        self.rest = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(widths[spec.source], spec.channels, spec.size, spec.stride, spec.size // 2, bias=False),
                nn.BatchNorm2d(spec.channels),
            )
            for spec in specs[1:]
        ).to(memory_format=torch.channels_last)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        first = functional.linear(self._squares(pixels), self.first.weight @ self.whitening, self.first.bias)
        planes = [pixels, first.relu().permute(0, 3, 1, 2)]
        for spec, layer in zip(self.specs[1:], self.rest, strict=True):
            plane = layer(planes[spec.source])
            if spec.residual_from is not None:
                residual_from = planes[spec.residual_from]
                if residual_from.shape != plane.shape:
                    residual_from = functional.interpolate(residual_from, scale_factor=2.0)[
                        ..., : plane.shape[2], : plane.shape[3]
                    ]
                plane = plane + residual_from
            planes.append(plane.relu_() if spec.relu else plane)
        return planes[-1].permute(0, 2, 3, 1)

    def matrices(self) -> list[nn.Parameter]:
        """Return the weights that Muon trains."""
        return [self.first.weight, *(layer[0].weight for layer in self.rest)]

    @torch.no_grad()
    def export(self) -> list[Convolution]:
        """Return the layers in whole numbers, with whitening and batch normalisation folded in."""
        size, channels = self.specs[0].size, self.specs[0].channels
        weights = (self.first.weight @ self.whitening).T.reshape(size, size, -1, channels)
        layers = [quantise(self.specs[0], weights * UNIT / INPUT_UNIT, self.first.bias)]
        for spec, (convolution, norm) in zip(self.specs[1:], self.rest, strict=True):
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            weights = convolution.weight.permute(2, 3, 1, 0) * gain
            layers.append(quantise(spec, weights, norm.bias - gain * norm.running_mean))
        return layers

    def _squares(self, pixels: torch.Tensor) -> torch.Tensor:
        count, height, width, _ = pixels.shape
        size = self.specs[0].size
        return pixels.view(count, height // size, size, width // size, -1).transpose(2, 3).flatten(3)


def quantise(spec: LayerSpec, weights: torch.Tensor, bias: torch.Tensor) -> Convolution:
    """Round a layer to whole numbers. `weights` are [rows, columns, channels in, channels out]."""
    shift = min(math.floor(math.log2(32767 / max(weights.abs().max().item(), 1e-9))), _MOST_SHIFT)
    spare = 0, -len(bias) % LANES
    return Convolution(
        weights=functional.pad(weights * 2**shift, spare).round().numpy(force=True).astype(np.int16, order="C"),
        bias=functional.pad((bias * UNIT + 0.5) * 2**shift, spare).round().numpy(force=True).astype(np.int32),
        shift=shift,
        stride=spec.stride,
        source=spec.source,
        residual_from=spec.residual_from,
        relu=spec.relu,
    )
