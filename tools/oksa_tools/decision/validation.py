"""Tenfold cross-validation with a grid search."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from oksa_tools.decision.examples import Examples
from oksa_tools.decision.families import FAMILIES, Setting
from oksa_tools.decision.preparation import Preparation, prepare

FOLDS = 10
ENOUGH_TO_CHOOSE = 2000  # held-out pieces; from then on only the best setting of each family goes on


@dataclass
class Trial:
    family: str
    setting: Setting
    rejects: np.ndarray  # for each piece, the confidence in "reject" of the model that did not see it
    error: float = 0.0  # balanced: the mean of the shares of good pieces rejected and bad ones passed


@contextmanager
def small_fits() -> Iterator[None]:
    """Threads only slow fits of this size, and iterations and samples are cut short on purpose."""
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "Using the fractional value max_samples")
        yield


def cross_validate(
    examples: Examples, families: Sequence[str], how: Preparation, seed: int, progress: Callable[[float], None]
) -> list[Trial]:
    """The best setting of each family, the best first.

    A fold is a run of neighbours, which look alike: shuffling would put a piece's twin among the training pieces.
    """
    trials = [Trial(name, setting, np.zeros(len(examples))) for name in families for setting in FAMILIES[name].settings]
    labels, scored = examples.labels, np.zeros(len(examples), bool)
    for fold, (train, test) in enumerate(StratifiedKFold(FOLDS).split(labels, labels), 1):
        prepared = prepare(examples, train, how, seed)
        vectors, weights = prepared.selection(prepared.features), examples.weights(train)
        scored[test] = True
        scored_weights = examples.weights(np.flatnonzero(scored))
        for trial in trials:
            classifier = FAMILIES[trial.family].fit(vectors[train], labels[train], weights, trial.setting, seed)
            trial.rejects[test] = classifier.confidences(vectors[test])[:, 1]
            trial.error = float(np.average((trial.rejects[scored] >= 0.5) != labels[scored], weights=scored_weights))
        if scored.sum() >= ENOUGH_TO_CHOOSE or fold == FOLDS:
            trials = [min((t for t in trials if t.family == name), key=lambda t: t.error) for name in families]
        progress(fold / FOLDS)
    return sorted(trials, key=lambda trial: trial.error)
