"""Fusion by majority vote."""

import numpy as np

from oksa_fastpath.decision.classifier import normalise
from oksa_fastpath.decision.fusion.fusion import Fusion


class Vote(Fusion, tag="vote"):
    """support = votes + mean confidence / 2. The second term is less than one vote, so it only breaks ties."""

    @staticmethod
    def new(members: int, classes: int) -> "Vote":
        """Return a vote, which is the same for any members and classes."""
        return Vote()

    def fuse(self, profile: np.ndarray) -> np.ndarray:
        votes = (profile == profile.max(axis=1, keepdims=True)).sum(axis=0)
        return normalise(votes + 0.5 * profile.mean(axis=0))

    def learn(self, profile: np.ndarray, label: int, weight: float = 1.0) -> None:
        """A fixed rule has nothing to learn."""
