"""The networks' weights in floating point, which a recipe keeps so that they can be trained on."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from oksa_fastpath.errors import OksaError

_TRAINING_ONLY = "pupil", "num_batches_tracked"


def pack_weights(name: str, model: nn.Module) -> dict[str, bytes]:
    """Return a model's tensors as little-endian float32, under keys that start with `name`."""
    return {f"{name}.{key}": value.numpy(force=True).astype("<f4").tobytes() for key, value in _kept(model).items()}


def load_weights(name: str, model: nn.Module, weights: Mapping[str, bytes], old: list[str], new: list[str]) -> None:
    """Give a model the packed weights. Its head's last outputs are the `new` classes, and were the `old` ones."""
    for key, tensor in _kept(model).items():
        packed, fixed, by_class = weights.get(f"{name}.{key}", b""), len(tensor) - len(new), key.startswith("head.")
        shape = (fixed + len(old), *tensor.shape[1:]) if by_class else tensor.shape
        if len(packed) != 4 * np.prod(shape):
            raise OksaError("the recipe's networks are of a kind that this release cannot train on; train a new recipe")
        stored = torch.from_numpy(np.frombuffer(packed, "<f4").copy()).view(shape)
        if not by_class:
            tensor.copy_(stored)
            continue
        tensor[:fixed] = stored[:fixed]
        for index, class_name in enumerate(new, fixed):  # A new class starts as the mean of the others.
            tensor[index] = stored[fixed + old.index(class_name)] if class_name in old else stored[fixed:].mean(dim=0)


def _kept(model: nn.Module) -> dict[str, torch.Tensor]:
    return {key: value for key, value in model.state_dict().items() if not any(each in key for each in _TRAINING_ONLY)}
