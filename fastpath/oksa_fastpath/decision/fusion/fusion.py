"""What all fusions share."""

import numpy as np

from oksa_fastpath.storage import StoredState, always_stored

# A fusion weighs its members by about this many recent samples. It is our own choice: fewer would follow a change
# sooner, and let chance move the weights more.
MEMORY = 500


class Fusion(StoredState, kw_only=True, eq=False, tag_field="kind"):
    """The base class of the fusions. A `profile` is the members' confidences, float32 [members, classes]."""

    def fuse(self, profile: np.ndarray) -> np.ndarray:
        """Return the combined confidences [classes], which sum to 1."""
        raise NotImplementedError

    def learn(self, profile: np.ndarray, label: int, weight: float = 1.0) -> None:
        """Learn in place that a piece with this profile is of class `label`. A full sample has a weight of 1."""
        raise NotImplementedError


class MemberAccuracies(StoredState, eq=False):
    """How often each member has been right lately."""

    shares: np.ndarray  # float32 [members], 0 to 1
    samples: float = always_stored(2.0)  # Laplace's rule: it starts as if each member had been right once in two

    @staticmethod
    def new(members: int) -> "MemberAccuracies":
        """Return accuracies of one half."""
        return MemberAccuracies(np.full(members, 0.5, np.float32))

    def learn(self, profile: np.ndarray, label: int, weight: float) -> None:
        """Move each share towards 1 if the member's greatest confidence was in `label`, and else towards 0."""
        self.samples = min(self.samples + weight, float(MEMORY))
        self.shares += weight / self.samples * ((profile.argmax(axis=1) == label) - self.shares)
