"""One classifier for each operator, fused with the decision that stood before any of them spoke."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from oksa_fastpath.decision.classifier import zeros
from oksa_fastpath.decision.fusion import FUSIONS, AnyFusion
from oksa_fastpath.decision.incremental import LEARNERS, AnyLearner
from oksa_fastpath.errors import OksaError

MAX_OPERATORS = 12  # past it, the one not heard from for longest makes way
DEFAULT_LEARNER, DEFAULT_FUSION = "flexfis", "discounted-dempster-shafer"
_BALANCED = 0.8  # the rarest class has at least this share of the commonest one's samples
_POLICY_MEMORY = 500


class Member(Struct, kw_only=True, eq=False):
    operator: str
    learner: AnyLearner
    samples: np.ndarray  # [classes]: what the learner was given, fading
    last_heard: int = 0

    @staticmethod
    def new(operator: str, learner: str, features: int) -> "Member":
        return Member(operator=operator, learner=LEARNERS[learner](features), samples=zeros(2))

    def confidences(self, vector: np.ndarray) -> np.ndarray:
        return self.learner.confidences(vector[None])[0]

    def learn(self, vector: np.ndarray, label: int, weight: float, overruled: bool) -> None:
        """Only an overruled piece, one of the rarest class, or any while the classes are balanced, is learned.

        So a long run of good pieces cannot make the learner forget the bad ones.
        """
        rarest = self.samples.min()
        if overruled or self.samples[label] == rarest or rarest >= _BALANCED * self.samples.max():
            self.samples *= 1 - 1 / _POLICY_MEMORY
            self.samples[label] += 1
            self.learner.learn(vector, label, weight)


class Panel(Struct, kw_only=True, eq=False):
    learner_name: str
    members: Annotated[list[Member], Meta(max_length=MAX_OPERATORS)]
    fusion: AnyFusion
    heard: int = 0

    def __post_init__(self) -> None:
        if self.learner_name not in LEARNERS:
            raise ValueError(f"there is no learner '{self.learner_name}'")

    @staticmethod
    def new(learner: str = DEFAULT_LEARNER, fusion: str = DEFAULT_FUSION) -> "Panel":
        for kind, name, known in ("learner", learner, LEARNERS), ("fusion", fusion, FUSIONS):
            if name not in known:
                raise OksaError(f"there is no {kind} '{name}'; use one of {', '.join(known)}")
        return Panel(learner_name=learner, members=[], fusion=FUSIONS[fusion](1, 2))

    @property
    def fusion_name(self) -> str:
        return str(self.fusion.__struct_config__.tag)

    def profile(self, vector: np.ndarray, base: np.ndarray) -> np.ndarray:
        return np.array([base, *(member.confidences(vector) for member in self.members)], np.float32)

    def confidences(self, vector: np.ndarray, base: np.ndarray) -> np.ndarray:
        return self.fusion.fuse(self.profile(vector, base)) if self.members else base

    def learn(self, vector: np.ndarray, base: np.ndarray, operator: str, label: int, weight: float = 1.0) -> None:
        place = self._place_of(operator, len(vector))
        profile = self.profile(vector, base)  # before the member learns, or the fusion would overrate it
        self.fusion.learn(profile, label, weight)
        self.heard += 1
        self.members[place].last_heard = self.heard
        self.members[place].learn(vector, label, weight, overruled=profile[place + 1].argmax() != label)

    def _place_of(self, operator: str, features: int) -> int:
        for place, member in enumerate(self.members):
            if member.operator == operator:
                return place
        if len(self.members) == MAX_OPERATORS:
            self.members.remove(min(self.members, key=lambda member: member.last_heard))
        self.members.append(Member.new(operator, self.learner_name, features))
        self.fusion = FUSIONS[self.fusion_name](len(self.members) + 1, 2)
        return len(self.members) - 1
