"""Tenfold cross-validation with a grid search."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from oksa_tools.decision.examples import PieceExamples
from oksa_tools.decision.families import FAMILIES, Setting
from oksa_tools.decision.preparation import PreparationOptions, prepare

FOLDS = 10  # as in the paper (4.2)
# After so many held-out pieces, only the best setting of each family goes on. By then an error of 10 % has a standard
# error of 0.7 points. Choosing sooner would save more time, and pick a worse setting more often.
ENOUGH_TO_CHOOSE = 2000


@dataclass
class ClassifierTrial:
    """How one family did with one setting in cross-validation."""

    family: str
    setting: Setting
    rejects: np.ndarray  # [pieces]: the confidence in "reject" of the model that did not see the piece
    error: float = 0.0  # balanced: the mean of the shares of good pieces rejected and bad ones passed


@contextmanager
def small_fits() -> Iterator[None]:
    """Run fits on one thread, which is quicker at this size, and without warnings of the limits that we set on them."""
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "Using the fractional value max_samples")
        yield


def cross_validate(
    examples: PieceExamples,
    families: Sequence[str],
    options: PreparationOptions,
    seed: int,
    progress: Callable[[float], None],
) -> list[ClassifierTrial]:
    """Return the best setting of each family, with the best family first.

    A fold is a run of neighbouring pieces. They look alike, so shuffling would put a piece's twin among the training
    pieces. The same folds choose the settings and score them, so the least error is a little too low.
    """
    trials = [
        ClassifierTrial(name, setting, np.zeros(len(examples)))
        for name in families
        for setting in FAMILIES[name].settings
    ]
    labels, scored = examples.labels, np.zeros(len(examples), bool)
    for fold, (train, test) in enumerate(StratifiedKFold(FOLDS).split(labels, labels), 1):
        prepared = prepare(examples, train, options, seed)
        vectors, weights = prepared.selection(prepared.features), examples.weights(train)
        scored[test] = True
        scored_weights = examples.weights(np.flatnonzero(scored))
        for trial in trials:
            classifier = FAMILIES[trial.family].fit(vectors[train], labels[train], weights, trial.setting, seed)
            trial.rejects[test] = classifier.confidences(vectors[test])[:, 1]
            trial.error = float(np.average((trial.rejects[scored] >= 0.5) != labels[scored], weights=scored_weights))
        if scored.sum() >= ENOUGH_TO_CHOOSE or fold == FOLDS:
            trials = [_best_of(name, trials) for name in families]
        progress(fold / FOLDS)
    return sorted(trials, key=lambda trial: trial.error)


def _best_of(family: str, trials: list[ClassifierTrial]) -> ClassifierTrial:
    return min((trial for trial in trials if trial.family == family), key=lambda trial: trial.error)
