"""scikit-learn's fitted classifiers, as the plain arrays that the line runs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from oksa_fastpath.decision.models.forest import Forest
from oksa_fastpath.decision.models.network import Network
from oksa_fastpath.decision.models.support_vectors import SupportVectors
from oksa_fastpath.networks.layers import Layer


class _Tree(NamedTuple):
    leaf: np.ndarray
    children: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray
    depth: int


def export_tree(tree: Any) -> Forest:
    return _forest([_tree(tree)], log_odds=False)


def export_bagging(bagging: Any) -> Forest:
    trees = [_tree(tree) for tree in bagging.estimators_]
    return _forest(
        [
            tree._replace(values=tree.values / len(trees), features=features[tree.features])
            for tree, features in zip(trees, bagging.estimators_features_, strict=True)
        ],
        log_odds=False,
    )


def export_adaboost(boost: Any) -> Forest:
    weights = 2 * boost.estimator_weights_ / boost.estimator_weights_.sum()
    trees = zip(map(_tree, boost.estimators_), weights, strict=False)  # it may have stopped early
    return _forest([t._replace(values=np.where(t.values > 0.5, w, -w)) for t, w in trees], log_odds=True)


def export_gradient_boosting(boost: Any) -> Forest:
    trees: list[_Tree] = []
    for (predictor,) in boost._predictors:  # it has no public view of its trees
        nodes = predictor.nodes
        children = np.column_stack([nodes["left"], nodes["right"]])
        values = nodes["value"] + (0 if trees else boost._baseline_prediction.item())
        depth = int(nodes["depth"].max())
        trees.append(_Tree(nodes["is_leaf"] > 0, children, nodes["feature_idx"], nodes["num_threshold"], values, depth))
    return _forest(trees, log_odds=True)


def export_svm(svm: Any) -> SupportVectors:
    points, weights = svm.support_vectors_.astype(np.float32), svm.dual_coef_[0].astype(np.float32)
    return SupportVectors(points=points, weights=weights, bias=float(svm.intercept_[0]), gamma=float(svm.gamma))


def export_network(network: Any) -> Network:
    layers = list(zip(network.coefs_, network.intercepts_, strict=True))
    if network.out_activation_ == "logistic":  # one output for two classes
        layers[-1] = np.pad(layers[-1][0], ((0, 0), (1, 0))), np.pad(layers[-1][1], (1, 0))
    return make_network(layers)


def make_network(layers: Sequence[tuple[np.ndarray, np.ndarray]]) -> Network:
    return Network(layers=[Layer(weights.astype(np.float32), bias.astype(np.float32)) for weights, bias in layers])


def with_scaling(network: Network, mean: np.ndarray, gain: np.ndarray) -> Network:
    """For a network that was trained on (vector - mean) gain, one that takes the vector itself."""
    first, *rest = network.layers
    scaled = gain[:, None] * first.weights, first.bias - (mean * gain) @ first.weights
    return make_network([scaled, *((layer.weights, layer.bias) for layer in rest)])


def _tree(classifier: Any) -> _Tree:
    tree = classifier.tree_
    shares = tree.value[:, 0] / tree.value[:, 0].sum(axis=1, keepdims=True)
    children = np.column_stack([tree.children_left, tree.children_right])
    values = shares @ (classifier.classes_ == 1)
    return _Tree(tree.children_left < 0, children, tree.feature.clip(0), tree.threshold, values, tree.max_depth)


def _forest(trees: list[_Tree], log_odds: bool) -> Forest:
    sizes = np.array([len(tree.leaf) for tree in trees])
    roots = sizes.cumsum() - sizes
    leaf, children, features, thresholds, values = (np.concatenate(part) for part in list(zip(*trees, strict=True))[:5])
    children = np.where(leaf[:, None], np.arange(len(leaf))[:, None], children + roots.repeat(sizes)[:, None])
    return Forest(
        roots=roots.astype(np.int32),
        children=children.astype(np.int32),
        features=features.astype(np.int32),
        thresholds=thresholds.astype(np.float64),
        values=values.astype(np.float32),
        depth=int(max(tree.depth for tree in trees)),
        log_odds=log_odds,
    )
