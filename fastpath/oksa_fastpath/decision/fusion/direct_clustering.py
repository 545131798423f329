"""Fusion by clustering the decision profiles."""

import numpy as np

from oksa_fastpath.decision.fusion.fusion import MEMORY, Fusion
from oksa_fastpath.decision.incremental.evq import EvqClass

# Both are our own choices. Confidences lie between 0 and 1, so the vigilance is lower than that for features. A lower
# one still, or more clusters, would tell more profiles apart and need more verdicts to label them.
_VIGILANCE = 0.2
_CLUSTERS = 32


class DirectClustering(Fusion, kw_only=True, tag="direct-clustering"):
    """The paper's direct cluster-based ensemble: an eVQ classifier whose feature vector is the whole profile."""

    classifier: EvqClass

    @staticmethod
    def new(members: int, classes: int) -> "DirectClustering":
        """Return a fusion that starts as if every member had been right, and sure, once for each class."""
        classifier = EvqClass.new(members * classes, vigilance=_VIGILANCE, capacity=_CLUSTERS, memory=MEMORY)
        fusion = DirectClustering(classifier=classifier)
        for label, sure in enumerate(np.eye(classes, dtype=np.float32)):
            fusion.learn(np.tile(sure, (members, 1)), label)
        return fusion

    def learn(self, profile: np.ndarray, label: int, weight: float = 1.0) -> None:
        self.classifier.learn(profile.ravel(), label, weight)

    def fuse(self, profile: np.ndarray) -> np.ndarray:
        return self.classifier.confidences(profile.reshape(1, -1))[0]
