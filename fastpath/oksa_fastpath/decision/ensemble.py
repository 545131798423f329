"""One classifier for each operator, fused with the answer of the batch model or the rules (the paper, 2 and 5.2)."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from oksa_fastpath.decision.classifier import zeros
from oksa_fastpath.decision.fusion import FUSIONS, AnyFusion
from oksa_fastpath.decision.incremental import LEARNERS, AnyLearner
from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import StoredState, always_stored

MAX_OPERATORS = 12  # our own choice: each adds to the time for a piece, and to the size of every revision
DEFAULT_LEARNER, DEFAULT_FUSION = "flexfis", "discounted-dempster-shafer"
# The classes count as balanced when the rarest has this share of the commonest one's samples. The paper asks for equal
# shares, and the tolerance is our own: a lower one learns more of the pieces, and lets the classes grow less even.
_BALANCED = 0.8
_COUNT_MEMORY = 500  # samples over which those shares are taken; our own choice, near the learners' own memories


class PersonalClassifier(StoredState, kw_only=True, eq=False):
    """The classifier that learns one operator's verdicts."""

    operator: str
    learner: AnyLearner
    samples: np.ndarray  # float32 [classes]: how many the learner was given, with the older ones fading
    last_heard: int = always_stored(0)  # the ensemble's count of verdicts at this operator's last one

    @staticmethod
    def new(operator: str, learner: str, features: int) -> "PersonalClassifier":
        """Return an untaught classifier of the kind `learner`, a key of LEARNERS."""
        return PersonalClassifier(operator=operator, learner=LEARNERS[learner](features), samples=zeros(2))

    def confidences(self, vector: np.ndarray) -> np.ndarray:
        """Return the confidences [classes] for one vector [features]."""
        return self.learner.confidences(vector[None])[0]

    def learn(self, vector: np.ndarray, label: int, weight: float, overruled: bool) -> None:
        """Learn a piece if this classifier got it wrong, if it is of the rarest class, or if the classes are balanced.

        This is the paper's update policy (5.2). It keeps a long run of good pieces from wiping out the bad ones.
        """
        rarest = self.samples.min()
        if overruled or self.samples[label] == rarest or rarest >= _BALANCED * self.samples.max():
            self.samples *= 1 - 1 / _COUNT_MEMORY
            self.samples[label] += 1
            self.learner.learn(vector, label, weight)


class OperatorEnsemble(StoredState, kw_only=True, eq=False):
    """The operators' classifiers, and the fusion that combines them with the base.

    In its methods, `vector` is a piece's float32 [features], and `base` the confidences [2] that it starts from.
    """

    learner_name: str  # the kind of classifier that a new operator gets
    members: Annotated[list[PersonalClassifier], Meta(max_length=MAX_OPERATORS)]
    fusion: AnyFusion
    heard: int = always_stored(0)  # the number of verdicts so far

    def __post_init__(self) -> None:
        if self.learner_name not in LEARNERS:
            raise ValueError(f"there is no learner '{self.learner_name}'")

    @staticmethod
    def new(learner: str = DEFAULT_LEARNER, fusion: str = DEFAULT_FUSION) -> "OperatorEnsemble":
        """Return an ensemble that has no operator yet. Raises `OksaError` for an unknown name."""
        if learner not in LEARNERS:
            raise OksaError(f"there is no learner '{learner}'; use one of {', '.join(LEARNERS)}")
        if fusion not in FUSIONS:
            raise OksaError(f"there is no fusion '{fusion}'; use one of {', '.join(FUSIONS)}")
        return OperatorEnsemble(learner_name=learner, members=[], fusion=FUSIONS[fusion](1, 2))

    @property
    def fusion_name(self) -> str:
        """The fusion's key in FUSIONS."""
        return str(self.fusion.__struct_config__.tag)

    def profile(self, vector: np.ndarray, base: np.ndarray) -> np.ndarray:
        """Return the decision profile, float32 [1 + members, 2]: the base, and then each member's confidences."""
        return np.array([base, *(member.confidences(vector) for member in self.members)], np.float32)

    def confidences(self, vector: np.ndarray, base: np.ndarray) -> np.ndarray:
        """Return the fused confidences [2] in accept and reject."""
        return self.fusion.fuse(self.profile(vector, base)) if self.members else base

    def learn(self, vector: np.ndarray, base: np.ndarray, operator: str, label: int, weight: float = 1.0) -> None:
        """Teach one verdict to the fusion and to its operator's classifier, in place."""
        index = self._find_or_add(operator, len(vector))
        profile = self.profile(vector, base)  # before the member learns, or the fusion would overrate it
        self.fusion.learn(profile, label, weight)
        self.heard += 1
        member = self.members[index]
        member.last_heard = self.heard
        member.learn(vector, label, weight, overruled=profile[1 + index].argmax() != label)

    def _find_or_add(self, operator: str, features: int) -> int:
        """Return the index of the operator's classifier. A new operator makes the fusion start afresh."""
        for index, member in enumerate(self.members):
            if member.operator == operator:
                return index
        if len(self.members) == MAX_OPERATORS:
            self.members.remove(min(self.members, key=lambda member: member.last_heard))
        self.members.append(PersonalClassifier.new(operator, self.learner_name, features))
        self.fusion = FUSIONS[self.fusion_name](len(self.members) + 1, 2)
        return len(self.members) - 1
