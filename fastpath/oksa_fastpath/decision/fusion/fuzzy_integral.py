import math

import numpy as np

from oksa_fastpath.decision.classifier import normalise
from oksa_fastpath.decision.fusion.fusion import Accuracies, Fusion


class FuzzyIntegral(Fusion, kw_only=True, tag="fuzzy-integral"):
    """Sugeno's integral over a lambda-measure, whose densities follow the members' accuracies."""

    accuracies: Accuracies
    interaction: float  # lambda

    @staticmethod
    def new(members: int, classes: int) -> "FuzzyIntegral":
        fusion = FuzzyIntegral(accuracies=Accuracies.new(members), interaction=0.0)
        fusion.interaction = solve_interaction(fusion._densities().tolist())
        return fusion

    def learn(self, profile: np.ndarray, label: int, weight: float = 1.0) -> None:
        self.accuracies.learn(profile, label, weight)
        self.interaction = solve_interaction(self._densities().tolist())

    def fuse(self, profile: np.ndarray) -> np.ndarray:
        if len(profile) == 1:
            return profile[0]
        order = (-profile).argsort(axis=0)
        measure = (np.cumprod(1 + self.interaction * self._densities()[order], axis=0) - 1) / self.interaction
        return normalise(np.minimum(np.take_along_axis(profile, order, 0), measure).max(axis=0))

    def _densities(self) -> np.ndarray:
        # The odds of being right, scaled to sum to a little over 1. Raw accuracies would let any one member decide.
        shares = self.accuracies.shares.astype(float).clip(0.01, 0.99)
        return np.minimum(1.2 * normalise(np.square(shares / (1 - shares))), 0.99)


def solve_interaction(densities: list[float]) -> float:
    """The root of 1 + lambda = product of (1 + lambda density) between -1 and 0, by bisection."""
    low, high = -1.0, -1e-6
    for _ in range(30):
        middle = (low + high) / 2
        if math.prod(1 + middle * density for density in densities) > 1 + middle:
            low = middle
        else:
            high = middle
    return high
