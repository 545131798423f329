"""Measures what each adaptive component gains on one generated set, as in Tables 3 to 7 of the paper."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from oksa_tools.decision.examples import PieceExamples
from oksa_tools.decision.families import FAMILIES
from oksa_tools.decision.preparation import PreparationOptions, prepare
from oksa_tools.decision.validation import cross_validate

# Each classifier with the criterion that suits it.
THRESHOLD_TRIALS = {"entropy-tree": "tree", "cart": "tree", "evq": "distance", "knn": "distance", "flexfis": "linear"}


@dataclass(frozen=True)
class FamilyAccuracies:
    """Each family's balanced accuracy in tenfold cross-validation, 0 to 1, on the two sets of features."""

    aggregated: dict[str, float]
    preprocessed: dict[str, float]


def compare_preprocessing(examples: PieceExamples, families: Sequence[str]) -> FamilyAccuracies:
    """Cross-validate the families on the aggregated features alone, and on the pre-processed ones."""

    def accuracies(options: PreparationOptions) -> dict[str, float]:
        trials = cross_validate(examples, families, options, 0, lambda _: None)
        return {trial.family: 1 - trial.error for trial in trials}

    return FamilyAccuracies(accuracies(PreparationOptions(objects=False)), accuracies(PreparationOptions()))


def compare_thresholds(examples: PieceExamples) -> dict[str, tuple[float, float]]:
    """Return each classifier's accuracy on the second half, with thresholds of 0 and with adapted ones."""
    train, test = np.array_split(np.arange(len(examples)), 2)

    def accuracy(name: str, criterion: str | None) -> float:
        prepared = prepare(examples, train, PreparationOptions(criterion, objects=False), 0)
        vectors, labels = prepared.selection(prepared.features), examples.labels
        if name == "knn":
            return KNeighborsClassifier(9).fit(vectors[train], labels[train]).score(vectors[test], labels[test])
        family = FAMILIES[name]
        classifier = family.fit(vectors[train], labels[train], examples.weights(train), family.settings[1], 0)
        return float((classifier.confidences(vectors[test]).argmax(axis=1) == labels[test]).mean())

    return {name: (accuracy(name, None), accuracy(name, criterion)) for name, criterion in THRESHOLD_TRIALS.items()}
