import numpy as np

from oksa_fastpath.decision.classifier import Learner, grown, normalise, softmax, zeros
from oksa_fastpath.decision.incremental.clusters import EvolvingClusters

_LEAST_VARIANCE = 0.5  # of a rule's premise: a young cluster has none of its own
_PRIOR = 0.1  # the variance of a coefficient before any sample
_LEAST_ACTIVATION = 0.02  # below it a rule skips the sample


class FlexfisClass(Learner, kw_only=True, tag="flexfis"):
    """FLEXFIS-Class: a Takagi-Sugeno model for each class, regressed on that class's indicator.

    The premises are Gaussians on evolving clusters, shared by the classes. Each rule's linear consequents follow by
    recursive least squares, weighted by the rule's activation.
    """

    clusters: EvolvingClusters
    consequents: np.ndarray  # [rules, features + 1, classes], about the origin
    covariances: np.ndarray  # float64 [rules, features + 1, features + 1]
    memory: int  # samples of one rule

    @staticmethod
    def new(features: int, vigilance: float = 0.9, capacity: int = 8, memory: int = 400) -> "FlexfisClass":
        return FlexfisClass(
            clusters=EvolvingClusters.new(features, vigilance, capacity, memory * capacity),
            consequents=zeros(0, features + 1, 2),
            covariances=np.zeros((0, features + 1, features + 1)),
            memory=memory,
        )

    def learn(self, vector: np.ndarray, label: int, weight: float = 1.0) -> None:
        inherited = np.tensordot(self._activations(vector[None])[0], self.consequents, 1) if len(self.clusters) else 0
        rule, new = self.clusters.learn(vector, weight)
        if new:
            self.consequents, self.covariances = (grown(a, 0, rule + 1) for a in (self.consequents, self.covariances))
            self.consequents[rule] = inherited
            self.covariances[rule] = np.diag(np.append(np.full(len(vector), _PRIOR), 10))
        self.consequents = grown(self.consequents, 2, label + 1)
        inputs = np.append(vector, 1.0)
        indicator = np.arange(self.consequents.shape[2]) == label
        activations = self._activations(vector[None])[0]
        for rule in np.flatnonzero(activations > _LEAST_ACTIVATION).tolist():
            share, covariance = float(activations[rule]) * weight, self.covariances[rule]
            direction = covariance @ inputs
            step = 1 / (1 / share + inputs @ direction)
            self.consequents[rule] += (step * direction)[:, None] * (indicator - inputs @ self.consequents[rule])
            covariance -= step * (direction[:, None] * direction)
            # Forgetting stops at the prior, or a feature that never varies would wind up without bound.
            growth = np.where(covariance.diagonal() < _PRIOR, 1 + share / (2 * self.memory), 1)
            covariance *= growth[:, None] * growth

    def confidences(self, vectors: np.ndarray) -> np.ndarray:
        if not len(self.clusters):
            return normalise(zeros(len(vectors), 2))
        outputs = vectors @ self.consequents[:, :-1] + self.consequents[:, -1:]
        return normalise(np.einsum("vr,rvc->vc", self._activations(vectors), outputs).clip(0, 1))

    def _activations(self, vectors: np.ndarray) -> np.ndarray:
        squares = np.square(vectors[:, None] - self.clusters.centres) / (self.clusters.variances + _LEAST_VARIANCE)
        # A product of many memberships would switch from rule to rule instead of blending them.
        return softmax(squares.sum(axis=2) * (-0.5 / vectors.shape[1] ** 0.5))
