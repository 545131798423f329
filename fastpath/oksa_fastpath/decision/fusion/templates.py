"""Fusion by comparing a profile with the mean profile of each class, which is that class's template."""

from typing import Self

import numpy as np

from oksa_fastpath.decision.classifier import normalise, zeros
from oksa_fastpath.decision.fusion.fusion import MEMORY, Fusion, MemberAccuracies

_LEAST_TRUST = 0.01  # keeps an answer when no member beats chance


class _Templates(Fusion, kw_only=True):
    templates: np.ndarray  # float32 [classes, members, classes]
    samples: np.ndarray  # float32 [classes]: how many each template stands for
    accuracies: MemberAccuracies

    @classmethod
    def new(cls, members: int, classes: int) -> Self:
        """Return a fusion that starts as if every member had been right, and sure, once for each class."""
        templates = np.repeat(np.eye(classes, dtype=np.float32)[:, None], members, axis=1)
        return cls(templates=templates, samples=zeros(classes) + 1, accuracies=MemberAccuracies.new(members))

    def learn(self, profile: np.ndarray, label: int, weight: float = 1.0) -> None:
        self.samples[label] = min(self.samples[label] + weight, MEMORY / len(self.samples))
        self.templates[label] += weight / self.samples[label] * (profile - self.templates[label])
        self.accuracies.learn(profile, label, weight)

    def _distances(self, profile: np.ndarray) -> np.ndarray:
        """Return the squared distance [members, classes] from each member's confidences to its row of each template."""
        return np.square(self.templates - profile).sum(axis=2).T

    def _beliefs(self, profile: np.ndarray) -> np.ndarray:
        """Return Rogova's degrees of belief [members, classes].

        With p a class's proximity, and q the product of (1 - p) over the other classes, that is p q / (1 - p (1 - q)).
        """
        proximity = normalise(1 / (1 + self._distances(profile)))
        in_no_other = np.prod(1 - proximity, axis=1, keepdims=True) / (1 - proximity)
        return proximity * in_no_other / (1 - proximity * (1 - in_no_other))


class DecisionTemplates(_Templates, tag="decision-templates"):
    """Kuncheva's decision templates. Here a class's support is 1 / the mean squared distance to its template."""

    def fuse(self, profile: np.ndarray) -> np.ndarray:
        return normalise(1 / (self._distances(profile).mean(axis=0) + 1e-6))


class DempsterShafer(_Templates, tag="dempster-shafer"):
    """Dempster-Shafer combination: a class's support is the product of the members' beliefs in it."""

    def fuse(self, profile: np.ndarray) -> np.ndarray:
        return normalise(normalise(self._beliefs(profile)).prod(axis=0))


class DiscountedDempsterShafer(_Templates, tag="discounted-dempster-shafer"):
    """Dempster-Shafer combination in which a member's belief counts only as far as the member is trusted.

        support = product of (trust belief + 1 - trust) - product of (1 - trust)

    The trust is our own choice: (accuracy - chance) / (1 - chance), so that a member who guesses has no say.
    """

    def fuse(self, profile: np.ndarray) -> np.ndarray:
        chance = 1 / profile.shape[1]
        trust = ((self.accuracies.shares[:, None] - chance) / (1 - chance)).clip(_LEAST_TRUST, 1)
        plausibility = trust * normalise(self._beliefs(profile)) + (1 - trust)
        return normalise(np.maximum(plausibility.prod(axis=0) - (1 - trust).prod(), 0))
