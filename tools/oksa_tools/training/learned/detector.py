"""The detector network in PyTorch."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from oksa_fastpath.features.learned_settings import CLASSES, DEFECT, HIDDEN, SIDES, BlockHead, CentreDecoding
from oksa_fastpath.networks.layers import Convolution
from oksa_tools.training.distance import affine
from oksa_tools.training.learned.curriculum import Curriculum
from oksa_tools.training.learned.network import ConvolutionalNetwork, LayerSpec, dense_parameters
from oksa_tools.training.learned.quantisation import quantise
from oksa_tools.training.learned.teacher import DIMENSIONS

# Both go down to a pixel for 4 x 4 blocks, and back up to one for each block.
NARROW = (
    *(LayerSpec(0, 4, 4, 16), LayerSpec(1, 3, 2, 32), LayerSpec(2, 3, 2, 32), LayerSpec(3, 3, 1, 32, 3)),
    *(LayerSpec(4, 3, 2, 64), LayerSpec(5, 3, 1, 64, 5), LayerSpec(6, 3, 1, 64, 6), LayerSpec(7, 3, 1, 64, 7)),
    *(LayerSpec(8, 1, 1, 32), LayerSpec(4, 3, 1, 32, 9), LayerSpec(2, 1, 1, 32, 10)),
)
WIDE = (
    *(LayerSpec(0, 4, 4, 32), LayerSpec(1, 3, 2, 48), LayerSpec(2, 3, 1, 48, 2), LayerSpec(3, 3, 2, 64)),
    *(LayerSpec(4, 3, 1, 64, 4), LayerSpec(5, 3, 2, 64), LayerSpec(6, 3, 1, 64, 6), LayerSpec(7, 3, 1, 64, 7)),
    *(LayerSpec(5, 3, 1, 64, 8), LayerSpec(9, 1, 1, 48), LayerSpec(3, 1, 1, 48, 10)),
)
# These are our own choices, made on a part of the steel training set that was held aside.
CENTRES = CentreDecoding(
    longest=30, agreement=0.5, same=0.45, within=0.7, least_centredness=0.35, least_support=0.3, centredness_power=0.6
)
_GATE_LEVEL = -3.5  # the logit from which a block gets the head's closer look


class DetectorOutputs(NamedTuple):
    """What the detector says of a batch."""

    plane: torch.Tensor  # the body's last, [crops, block rows, block columns, channels]
    gate: torch.Tensor  # each block's logit
    passed: torch.Tensor  # bool: the blocks that the head has looked at
    head: torch.Tensor  # [those blocks, outputs]

    @property
    def logits(self) -> torch.Tensor:
        """Each block's logit of a defect: the head's where there is one, else the gate's."""
        return self.gate.masked_scatter(self.passed, self.head[:, DEFECT])


class DetectorModel(nn.Module):
    """The detector network. `example` is a batch of inputs, which sets the first layer's whitening."""

    def __init__(self, class_count: int, curriculum: Curriculum, example: torch.Tensor) -> None:
        super().__init__()
        self.body = ConvolutionalNetwork(WIDE if curriculum.wide else NARROW, example)
        width, self._curriculum = self.body.specs[-1].channels, curriculum
        self.gate, self.hidden = nn.Linear(width, 1), nn.Linear(9 * width, HIDDEN)
        self.head = nn.Linear(HIDDEN, CLASSES + class_count)
        self.gate.weight.data *= 0.3
        self.head.weight.data *= 0.3
        self.gate.bias.data[:], self.head.bias.data[:SIDES], self.head.bias.data[SIDES:CLASSES] = -3, -2, 1
        self.pupil = None  # predicts the teacher's features, in training only
        if curriculum.teacher_weight:
            self.pupil = nn.Sequential(nn.Conv2d(width, 128, 2, 2), nn.ReLU(), nn.Conv2d(128, DIMENSIONS, 1))

    def forward(self, pixels: torch.Tensor, forced: torch.Tensor) -> DetectorOutputs:
        """The head looks at the blocks that pass the gate, and at the `forced` ones."""
        plane = self.body(pixels)
        gate = self.gate(plane)[..., 0]
        passed, (_, rows, columns, channels) = (gate > _GATE_LEVEL) | forced, plane.shape
        crop, row, column = passed.nonzero(as_tuple=True)
        around = torch.tensor([y * (columns + 2) + x for y in range(3) for x in range(3)], device=plane.device)
        places = ((crop * (rows + 2) + row) * (columns + 2) + column)[:, None] + around
        padded = functional.pad(plane, (0, 0, 1, 1, 1, 1)).reshape(-1, channels)
        surroundings = padded.index_select(0, places.flatten()).view(len(places), 9 * channels)
        return DetectorOutputs(plane, gate, passed, self.head(self.hidden(surroundings).relu()))

    def matrices(self) -> list[nn.Parameter]:
        """Return the weights that Muon trains."""
        return [*self.body.matrices(), self.hidden.weight, *([self.pupil[0].weight] if self.pupil else [])]

    def export(self, sample: torch.Tensor, class_bias: np.ndarray) -> tuple[list[Convolution], BlockHead]:
        """Return the detector as a recipe stores it. `sample` is a batch of inputs."""
        layers, units = quantise(self.body, sample)
        gate, hidden, head = map(dense_parameters, (self.gate, self.hidden, self.head))
        return layers, BlockHead(
            gate=affine(gate[0] * units[:, None], gate[1]),
            gate_level=_GATE_LEVEL,
            layers=[
                affine(hidden[0] * np.tile(units, 9)[:, None], hidden[1]),
                affine(head[0], head[1] + np.append(np.zeros(CLASSES), class_bias)),
            ],
            centres=CENTRES if self._curriculum.large_defects else None,
            peak_blocks=self._curriculum.peak_blocks,
            certainty_offset=0.0,
        )
