"""Fusion by comparing a profile with the typical profile of each class."""

from typing import Self

import numpy as np

from oksa_fastpath.decision.classifier import normalise, zeros
from oksa_fastpath.decision.fusion.fusion import MEMORY, Accuracies, Fusion


class _Templates(Fusion, kw_only=True):
    templates: np.ndarray  # [classes, members, classes]: the mean profile of each class
    samples: np.ndarray  # [classes]
    accuracies: Accuracies

    @classmethod
    def new(cls, members: int, classes: int) -> Self:
        """It starts as if every member had been right, and sure, once for each class."""
        templates = np.repeat(np.eye(classes, dtype=np.float32)[:, None], members, axis=1)
        return cls(templates=templates, samples=zeros(classes) + 1, accuracies=Accuracies.new(members))

    def learn(self, profile: np.ndarray, label: int, weight: float = 1.0) -> None:
        self.samples[label] = min(self.samples[label] + weight, MEMORY / len(self.samples))
        self.templates[label] += weight / self.samples[label] * (profile - self.templates[label])
        self.accuracies.learn(profile, label, weight)

    def _distances(self, profile: np.ndarray) -> np.ndarray:
        """Squared, [members, classes]."""
        return np.square(self.templates - profile).sum(axis=2).T

    def _beliefs(self, profile: np.ndarray) -> np.ndarray:
        """Rogova's degrees of belief, [members, classes]."""
        proximity = normalise(1 / (1 + self._distances(profile)))
        in_no_other = np.prod(1 - proximity, axis=1, keepdims=True) / (1 - proximity)
        return proximity * in_no_other / (1 - proximity * (1 - in_no_other))


class DecisionTemplates(_Templates, tag="decision-templates"):
    def fuse(self, profile: np.ndarray) -> np.ndarray:
        return normalise(1 / (self._distances(profile).mean(axis=0) + 1e-6))


class DempsterShafer(_Templates, tag="dempster-shafer"):
    def fuse(self, profile: np.ndarray) -> np.ndarray:
        return normalise(normalise(self._beliefs(profile)).prod(axis=0))


class DiscountedDempsterShafer(_Templates, tag="discounted-dempster-shafer"):
    def fuse(self, profile: np.ndarray) -> np.ndarray:
        """Each member's belief counts as far as it beats chance. The rest goes to "any class"."""
        chance = 1 / profile.shape[1]
        trust = ((self.accuracies.shares[:, None] - chance) / (1 - chance)).clip(0.01, 1)
        plausibility = trust * normalise(self._beliefs(profile)) + (1 - trust)
        return normalise(np.maximum(plausibility.prod(axis=0) - (1 - trust).prod(), 0))
