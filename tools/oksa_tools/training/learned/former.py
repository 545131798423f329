"""Learning without forgetting (Li and Hoiem, 2016): a network that gains classes is held to its former opinions.

Trained on the labels of the few images that a recipe remembers, it would learn those by heart, and lose what all the
others had taught it.
"""

from copy import deepcopy

import numpy as np
import torch
from torch import nn

from oksa_fastpath.networks.layers import Layer
from oksa_tools.training.evidence import Evidence


class Former:
    """A frozen copy of a network that has just been given the start's weights. Its last outputs are the classes."""

    def __init__(self, model: nn.Module, exported: Layer, evidence: Evidence) -> None:
        """`exported` is its last layer in the start's recipe.

        The model itself keeps its batch statistics from now on, so that it begins as the copy's equal.
        """
        assert evidence.start
        self.model = deepcopy(model.eval()).requires_grad_(False)
        old, self._classes = evidence.start.classes, evidence.classes
        self._old = dict(zip(old, exported.bias[-len(old) :].tolist(), strict=True))  # each class's exported bias
        self._new = torch.tensor([name not in self._old for name in self._classes], device=model.head.weight.device)

    def is_new(self, numbers: torch.Tensor) -> torch.Tensor:
        """Tell which of these class numbers it does not know. Those below 0 name no class."""
        return self._new[numbers.clamp(min=0)] & (numbers >= 0)

    def chances(self, logits: torch.Tensor) -> torch.Tensor:
        """Return the softmax of its logits [samples, ...classes], in which the new classes have no share."""
        new = nn.functional.pad(self._new, (logits.shape[1] - len(self._new), 0))
        return logits.masked_fill(new, -torch.inf).softmax(dim=1)

    def class_bias(self, fresh: np.ndarray) -> np.ndarray:
        """Return what the start's export added to each old class's logit, and `fresh` for the new classes."""
        own, old = self.model.head.bias[-len(self._classes) :].numpy(force=True), self._old
        return np.array([old[name] - own[k] if name in old else fresh[k] for k, name in enumerate(self._classes)])
