"""The patch classifier in PyTorch, its batches and its loss."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from oksa_fastpath.features.learned.patches import cut_patch
from oksa_fastpath.features.learned_settings import PATCH, UNIT, VIEWS
from oksa_fastpath.kernels.compiled import read_only
from oksa_fastpath.networks.layers import Convolution, Layer
from oksa_tools.training.distance import affine
from oksa_tools.training.learned.former import Former
from oksa_tools.training.learned.lighting import relight
from oksa_tools.training.learned.network import ConvolutionalNetwork, LayerSpec, dense_parameters
from oksa_tools.training.learned.patch_samples import NO_DEFECT, PatchSamples
from oksa_tools.training.learned.pictures import NO_CLASS
from oksa_tools.training.learned.quantisation import quantise

LAYERS = (
    LayerSpec(0, 2, 2, 16),
    LayerSpec(1, 3, 2, 32),
    LayerSpec(2, 3, 1, 32, residual_from=2),
    LayerSpec(3, 3, 2, 64),
    LayerSpec(4, 3, 1, 64, residual_from=4),
)
BATCH = 64
_CELLS = (PATCH // 8) ** 2  # of the last plane
_HIDDEN = 96
_CORRECTION_GAIN = 0.02  # slows a layer with very many inputs
_SIZE_ERROR, _PLACE_ERROR, _SLANT = 0.12, 0.06, 0.08
_SMOOTHING = 0.03


class PatchBatch(NamedTuple):
    """The patch classifier's input for one step, and what it should answer."""

    patches: torch.Tensor  # float32 [patches, rows, columns, views * channels]
    sizes: torch.Tensor  # the logarithms of each box's width and height
    classes: torch.Tensor  # as in `PatchSamples`
    corrections: torch.Tensor  # how far each side should move out, as a share of the box's size
    fresh: torch.Tensor  # bool: its picture `is_fresh`


class PatchModel(nn.Module):
    """The patch classifier. It returns logits for sound and each class, and box corrections."""

    def __init__(self, class_count: int, example: torch.Tensor) -> None:
        super().__init__()
        width = LAYERS[-1].channels
        self.body = ConvolutionalNetwork(LAYERS, example)
        self.hidden, self.head = nn.Linear(width + 2, _HIDDEN), nn.Linear(_HIDDEN, 1 + class_count)
        self.box_head = nn.Linear(_CELLS * width, 4)
        nn.init.zeros_(self.box_head.weight)

    def forward(self, patches: torch.Tensor, sizes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        seen = self.body(patches)
        hidden = self.hidden(torch.cat([seen.mean(dim=(1, 2)), sizes], dim=1)).relu()
        return self.head(hidden), _CORRECTION_GAIN * self.box_head(seen.flatten(1))

    def matrices(self) -> list[nn.Parameter]:
        """Return the weights that Muon trains."""
        return [*self.body.matrices(), self.hidden.weight]

    def export(self, sample: torch.Tensor, class_bias: np.ndarray) -> tuple[list[Convolution], list[Layer], Layer]:
        """Return the body, the class head and the box head as a recipe stores them. `sample` is a batch of patches."""
        body, units = quantise(self.body, sample)
        hidden, head, box = map(dense_parameters, (self.hidden, self.head, self.box_head))
        units = units * UNIT  # which the line divides the last plane by
        class_head = [
            affine(hidden[0] * np.append(units, [1, 1])[:, None], hidden[1]),
            affine(head[0], head[1] + np.append(0, class_bias)),
        ]
        box_head = affine(_CORRECTION_GAIN * box[0] * np.tile(units, _CELLS)[:, None], _CORRECTION_GAIN * box[1])
        return body, class_head, box_head


def patch_loss(model: PatchModel, batch: PatchBatch, former: Former | None) -> torch.Tensor:
    """Return the loss of a batch. A defect that has no class only has to be some class of defect."""
    patches, sizes, classes, corrections, fresh = (each.to(model.head.weight.device) for each in batch)
    logits, corrected = model(patches, sizes)
    chances = logits.log_softmax(dim=1)
    named = chances.gather(1, (classes + 1).clamp(min=0)[:, None])[:, 0]
    right = torch.where(classes == NO_CLASS, chances[:, 1:].logsumexp(dim=1), named)
    naming = -((1 - _SMOOTHING) * right + _SMOOTHING * chances.mean(dim=1))
    if former:
        as_before = -(former.chances(former.model(patches, sizes)[0]) * chances).sum(dim=1)
        naming = torch.where(fresh | former.is_new(classes), naming, as_before)
    fits = (classes != NO_DEFECT) & (corrections.abs().amax(dim=1) < 1)
    return naming.mean() + 1.5 * ((corrected - corrections).abs().sum(dim=1) * fits).mean()


def draw_patches(samples: PatchSamples, count: int, variety: float, rng: np.random.Generator) -> PatchBatch:
    """Return patches of shaken and mirrored boxes. `variety` scales how much they are distorted."""
    drawn = rng.choice(len(samples.chances), count, p=samples.chances)
    boxes, truth = samples.boxes[drawn], samples.truth[drawn]
    centres = boxes[:, :2] + boxes[:, 2:] * rng.normal(0.5, _PLACE_ERROR, (count, 2))
    signs = rng.choice([-1, 1], (count, 2))
    spans = signs * boxes[:, 2:] * np.exp(rng.normal(0, _SIZE_ERROR, (count, 2)))
    off_centre, larger = (truth[:, :2] + truth[:, 2:] / 2 - centres) / spans, (truth[:, 2:] / np.abs(spans) - 1) / 2
    corrections = np.hstack([larger - off_centre, larger + off_centre]).astype(np.float32)
    shown = [samples.pictures[index] for index in drawn]
    patches = np.empty((count, PATCH, PATCH, VIEWS, len(shown[0].light)), np.float32)
    sizes, slants = np.empty((count, 2), np.float32), rng.normal(0, variety * _SLANT, count).tolist()
    for n, box in enumerate(np.hstack([centres - spans / 2, spans]).tolist()):
        cut_patch(read_only(shown[n].pixels), tuple(box), slants[n], patches[n], sizes[n])
    sizes += rng.normal(0, variety * 0.1, sizes.shape)
    lights = np.array([picture.light for picture in shown])
    # Contrast tells classes apart, so it is changed less than for the detector.
    relit = relight(patches.reshape(count, PATCH, PATCH * VIEWS, -1), lights, variety / 3, rng)
    others = map(
        torch.from_numpy, (sizes, samples.classes[drawn], corrections, np.array([each.is_fresh for each in shown]))
    )
    return PatchBatch(relit.view(count, PATCH, PATCH, -1), *others)
