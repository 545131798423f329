"""The families of classifiers that batch training chooses from, and the grid of settings for each.

Nine follow the paper (4.2), with scikit-learn's entropy tree for C4.5 and its perceptron for the possibilistic network.
Gradient boosting is added. The paper gives no settings. Ours keep the grids and the models small, which gives up a
little accuracy for a cross-validation that ends in minutes and for quick answers on the line.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, HistGradientBoostingClassifier
from sklearn.model_selection import ParameterGrid
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from oksa_fastpath.decision.decision import AnyClassifier
from oksa_fastpath.decision.incremental import EvqClass, FlexfisClass
from oksa_tools.decision import exports
from oksa_tools.decision.examples import at_most_evenly
from oksa_tools.decision.tabu import fit_nearest_ensemble

Setting = dict[str, Any]
_MAX_DEPTH = 16


@dataclass(frozen=True)
class ClassifierFamily:
    """One kind of classifier, and the settings that the grid search tries for it."""

    trainer: Callable[..., AnyClassifier]  # takes (vectors, labels, weights, seed, **setting)
    grid: dict[str, list[Any]]
    max_pieces: int  # it learns from a sample of a larger set, to bound its time here and on the line

    @property
    def settings(self) -> list[Setting]:
        """Every combination of the grid's values."""
        return list(ParameterGrid(self.grid))

    def fit(
        self, vectors: np.ndarray, labels: np.ndarray, weights: np.ndarray, setting: Setting, seed: int
    ) -> AnyClassifier:
        """Train a classifier on float32 `vectors` [pieces, features], with a label and a weight for each piece."""
        random = np.random.default_rng(seed)
        chosen = random.permutation(at_most_evenly(self.max_pieces, labels, random))
        # Each class keeps its share of the weight, however much of it was sampled.
        shares = np.bincount(labels, weights) / weights.sum() / np.bincount(labels[chosen], weights[chosen])
        sampled_weights = weights[chosen] * shares[labels[chosen]] * len(chosen)
        return self.trainer(vectors[chosen], labels[chosen], sampled_weights, seed, **setting)


def _sklearn(build: Callable[..., Any], export: Callable[[Any], AnyClassifier]) -> Callable[..., AnyClassifier]:
    def train(vectors: np.ndarray, labels: np.ndarray, weights: np.ndarray, seed: int, **setting: Any) -> AnyClassifier:
        classifier = build(**setting).set_params(random_state=seed)
        return export(classifier.fit(vectors, labels, sample_weight=weights))

    return train


def _incremental(new: Callable[..., EvqClass | FlexfisClass]) -> Callable[..., AnyClassifier]:
    def train(vectors: np.ndarray, labels: np.ndarray, weights: np.ndarray, seed: int, **setting: Any) -> AnyClassifier:
        learner = new(vectors.shape[1], memory=10 * len(labels), **setting)
        for vector, label, weight in zip(vectors, labels.tolist(), weights.tolist(), strict=True):
            learner.learn(vector, label, weight)
        return learner

    return train


def _tree(criterion: str, **setting: Any) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(criterion=criterion, **{"max_depth": _MAX_DEPTH} | setting)


def _bagging(min_samples_leaf: int) -> BaggingClassifier:
    tree = _tree("entropy", min_samples_leaf=min_samples_leaf, max_features=0.3)
    return BaggingClassifier(tree, n_estimators=15, max_samples=0.5)


def _adaboost(max_depth: int) -> AdaBoostClassifier:
    return AdaBoostClassifier(_tree("entropy", max_depth=max_depth, max_features=0.3), n_estimators=30)


_PRUNING = {"ccp_alpha": [0.0005, 0.002, 0.01]}
_DEPTHS = {"max_depth": [3, 5]}
_network = partial(MLPClassifier, (32,), solver="lbfgs", max_iter=60)
_boosting = partial(HistGradientBoostingClassifier, max_iter=60, max_bins=63, min_samples_leaf=5, early_stopping=False)

FAMILIES = {
    "entropy-tree": ClassifierFamily(_sklearn(partial(_tree, "entropy"), exports.export_tree), _PRUNING, 10_000),
    "cart": ClassifierFamily(_sklearn(partial(_tree, "gini"), exports.export_tree), _PRUNING, 10_000),
    "svm": ClassifierFamily(_sklearn(SVC, exports.export_svm), {"C": [1, 10], "gamma": [0.01, 0.05]}, 3000),
    "network": ClassifierFamily(_sklearn(_network, exports.export_network), {"alpha": [0.3, 3.0]}, 10_000),
    "bagging": ClassifierFamily(_sklearn(_bagging, exports.export_bagging), {"min_samples_leaf": [2, 8]}, 10_000),
    "adaboost": ClassifierFamily(_sklearn(_adaboost, exports.export_adaboost), {"max_depth": [1, 3]}, 6000),
    "nearest-ensemble": ClassifierFamily(fit_nearest_ensemble, {"steps": [20, 60]}, 600),
    "evq": ClassifierFamily(_incremental(EvqClass.new), {"vigilance": [0.3, 0.6]}, 3000),
    "flexfis": ClassifierFamily(_incremental(FlexfisClass.new), {"vigilance": [0.7, 1.2]}, 1500),
    "gradient-boosting": ClassifierFamily(_sklearn(_boosting, exports.export_gradient_boosting), _DEPTHS, 10_000),
}
