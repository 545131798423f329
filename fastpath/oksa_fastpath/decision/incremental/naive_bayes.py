import numpy as np

from oksa_fastpath.decision.classifier import Learner, grown, softmax, zeros

_LEAST_VARIANCE = 0.01


class NaiveBayes(Learner, kw_only=True, tag="naive-bayes"):
    """A Gaussian for each class and feature."""

    counts: np.ndarray  # [classes], fading
    means: np.ndarray  # [classes, features]
    variances: np.ndarray
    memory: int  # samples

    @staticmethod
    def new(features: int, memory: int = 1000) -> "NaiveBayes":
        return NaiveBayes(counts=zeros(2), means=zeros(2, features), variances=zeros(2, features), memory=memory)

    def learn(self, vector: np.ndarray, label: int, weight: float = 1.0) -> None:
        self.counts, self.means, self.variances = (
            grown(array, 0, label + 1) for array in (self.counts, self.means, self.variances)
        )
        self.counts *= 1 - 1 / self.memory
        self.counts[label] += weight
        rate, step = weight / self.counts[label], vector - self.means[label]
        self.means[label] += rate * step
        self.variances[label] = (1 - rate) * (self.variances[label] + rate * step * step)

    def confidences(self, vectors: np.ndarray) -> np.ndarray:
        variances = self.variances + _LEAST_VARIANCE + 1 / (1 + self.counts[:, None])  # wide while a class is young
        costs = (np.square(vectors[:, None] - self.means) / variances + np.log(variances)).sum(axis=2)
        return softmax(np.where(self.counts > 0, np.log(self.counts + 1e-30) - costs / 2, -1e30))
