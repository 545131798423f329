"""The evolving fuzzy classifier FLEXFIS-Class."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from oksa_fastpath.decision.classifier import IncrementalClassifier, grown, normalise, softmax, zeros
from oksa_fastpath.decision.incremental.clusters import EvolvingClusters

# The variances of a fuzzy rule's coefficients before its first sample. Both are our own choices. The low one of the
# slopes keeps a young rule from fitting noise, and slows it down. The high one leaves the intercept free.
_SLOPE_PRIOR = 0.1
_INTERCEPT_PRIOR = 10
_LEAST_ACTIVATION = (
    0.02  # A fuzzy rule skips a sample below it. Our own choice: it saves time, and loses little weight.
)


class FlexfisClass(IncrementalClassifier, kw_only=True, tag="flexfis"):
    """A Takagi-Sugeno fuzzy model for each class, regressed on that class's indicator.

        output = sum over the fuzzy rules of activation * (vector @ slopes + intercept)

    The premises are Gaussians on evolving clusters, which the classes share. Each rule's linear consequents are fitted
    by recursive least squares, weighted by the rule's activation.
    """

    clusters: EvolvingClusters  # one for each fuzzy rule
    consequents: np.ndarray  # float32 [rules, features + 1, classes]: the slopes, and then the intercept
    covariances: np.ndarray  # float64 [rules, features + 1, features + 1]: of the consequents
    memory: int  # the samples of one rule over which it forgets
    # This is added to the variances of each premise, as a young cluster has none. Our own choice: more blends the rules
    # more smoothly, and makes each less local.
    added_variance: Annotated[float, Meta(gt=0, le=1e6)] = 0.5

    @staticmethod
    def new(features: int, vigilance: float = 0.9, capacity: int = 8, memory: int = 400) -> "FlexfisClass":
        """Return an untaught classifier, which grows up to `capacity` fuzzy rules."""
        return FlexfisClass(
            clusters=EvolvingClusters.new(features, vigilance, capacity, memory * capacity),
            consequents=zeros(0, features + 1, 2),
            covariances=np.zeros((0, features + 1, features + 1)),
            memory=memory,
        )

    def learn(self, vector: np.ndarray, label: int, weight: float = 1.0) -> None:
        # A new rule starts from what the others together say at this sample.
        inherited = np.tensordot(self._activations(vector[None])[0], self.consequents, 1) if len(self.clusters) else 0
        rule, new = self.clusters.learn(vector, weight)
        if new:
            self.consequents = grown(self.consequents, 0, rule + 1)
            self.covariances = grown(self.covariances, 0, rule + 1)
            self.consequents[rule] = inherited
            self.covariances[rule] = np.diag(np.append(np.full(len(vector), _SLOPE_PRIOR), _INTERCEPT_PRIOR))
        self.consequents = grown(self.consequents, 2, label + 1)
        inputs = np.append(vector, 1.0)
        indicator = np.arange(self.consequents.shape[2]) == label
        activations = self._activations(vector[None])[0]
        for rule in np.flatnonzero(activations > _LEAST_ACTIVATION).tolist():
            self._fit_consequents(rule, inputs, indicator, float(activations[rule]) * weight)

    def confidences(self, vectors: np.ndarray) -> np.ndarray:
        if not len(self.clusters):
            return normalise(zeros(len(vectors), 2))
        outputs = vectors @ self.consequents[:, :-1] + self.consequents[:, -1:]
        return normalise(np.einsum("vr,rvc->vc", self._activations(vectors), outputs).clip(0, 1))

    def _fit_consequents(self, rule: int, inputs: np.ndarray, targets: np.ndarray, weight: float) -> None:
        """Take one step of weighted recursive least squares, with the inputs x and the covariance P.

        gain = P x / (1 / weight + x' P x);  consequents += gain (targets - x' consequents);  P -= gain x' P
        """
        covariance = self.covariances[rule]
        direction = covariance @ inputs
        step = 1 / (1 / weight + inputs @ direction)
        self.consequents[rule] += (step * direction)[:, None] * (targets - inputs @ self.consequents[rule])
        covariance -= step * (direction[:, None] * direction)
        # Forgetting stops at the prior, or the variance for a feature that never varies would grow without bound.
        growth = np.where(covariance.diagonal() < _SLOPE_PRIOR, 1 + weight / (2 * self.memory), 1)
        covariance *= growth[:, None] * growth

    def _activations(self, vectors: np.ndarray) -> np.ndarray:
        """Return each rule's share [vectors, rules]: the softmax of -Mahalanobis distance^2 / (2 sqrt(features)).

        The root is our own. The plain product of many memberships would switch between rules, and not blend them.
        """
        squares = np.square(vectors[:, None] - self.clusters.centres) / (self.clusters.variances + self.added_variance)
        return softmax(squares.sum(axis=2) * (-0.5 / vectors.shape[1] ** 0.5))
