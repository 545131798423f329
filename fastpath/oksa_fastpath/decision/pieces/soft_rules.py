"""Features learned from piece labels alone, in the shape of inspection rules."""

import numpy as np
from msgspec import Struct

from oksa_fastpath.decision.classifier import logistic
from oksa_fastpath.decision.models.network import Network
from oksa_fastpath.decision.pieces.batch import NEIGHBOURS, Batch

SHARPNESS = 8  # of the border of a cluster


class SoftRules(Struct, frozen=True, kw_only=True, eq=False):
    scores: Network  # of one defect
    reaches: np.ndarray  # log(1 + mm): the first scores are also counted among neighbours within such a gap
    rules: Network  # from the scores' greatest values, sums, counts and clusters to the log odds that a rule is broken

    @property
    def names(self) -> list[str]:
        return ["any soft rule", *(f"soft rule {number}" for number in range(self.rules.outputs))]

    def features(self, batch: Batch) -> np.ndarray:
        """[pieces, names]"""
        raw = np.ascontiguousarray(self.scores.scores(batch.objects).transpose(2, 0, 1))
        scores, marks = np.maximum(raw, 0), logistic(raw)
        own = marks[: len(self.reaches)]
        near = logistic(SHARPNESS * (self.reaches[:, None, None, None] - batch.objects[..., -NEIGHBOURS:]))
        theirs = own[:, np.arange(batch.pieces)[:, None, None], batch.neighbours]
        clusters = own * (near * theirs).sum(axis=3)
        pooled = scores.max(axis=2, initial=0), scores.sum(axis=2), marks.sum(axis=2), clusters.max(axis=2, initial=0)
        outputs = self.rules.scores(np.concatenate(pooled).T)
        return np.arcsinh(np.concatenate([np.logaddexp.reduce(outputs, axis=1, keepdims=True), outputs], axis=1))
