"""Gradient descent with Muon (Jordan and others, 2024), which suits a short training.

PyTorch's own Muon takes no convolutions and computes in bfloat16, which most processors only emulate.
"""

from collections.abc import Callable

import torch
from torch import nn

_RATE, _OTHERS_RATE, _MOMENTUM = 0.02, 0.008, 0.92
_WARM_UP, _COOLING = 30, 0.7  # steps; a share of all steps


def optimise(
    model: nn.Module,
    matrices: list[nn.Parameter],
    loss_at: Callable[[int], torch.Tensor],
    steps: int,
    rate: float,
    decay: float,
    progress: Callable[[float], None],
) -> None:
    """Train a model. Muon takes the `matrices` of the hidden layers, and Adam the rest. `rate` scales both."""
    others = [parameter for parameter in model.parameters() if not any(parameter is each for each in matrices)]
    adam = torch.optim.Adam(others, betas=(0.9, 0.98), fused=True)
    momenta = [torch.zeros_like(matrix) for matrix in matrices]
    for step in range(steps):
        if step % 20 == 0:
            progress(step / steps)
        pace = min((step + 1) / _WARM_UP, 1, (1 - step / steps) / _COOLING + 0.01)
        loss_at(step).backward()
        # Adam slows down less, since it trains the outputs, some of which may be new to a trained model.
        adam.param_groups[0]["lr"] = _OTHERS_RATE * pace * rate**0.5
        adam.step()
        with torch.no_grad():
            for matrix, momentum in zip(matrices, momenta, strict=True):
                update = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM).movedim(1, -1)
                update = _orthogonal(update.flatten(1)).view(update.shape).movedim(-1, 1)
                matrix.mul_(1 - _RATE * rate * pace * decay).sub_(update, alpha=_RATE * rate * pace)
        model.zero_grad()
    progress(1)


def _orthogonal(matrix: torch.Tensor) -> torch.Tensor:
    """The matrix with its singular values moved near 1, by Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
