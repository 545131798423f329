"""Fits all that comes before the classifier, on a fold's training pieces and on nothing else."""

import re
from dataclasses import dataclass

import numpy as np
from msgspec import structs
from sklearn.ensemble import RandomForestClassifier

from oksa_fastpath.decision.pieces.aggregated import AGGREGATED_NAMES
from oksa_fastpath.decision.pieces.preprocessing import FeatureSelection, Preprocessing
from oksa_tools.decision.examples import PieceExamples, at_most_evenly
from oksa_tools.decision.object_types import fit_clusters, fit_object_classes
from oksa_tools.decision.soft_rules import fit_soft_rules
from oksa_tools.decision.thresholds import adapt_thresholds

SELECTED = 24  # features for the batch classifier; more would help trees, and hinder those that go by distance
_SAMPLE = 3000  # pieces, for the thresholds and for ranking the features; it bounds their time
_IMPORTANT = 4  # of the selected features also go to the operators' classifiers, which have few verdicts to learn from
_GENERAL = re.compile(r"(count|largest_size|sum_area) of (class|cluster)|(max|sum) of core|count|total_area")


@dataclass(frozen=True)
class PreparationOptions:
    """Which of the adaptive components are fitted. Only comparisons leave any out."""

    criterion: str | None = "linear"  # of the thresholds; None leaves them at 0
    objects: bool = True  # False keeps to the 17 aggregated features
    soft_rules: bool = True


@dataclass(frozen=True)
class PreparedFeatures:
    """A fitted pre-processing, and what it makes of the pieces."""

    preprocessing: Preprocessing
    features: np.ndarray  # float32 [pieces, features], also of the pieces that it was not fitted on
    selection: FeatureSelection  # for the batch classifier, the most important feature first

    def ensemble_selection(self, pieces: np.ndarray) -> FeatureSelection:
        """Return the features for the operators' classifiers, scaled on `pieces`.

        They are the most important ones, and also general ones, since operators may come to care for something else.
        """
        general = [column for column, name in enumerate(self.preprocessing.names) if _GENERAL.match(name)]
        return FeatureSelection.fit(self.features[pieces], np.union1d(self.selection.columns[:_IMPORTANT], general))


def prepare(examples: PieceExamples, pieces: np.ndarray, options: PreparationOptions, seed: int) -> PreparedFeatures:
    """Fit the pre-processing on the examples with the indices `pieces`, and rank its features by a random forest."""
    random = np.random.default_rng(seed)
    sample = pieces[at_most_evenly(_SAMPLE, examples.labels[pieces], random)]
    labels = examples.labels[sample]
    preprocessing = Preprocessing.plain()
    if options.criterion:
        thresholds = adapt_thresholds(examples.at_every_threshold[sample], labels, options.criterion)
        preprocessing = Preprocessing(thresholds=thresholds)
    if options.objects:
        rows = examples.objects_of(pieces)
        known = examples.object_labels
        preprocessing = structs.replace(
            preprocessing,
            class_names=examples.class_names,
            clusters=fit_clusters(examples.objects[rows], random),
            object_classes=None if known is None else fit_object_classes(examples.objects[rows], known[rows], random),
            soft_rules=fit_soft_rules(examples, pieces, random) if options.soft_rules else None,
            object_statistics=True,
        )
    features = examples.map(preprocessing.features)
    columns = np.arange(len(AGGREGATED_NAMES))
    if options.objects:
        forest = RandomForestClassifier(20, max_features=0.1, max_depth=8, max_samples=0.5, random_state=seed)
        importance = forest.fit(features[sample], labels, examples.weights(sample)).feature_importances_
        columns = (-importance).argsort(kind="stable")[:SELECTED]
    return PreparedFeatures(preprocessing, features, FeatureSelection.fit(features[pieces], columns))
