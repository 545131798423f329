"""Turns scikit-learn's fitted classifiers into the plain arrays that the line runs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from oksa_fastpath.decision.models.forest import Forest
from oksa_fastpath.decision.models.perceptron import Perceptron
from oksa_fastpath.decision.models.support_vectors import SupportVectors
from oksa_fastpath.networks.layers import Layer


class _Tree(NamedTuple):
    """One tree in the terms of `Forest`, with its nodes counted from its own root."""

    leaf: np.ndarray  # bool [nodes]
    children: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray
    depth: int


def export_tree(tree: Any) -> Forest:
    """Export a `DecisionTreeClassifier`."""
    return _forest([_tree(tree)], log_odds=False)


def export_bagging(bagging: Any) -> Forest:
    """Export a `BaggingClassifier` of trees, whose confidence is the mean of theirs."""
    trees = []
    for estimator, own_features in zip(bagging.estimators_, bagging.estimators_features_, strict=True):
        tree = _tree(estimator)
        trees.append(tree._replace(values=tree.values / len(bagging.estimators_), features=own_features[tree.features]))
    return _forest(trees, log_odds=False)


def export_adaboost(boost: Any) -> Forest:
    """Export an `AdaBoostClassifier` of trees. Each adds its weight to the log odds, or subtracts it."""
    weights = 2 * boost.estimator_weights_ / boost.estimator_weights_.sum()
    trees = []
    for estimator, weight in zip(boost.estimators_, weights, strict=False):  # It may have stopped early.
        tree = _tree(estimator)
        trees.append(tree._replace(values=np.where(tree.values > 0.5, weight, -weight)))
    return _forest(trees, log_odds=True)


def export_gradient_boosting(boost: Any) -> Forest:
    """Export a `HistGradientBoostingClassifier`. Its baseline is added to the first tree."""
    trees: list[_Tree] = []
    for (predictor,) in boost._predictors:  # it has no public view of its trees
        nodes = predictor.nodes
        children = np.column_stack([nodes["left"], nodes["right"]])
        values = nodes["value"] + (0 if trees else boost._baseline_prediction.item())
        depth = int(nodes["depth"].max())
        trees.append(_Tree(nodes["is_leaf"] > 0, children, nodes["feature_idx"], nodes["num_threshold"], values, depth))
    return _forest(trees, log_odds=True)


def export_svm(svm: Any) -> SupportVectors:
    """Export an `SVC` with a Gaussian kernel and a numeric gamma."""
    points, weights = svm.support_vectors_.astype(np.float32), svm.dual_coef_[0].astype(np.float32)
    return SupportVectors(points=points, weights=weights, bias=float(svm.intercept_[0]), gamma=float(svm.gamma))


def export_network(network: Any) -> Perceptron:
    """Export an `MLPClassifier`."""
    layers = list(zip(network.coefs_, network.intercepts_, strict=True))
    if network.out_activation_ == "logistic":
        # It has one output for two classes. The softmax of (0, output) is the same as the logistic of the output.
        weights, bias = layers[-1]
        layers[-1] = np.pad(weights, ((0, 0), (1, 0))), np.pad(bias, (1, 0))
    return make_network(layers)


def make_network(layers: Sequence[tuple[np.ndarray, np.ndarray]]) -> Perceptron:
    """Return the perceptron with these layers, each given as weights [inputs, outputs] and a bias [outputs]."""
    return Perceptron(layers=[Layer(weights.astype(np.float32), bias.astype(np.float32)) for weights, bias in layers])


def with_scaling(network: Perceptron, mean: np.ndarray, gain: np.ndarray) -> Perceptron:
    """Fold the scaling into a perceptron that was trained on (vector - mean) * gain, so that it takes the vector."""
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
    leaf = np.concatenate([tree.leaf for tree in trees])
    children = np.concatenate([tree.children for tree in trees]) + roots.repeat(sizes)[:, None]
    children = np.where(leaf[:, None], np.arange(len(leaf))[:, None], children)
    return Forest(
        roots=roots.astype(np.int32),
        children=children.astype(np.int32),
        features=np.concatenate([tree.features for tree in trees]).astype(np.int32),
        thresholds=np.concatenate([tree.thresholds for tree in trees]).astype(np.float64),
        values=np.concatenate([tree.values for tree in trees]).astype(np.float32),
        depth=int(max(tree.depth for tree in trees)),
        log_odds=log_odds,
    )
