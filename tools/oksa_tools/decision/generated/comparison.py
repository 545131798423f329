"""What each adaptive component gains on one generated set: Tables 3 to 7 of the paper."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from oksa_tools.decision.examples import Examples
from oksa_tools.decision.families import FAMILIES
from oksa_tools.decision.preparation import Preparation, prepare
from oksa_tools.decision.validation import cross_validate

# Each classifier with the criterion that suits it.
THRESHOLD_TRIALS = {"entropy-tree": "tree", "cart": "tree", "evq": "distance", "knn": "distance", "flexfis": "linear"}


@dataclass(frozen=True)
class Accuracies:
    """Balanced, in tenfold cross-validation, for each family."""

    aggregated: dict[str, float]
    preprocessed: dict[str, float]


def compare_preprocessing(examples: Examples, families: Sequence[str]) -> Accuracies:
    def accuracies(how: Preparation) -> dict[str, float]:
        return {trial.family: 1 - trial.error for trial in cross_validate(examples, families, how, 0, lambda _: None)}

    return Accuracies(accuracies(Preparation(objects=False)), accuracies(Preparation()))


def compare_thresholds(examples: Examples) -> dict[str, tuple[float, float]]:
    """The accuracy on the second half with every threshold at 0, and with those adapted on the first half."""
    train, test = np.array_split(np.arange(len(examples)), 2)

    def accuracy(name: str, criterion: str | None) -> float:
        prepared = prepare(examples, train, Preparation(criterion, objects=False), 0)
        vectors, labels = prepared.selection(prepared.features), examples.labels
        if name == "knn":
            return KNeighborsClassifier(9).fit(vectors[train], labels[train]).score(vectors[test], labels[test])
        family = FAMILIES[name]
        classifier = family.fit(vectors[train], labels[train], examples.weights(train), family.settings[1], 0)
        return float((classifier.confidences(vectors[test]).argmax(axis=1) == labels[test]).mean())

    return {name: (accuracy(name, None), accuracy(name, criterion)) for name, criterion in THRESHOLD_TRIALS.items()}
