import numpy as np

from oksa_fastpath.decision.classifier import normalise
from oksa_fastpath.decision.fusion.fusion import Fusion


class Vote(Fusion, tag="vote"):
    """The majority. The mean confidence is worth less than one vote, so it only breaks ties."""

    @staticmethod
    def new(members: int, classes: int) -> "Vote":
        return Vote()

    def fuse(self, profile: np.ndarray) -> np.ndarray:
        return normalise((profile == profile.max(axis=1, keepdims=True)).sum(axis=0) + 0.5 * profile.mean(axis=0))

    def learn(self, profile: np.ndarray, label: int, weight: float = 1.0) -> None:
        """A fixed rule has nothing to learn."""
