"""Training the patch classifier, which looks closer at each candidate."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from oksa_fastpath.features.learned.patch_classifier import cut_patch
from oksa_fastpath.features.learned_settings import PATCH, VIEWS
from oksa_fastpath.networks.layers import Layer
from oksa_tools.training.distance import affine
from oksa_tools.training.learned.lighting import relight
from oksa_tools.training.learned.network import ConvolutionalNetwork, LayerSpec
from oksa_tools.training.learned.optimiser import optimise
from oksa_tools.training.learned.patch_samples import PatchSamples
from oksa_tools.training.learned.pictures import Picture

LAYERS = (
    LayerSpec(0, 2, 2, 16),
    LayerSpec(1, 3, 2, 32),
    LayerSpec(2, 3, 1, 32, residual_from=2),
    LayerSpec(3, 3, 2, 64),
    LayerSpec(4, 3, 1, 64, residual_from=4),
)
_CELLS = (PATCH // 8) ** 2  # of the last plane
_HIDDEN, _BATCH, _DECAY = 96, 64, 0.2
_CORRECTION_GAIN = 0.02  # slows a layer with very many inputs
_SIZE_ERROR, _PLACE_ERROR, _SLANT = 0.12, 0.06, 0.08


class PatchModel(nn.Module):
    """The patch classifier in PyTorch. It returns class logits and box corrections."""

    def __init__(self, class_count: int, example: torch.Tensor) -> None:
        super().__init__()
        width = LAYERS[-1].channels
        self.body = ConvolutionalNetwork(LAYERS, example)
        self.hidden, self.class_head = nn.Linear(width + 2, _HIDDEN), nn.Linear(_HIDDEN, 1 + class_count)
        self.box_head = nn.Linear(_CELLS * width, 4)
        nn.init.zeros_(self.box_head.weight)

    def forward(self, patches: torch.Tensor, sizes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        seen = self.body(patches)
        hidden = self.hidden(torch.cat([seen.mean(dim=(1, 2)), sizes], dim=1)).relu()
        return self.class_head(hidden), _CORRECTION_GAIN * self.box_head(seen.flatten(1))

    def export_heads(self) -> tuple[list[Layer], Layer]:
        """Return the class head and the box head as a recipe stores them."""
        return [_export(self.hidden, 1), _export(self.class_head, 1)], _export(self.box_head, _CORRECTION_GAIN)


def _export(layer: nn.Linear, gain: float) -> Layer:
    return affine(gain * layer.weight.numpy(force=True).T, gain * layer.bias.numpy(force=True))


def train_patch_classifier(
    pictures: list[Picture],
    samples: PatchSamples,
    class_count: int,
    steps: int,
    variety: float,
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> PatchModel:
    """Train a new patch classifier. `variety` scales how much the patches are distorted."""
    model = PatchModel(class_count, _draw(pictures, samples, 4 * _BATCH, variety, rng)[0])

    def loss_at(_: int) -> torch.Tensor:
        patches, sizes, classes, corrections = _draw(pictures, samples, _BATCH, variety, rng)
        scores, corrected = model(patches, sizes)
        fits = (classes > 0) & (corrections.abs().amax(dim=1) < 1)
        trimming = ((corrected - corrections).abs().sum(dim=1) * fits).mean()
        return functional.cross_entropy(scores, classes, label_smoothing=0.03) + 1.5 * trimming

    optimise(model, [*model.body.matrices(), model.hidden.weight], loss_at, steps, _DECAY, progress)
    return model


def _draw(
    pictures: list[Picture], samples: PatchSamples, count: int, variety: float, rng: np.random.Generator
) -> list[torch.Tensor]:
    """Patches of shaken and mirrored boxes; their sizes, their classes, and the corrections that they need."""
    drawn = rng.choice(len(samples.chances), count, p=samples.chances)
    boxes, truth = samples.boxes[drawn], samples.truth[drawn]
    centres = boxes[:, :2] + boxes[:, 2:] * rng.normal(0.5, _PLACE_ERROR, (count, 2))
    signs = rng.choice([-1, 1], (count, 2))
    spans = signs * boxes[:, 2:] * np.exp(rng.normal(0, _SIZE_ERROR, (count, 2)))
    off_centre, larger = (truth[:, :2] + truth[:, 2:] / 2 - centres) / spans, (truth[:, 2:] / np.abs(spans) - 1) / 2
    corrections = np.hstack([larger - off_centre, larger + off_centre]).astype(np.float32)
    shown = [pictures[index] for index in samples.pictures[drawn]]
    patches = np.empty((count, PATCH, PATCH, VIEWS, len(shown[0].light)), np.float32)
    sizes = np.empty((count, 2), np.float32)
    for n, box in enumerate(np.hstack([centres - spans / 2, spans]).tolist()):
        cut_patch(shown[n].pixels, tuple(box), rng.normal(0, variety * _SLANT), patches[n], sizes[n])
    sizes += rng.normal(0, variety * 0.1, sizes.shape)
    lights = np.array([picture.light for picture in shown])
    # Contrast tells classes apart, so it is changed less than for the detector.
    relit = relight(patches.reshape(count, PATCH, PATCH * VIEWS, -1), lights, variety / 3, rng)
    return [relit.view(count, PATCH, PATCH, -1), *map(torch.from_numpy, (sizes, samples.classes[drawn], corrections))]
