"""Fusion by Sugeno's fuzzy integral."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta

from oksa_fastpath.decision.classifier import normalise
from oksa_fastpath.decision.fusion.fusion import Fusion, MemberAccuracies

_BISECTIONS = 30  # which find lambda to within 1e-9


class FuzzyIntegral(Fusion, kw_only=True, tag="fuzzy-integral"):
    """Sugeno's integral over a lambda-measure. With the members sorted by their confidence in a class, highest first,

        measure[k] = (product over i <= k of (1 + lambda density[i]) - 1) / lambda
        support = the greatest min(confidence[k], measure[k]) over k.

    The densities are our own, as the paper does not say how it sets them. Each is the member's squared odds of being
    right, scaled so that they sum to `density_sum`. Plain accuracies would let any one member decide alone.
    """

    accuracies: MemberAccuracies
    interaction: float  # lambda, which follows from the densities
    # Our own choice. Over 1, lambda is negative. The higher it is, the fewer members it takes to carry a class.
    density_sum: Annotated[float, Meta(gt=1, le=100)] = 1.2

    @staticmethod
    def new(members: int, classes: int) -> "FuzzyIntegral":
        """Return a fusion in which all members have the same density."""
        fusion = FuzzyIntegral(accuracies=MemberAccuracies.new(members), interaction=0.0)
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
        # The bounds keep the odds finite, and each density under 1 as the measure requires.
        shares = self.accuracies.shares.astype(float).clip(0.01, 0.99)
        odds = shares / (1 - shares)
        return np.minimum(self.density_sum * normalise(np.square(odds)), 0.99)


def solve_interaction(densities: list[float]) -> float:
    """Return the root of 1 + lambda = product of (1 + lambda density) that lies between -1 and 0, by bisection."""
    low, high = -1.0, -1e-6
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if math.prod(1 + middle * density for density in densities) > 1 + middle:
            low = middle
        else:
            high = middle
    return high
