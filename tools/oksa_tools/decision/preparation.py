"""Fits all that comes before the classifier, on the training part of a fold and on nothing else."""

import re
from dataclasses import dataclass

import numpy as np
from msgspec import structs
from sklearn.ensemble import RandomForestClassifier

from oksa_fastpath.decision.pieces.aggregated import AGGREGATED_NAMES
from oksa_fastpath.decision.pieces.preprocessing import Preprocessing, Selection
from oksa_tools.decision.examples import Examples, at_most_evenly
from oksa_tools.decision.object_types import fit_clusters, fit_object_classes
from oksa_tools.decision.soft_rules import fit_soft_rules
from oksa_tools.decision.thresholds import adapt_thresholds

SELECTED = 24
_SAMPLE = 3000  # pieces, for the thresholds and for ranking the features
_TELLING = 4
_GENERAL = re.compile(r"(count|largest_size|sum_area) of (class|cluster)|(max|sum) of core|count|total_area")


@dataclass(frozen=True)
class Preparation:
    criterion: str | None = "linear"  # of the thresholds; None leaves them at 0
    objects: bool = True  # False keeps to the 17 aggregated features
    soft_rules: bool = True


@dataclass(frozen=True)
class Prepared:
    preprocessing: Preprocessing
    features: np.ndarray  # of every piece, also those that took no part in fitting
    selection: Selection  # for the batch classifier, the most telling feature first

    def panel_selection(self, pieces: np.ndarray) -> Selection:
        """The most telling features. Operators may come to care for something else, so also general ones."""
        general = [column for column, name in enumerate(self.preprocessing.names) if _GENERAL.match(name)]
        return Selection.fit(self.features[pieces], np.union1d(self.selection.columns[:_TELLING], general))


def prepare(examples: Examples, pieces: np.ndarray, how: Preparation, seed: int) -> Prepared:
    random = np.random.default_rng(seed)
    sample = pieces[at_most_evenly(_SAMPLE, examples.labels[pieces], random)]
    labels = examples.labels[sample]
    preprocessing = Preprocessing.plain()
    if how.criterion:
        thresholds = adapt_thresholds(examples.at_every_threshold[sample], labels, how.criterion)
        preprocessing = Preprocessing(thresholds=thresholds)
    if how.objects:
        rows = examples.objects_of(pieces)
        known = examples.object_labels
        preprocessing = structs.replace(
            preprocessing,
            class_names=examples.class_names,
            clusters=fit_clusters(examples.objects[rows], random),
            object_classes=None if known is None else fit_object_classes(examples.objects[rows], known[rows], random),
            soft_rules=fit_soft_rules(examples, pieces, random) if how.soft_rules else None,
            object_statistics=True,
        )
    features = examples.map(preprocessing.features)
    columns = np.arange(len(AGGREGATED_NAMES))
    if how.objects:
        forest = RandomForestClassifier(20, max_features=0.1, max_depth=8, max_samples=0.5, random_state=seed)
        importance = forest.fit(features[sample], labels, examples.weights(sample)).feature_importances_
        columns = (-importance).argsort(kind="stable")[:SELECTED]
    return Prepared(preprocessing, features, Selection.fit(features[pieces], columns))
