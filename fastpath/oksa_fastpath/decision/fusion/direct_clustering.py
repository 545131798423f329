import numpy as np

from oksa_fastpath.decision.fusion.fusion import MEMORY, Fusion
from oksa_fastpath.decision.incremental.evq import EvqClass


class DirectClustering(Fusion, kw_only=True, tag="direct-clustering"):
    """Evolving clusters of the profiles themselves."""

    classifier: EvqClass

    @staticmethod
    def new(members: int, classes: int) -> "DirectClustering":
        """It starts as if every member had been right, and sure, once for each class."""
        fusion = DirectClustering(classifier=EvqClass.new(members * classes, vigilance=0.2, capacity=32, memory=MEMORY))
        for label, sure in enumerate(np.eye(classes, dtype=np.float32)):
            fusion.learn(np.tile(sure, (members, 1)), label)
        return fusion

    def learn(self, profile: np.ndarray, label: int, weight: float = 1.0) -> None:
        self.classifier.learn(profile.ravel(), label, weight)

    def fuse(self, profile: np.ndarray) -> np.ndarray:
        return self.classifier.confidences(profile.reshape(1, -1))[0]
