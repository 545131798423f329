"""Training the judge, which looks closer at each candidate."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from oksa_fastpath.features.learned.judge import cut_patch
from oksa_fastpath.features.learned_settings import PATCH, VIEWS
from oksa_fastpath.networks.layers import Layer
from oksa_tools.training.distance import affine
from oksa_tools.training.learned.descent import descend
from oksa_tools.training.learned.examples import Examples
from oksa_tools.training.learned.lighting import relight
from oksa_tools.training.learned.network import ConvolutionalNetwork, Plan
from oksa_tools.training.learned.pictures import Picture

PLANS = (
    Plan(0, 2, 2, 16),
    Plan(1, 3, 2, 32),
    Plan(2, 3, 1, 32, addend=2),
    Plan(3, 3, 2, 64),
    Plan(4, 3, 1, 64, addend=4),
)
_CELLS = (PATCH // 8) ** 2  # of the last plane
_HIDDEN, _BATCH, _DECAY = 96, 64, 0.2
_CORRECTION_GAIN = 0.02  # slows a layer with very many inputs
_SIZE_ERROR, _PLACE_ERROR, _SLANT = 0.12, 0.06, 0.08


class Judge(nn.Module):
    def __init__(self, class_count: int, example: torch.Tensor) -> None:
        super().__init__()
        width = PLANS[-1].channels
        self.body = ConvolutionalNetwork(PLANS, example)
        self.hidden, self.verdict = nn.Linear(width + 2, _HIDDEN), nn.Linear(_HIDDEN, 1 + class_count)
        self.correction = nn.Linear(_CELLS * width, 4)
        nn.init.zeros_(self.correction.weight)

    def forward(self, patches: torch.Tensor, sizes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        seen = self.body(patches)
        hidden = self.hidden(torch.cat([seen.mean(dim=(1, 2)), sizes], dim=1)).relu()
        return self.verdict(hidden), _CORRECTION_GAIN * self.correction(seen.flatten(1))

    def export_heads(self) -> tuple[list[Layer], Layer]:
        return [_export(self.hidden, 1), _export(self.verdict, 1)], _export(self.correction, _CORRECTION_GAIN)


def _export(layer: nn.Linear, gain: float) -> Layer:
    return affine(gain * layer.weight.numpy(force=True).T, gain * layer.bias.numpy(force=True))


def train_judge(
    pictures: list[Picture],
    examples: Examples,
    class_count: int,
    steps: int,
    variety: float,
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> Judge:
    judge = Judge(class_count, _draw(pictures, examples, 4 * _BATCH, variety, rng)[0])

    def loss_at(_: int) -> torch.Tensor:
        patches, sizes, classes, corrections = _draw(pictures, examples, _BATCH, variety, rng)
        scores, corrected = judge(patches, sizes)
        fits = (classes > 0) & (corrections.abs().amax(dim=1) < 1)
        trimming = ((corrected - corrections).abs().sum(dim=1) * fits).mean()
        return functional.cross_entropy(scores, classes, label_smoothing=0.03) + 1.5 * trimming

    descend(judge, [*judge.body.matrices(), judge.hidden.weight], loss_at, steps, _DECAY, progress)
    return judge


def _draw(
    pictures: list[Picture], examples: Examples, count: int, variety: float, rng: np.random.Generator
) -> list[torch.Tensor]:
    """Patches of shaken and mirrored boxes; their sizes, their classes, and the corrections that they need."""
    drawn = rng.choice(len(examples.chances), count, p=examples.chances)
    boxes, truth = examples.boxes[drawn], examples.truth[drawn]
    centres = boxes[:, :2] + boxes[:, 2:] * rng.normal(0.5, _PLACE_ERROR, (count, 2))
    signs = rng.choice([-1, 1], (count, 2))
    spans = signs * boxes[:, 2:] * np.exp(rng.normal(0, _SIZE_ERROR, (count, 2)))
    off_centre, larger = (truth[:, :2] + truth[:, 2:] / 2 - centres) / spans, (truth[:, 2:] / np.abs(spans) - 1) / 2
    corrections = np.hstack([larger - off_centre, larger + off_centre]).astype(np.float32)
    shown = [pictures[index] for index in examples.pictures[drawn]]
    patches = np.empty((count, PATCH, PATCH, VIEWS, len(shown[0].light)), np.float32)
    sizes = np.empty((count, 2), np.float32)
    for n, box in enumerate(np.hstack([centres - spans / 2, spans]).tolist()):
        cut_patch(shown[n].pixels, tuple(box), rng.normal(0, variety * _SLANT), patches[n], sizes[n])
    sizes += rng.normal(0, variety * 0.1, sizes.shape)
    lights = np.array([picture.light for picture in shown])
    # Contrast tells classes apart, so it is changed less than for the bank.
    relit = relight(patches.reshape(count, PATCH, PATCH * VIEWS, -1), lights, variety / 3, rng)
    return [relit.view(count, PATCH, PATCH, -1), *map(torch.from_numpy, (sizes, examples.classes[drawn], corrections))]
