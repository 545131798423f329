import numpy as np
from msgspec import Struct

MEMORY = 500  # samples


class Fusion(Struct, kw_only=True, eq=False, tag_field="kind"):
    """A profile is float32 [members, classes]: each member's confidences for one piece."""

    def fuse(self, profile: np.ndarray) -> np.ndarray:
        """[classes], summing to 1."""
        raise NotImplementedError

    def learn(self, profile: np.ndarray, label: int, weight: float = 1.0) -> None:
        raise NotImplementedError


class Accuracies(Struct, eq=False):
    """How often each member has been right lately."""

    shares: np.ndarray
    samples: float = 2.0  # it starts as if each had been right once in two

    @staticmethod
    def new(members: int) -> "Accuracies":
        return Accuracies(np.full(members, 0.5, np.float32))

    def learn(self, profile: np.ndarray, label: int, weight: float) -> None:
        self.samples = min(self.samples + weight, float(MEMORY))
        self.shares += weight / self.samples * ((profile.argmax(axis=1) == label) - self.shares)
