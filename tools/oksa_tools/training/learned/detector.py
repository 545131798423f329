"""Training the detector, which looks at every block."""

from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional

from oksa_fastpath.features.learned_settings import CLASSES, DEFECT, QUARTERS, SIDES
from oksa_fastpath.networks.layers import Convolution
from oksa_tools.training.learned.crops import Crops, Targets
from oksa_tools.training.learned.network import ConvolutionalNetwork, LayerSpec, quantise
from oksa_tools.training.learned.optimiser import optimise

LAYERS = (
    LayerSpec(0, 4, 4, 16),
    LayerSpec(1, 3, 2, 32),  # plane 2 has a pixel for each block
    LayerSpec(2, 3, 2, 48),
    LayerSpec(3, 3, 1, 48, residual_from=3),
    LayerSpec(4, 3, 2, 48),  # the coarsest: 4 x 4 blocks
    LayerSpec(5, 3, 1, 48, residual_from=5),
    LayerSpec(4, 3, 1, 48, residual_from=6),
    LayerSpec(7, 1, 1, 32, relu=False),
    LayerSpec(2, 1, 1, 32, residual_from=8),
    LayerSpec(9, 3, 1, 32),
)
# Crops, rows, columns. The sizes end anywhere in a coarse pixel, as images do.
_BATCHES = (18, 96, 128), (22, 104, 88), (19, 88, 120), (9, 176, 144), (6, 200, 216)
_DECAY = 0.03
_FARTHEST = 5.0  # blocks: no more is asked of a block than that a side lies at least this far


class DetectorModel(nn.Module):
    """The detector network in PyTorch. `example` is a batch of inputs, which sets the first layer's whitening."""

    def __init__(self, class_count: int, example: torch.Tensor) -> None:
        super().__init__()
        self.body = ConvolutionalNetwork(LAYERS, example)
        self.head = nn.Linear(LAYERS[-1].channels, CLASSES + class_count)
        self.head.weight.data *= 0.3
        self.head.bias.data[:SIDES], self.head.bias.data[SIDES:CLASSES] = -3, 1

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.head(self.body(pixels))

    def export(self) -> list[Convolution]:
        """Return the layers in whole numbers."""
        spec = LayerSpec(len(LAYERS), 1, 1, len(self.head.bias), relu=False)
        return [*self.body.export(), quantise(spec, self.head.weight.T[None, None], self.head.bias)]


def train_detector(crops: Crops, class_count: int, steps: int, progress: Callable[[float], None]) -> DetectorModel:
    """Train a new detector on batches of crops."""
    detector = DetectorModel(class_count, crops.draw(64, 96, 128)[0])

    def loss_at(step: int) -> torch.Tensor:
        pixels, targets = crops.draw(*_BATCHES[step % len(_BATCHES)])
        scores = detector(pixels)
        crops.note_alarms(scores[..., DEFECT].detach(), targets)
        return _loss(scores, targets)

    optimise(detector, detector.body.matrices(), loss_at, steps, _DECAY, progress)
    return detector


def _loss(scores: torch.Tensor, targets: Targets) -> torch.Tensor:
    """Errors are counted by defects, so a small defect weighs about as much as a large one."""
    inside = (3 * targets.cover.mean(dim=-1)).clamp(max=1)
    emphasis = 1 + inside * (16 * targets.weights - 0.5)
    finding = functional.binary_cross_entropy_with_logits(scores[..., DEFECT], inside, emphasis, reduction="sum")
    around = functional.max_pool2d(targets.weights, 3, 1, 1)
    near = around > 0
    scores, inside, (cover, sides, classes, weights) = scores[near], inside[near], (each[near] for each in targets)
    masking = functional.binary_cross_entropy_with_logits(scores[:, QUARTERS:SIDES], cover, reduction="none")
    naming = functional.cross_entropy(scores[:, CLASSES:], classes, reduction="none", label_smoothing=0.03)
    sizes = (sides[:, :2] + sides[:, 2:]).clamp(1.25, 8).repeat(1, 2)
    sizing = (scores[:, SIDES:CLASSES] - sides.clamp(max=_FARTHEST)).abs() / (sizes * (1 + sides.clamp(min=0) / 3))
    total = (
        finding / 8
        + 1.5 * masking.mean(dim=1) @ (around[near] + 0.03)
        + 0.7 * naming @ (inside * (weights + 0.01))
        + 1.5 * sizing.sum(dim=1) @ (inside * weights)
    )
    return total * 200 / near.numel()
