"""The incremental Gaussian naive Bayes classifier."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from oksa_fastpath.decision.classifier import IncrementalClassifier, grown, softmax, zeros


class NaiveBayes(IncrementalClassifier, kw_only=True, tag="naive-bayes"):
    """Models each feature of each class by a Gaussian, and takes the features as independent."""

    counts: np.ndarray  # float32 [classes]: the samples of each, with the older ones fading
    means: np.ndarray  # float32 [classes, features]
    variances: np.ndarray  # float32 [classes, features]
    memory: int  # the samples over which the counts fade
    # Our own choice. It keeps a feature that never varied in a class from ruling that class out; more blurs them all.
    added_variance: Annotated[float, Meta(gt=0, le=1e6)] = 0.01

    @staticmethod
    def new(features: int, memory: int = 1000) -> "NaiveBayes":
        """Return an untaught classifier."""
        return NaiveBayes(counts=zeros(2), means=zeros(2, features), variances=zeros(2, features), memory=memory)

    def learn(self, vector: np.ndarray, label: int, weight: float = 1.0) -> None:
        self.counts = grown(self.counts, 0, label + 1)
        self.means = grown(self.means, 0, label + 1)
        self.variances = grown(self.variances, 0, label + 1)
        self.counts *= 1 - 1 / self.memory
        self.counts[label] += weight
        rate = weight / self.counts[label]
        step = vector - self.means[label]
        self.means[label] += rate * step
        self.variances[label] = (1 - rate) * (self.variances[label] + rate * step * step)

    def confidences(self, vectors: np.ndarray) -> np.ndarray:
        # The last term keeps a class wide while it has few samples.
        variances = self.variances + self.added_variance + 1 / (1 + self.counts[:, None])
        costs = (np.square(vectors[:, None] - self.means) / variances + np.log(variances)).sum(axis=2)
        return softmax(np.where(self.counts > 0, np.log(self.counts + 1e-30) - costs / 2, -1e30))
