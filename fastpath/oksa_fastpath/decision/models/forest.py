"""Decision trees: a single one, or the many of bagging and boosting."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from oksa_fastpath.decision.classifier import Classifier, logistic, two_classes
from oksa_fastpath.networks.layers import check_array

MAX_DEPTH = 32


class Forest(Classifier, kw_only=True, tag="forest"):
    """Trees whose leaves add up to the confidence in the second of two classes. All share one list of nodes."""

    roots: np.ndarray  # int32 [trees]
    children: np.ndarray  # int32 [nodes, 2]; a leaf is its own child
    features: np.ndarray  # int32 [nodes]: the feature that a node tests
    thresholds: np.ndarray  # float64 [nodes]: a greater value goes to the second child
    values: np.ndarray  # float32 [nodes]: what a leaf adds to the sum
    depth: Annotated[int, Meta(ge=0, le=MAX_DEPTH)]  # of the deepest tree
    log_odds: bool  # whether the sum is the log odds of the second class, and not its share

    def __post_init__(self) -> None:
        check_array("roots", self.roots, np.int32, None)
        check_array("values", self.values, np.float32, None)
        nodes = len(self.values)
        check_array("children", self.children, np.int32, nodes, 2)
        check_array("features", self.features, np.int32, nodes)
        check_array("thresholds", self.thresholds, np.float64, nodes)
        if any(links.min() < 0 or links.max() >= nodes for links in (self.roots, self.children)):
            raise ValueError("a tree leads to a node that does not exist")

    def confidences(self, vectors: np.ndarray) -> np.ndarray:
        starts = np.arange(0, vectors.size, vectors.shape[1])[:, None]  # of each vector, in the flattened array
        nodes = np.repeat(self.roots[None], len(vectors), axis=0)  # [vectors, trees]
        for _ in range(self.depth):
            above = vectors.take(starts + self.features.take(nodes)) > self.thresholds.take(nodes)
            nodes = self.children.take(2 * nodes + above)
        total = self.values.take(nodes).sum(axis=1)
        return two_classes(logistic(total) if self.log_odds else total.clip(0, 1))
