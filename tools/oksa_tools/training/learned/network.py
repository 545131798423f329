"""A convolutional network in PyTorch."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional


class LayerSpec(NamedTuple):
    """One layer with a ReLU. Plane 0 is the input, and layer n makes plane n + 1."""

    source: int
    size: int
    stride: int
    channels: int
    residual_from: int | None = None


class ConvolutionalNetwork(nn.Module):
    """The first layer takes squares that do not overlap. Tensors are [pictures, rows, columns, channels]."""

    whitening: torch.Tensor

    def __init__(self, specs: tuple[LayerSpec, ...], example: torch.Tensor) -> None:
        """`example` is a batch of inputs, which sets the first layer's whitening."""
        super().__init__()
        self.specs = specs
        widths = [example.shape[3], *(spec.channels for spec in specs)]
        squares = self._squares(example).flatten(0, 2)
        # Neighbouring pixels and channels are nearly alike. Whitening them lets fine detail be learned as fast.
        variances, axes = torch.linalg.eigh(squares.T @ squares / len(squares))
        self.register_buffer("whitening", axes * (variances.clamp(min=0) + 2e-4) ** -0.35 @ axes.T)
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
        return self.planes(pixels)[-1].permute(0, 2, 3, 1)

    def planes(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        """Return every plane, as [pictures, channels, rows, columns]."""
        first = functional.linear(self._squares(pixels), self.first.weight @ self.whitening, self.first.bias)
        planes = [pixels.permute(0, 3, 1, 2), first.relu().permute(0, 3, 1, 2)]
        for spec, layer in zip(self.specs[1:], self.rest, strict=True):
            plane = layer(planes[spec.source])
            if spec.residual_from is not None:
                residual = planes[spec.residual_from]
                if residual.shape != plane.shape:
                    residual = functional.interpolate(residual, scale_factor=2.0)
                plane = plane + residual[..., : plane.shape[2], : plane.shape[3]]
            planes.append(plane.relu_())
        return planes

    def matrices(self) -> list[nn.Parameter]:
        """Return the weights that Muon trains."""
        return [self.first.weight, *(layer[0].weight for layer in self.rest)]

    @torch.no_grad()
    def folded(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return each layer's weights [rows, columns, in, out] and bias, with whitening and batch norm folded in."""
        size, channels = self.specs[0].size, self.specs[0].channels
        layers = [((self.first.weight @ self.whitening).T.reshape(size, size, -1, channels), self.first.bias)]
        for convolution, norm in self.rest:
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            layers.append((convolution.weight.permute(2, 3, 1, 0) * gain, norm.bias - gain * norm.running_mean))
        return [(weights.double().numpy(force=True), bias.double().numpy(force=True)) for weights, bias in layers]

    def _squares(self, pixels: torch.Tensor) -> torch.Tensor:
        count, height, width, _ = pixels.shape
        size = self.specs[0].size
        return pixels.reshape(count, height // size, size, width // size, -1).transpose(2, 3).flatten(3)


def dense_parameters(layer: nn.Linear) -> tuple[np.ndarray, np.ndarray]:
    """Return a layer's weights as [inputs, outputs], and its bias."""
    return layer.weight.numpy(force=True).T, layer.bias.numpy(force=True)
