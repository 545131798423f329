"""The paper's feature pre-processing (4.2): the aggregated features, and what the object features add to them."""

from typing import Annotated

import numpy as np
from msgspec import Meta, structs

from oksa_fastpath.decision.models.perceptron import Perceptron
from oksa_fastpath.decision.pieces.aggregated import AGGREGATED_NAMES, DENSITY_RADIUS, aggregate
from oksa_fastpath.decision.pieces.batch import OBJECT_NAMES, PieceBatch
from oksa_fastpath.decision.pieces.descriptor_names import LEVELS
from oksa_fastpath.decision.pieces.soft_rules import SoftRules
from oksa_fastpath.networks.layers import check_array
from oksa_fastpath.storage import Stored, always_stored

_TYPE_MEASURES = "count", "largest_size", "sum_area"  # The paper has only the count.
_STATISTICS = "min", "max", "mean", "sum"
# A feature's variance is taken as if it also had this many samples of variance 1. It is our own choice. It keeps a
# feature that has not varied yet from being blown up, and scales one that varies little a bit too weakly.
_PRIOR_SAMPLES = 5


class Preprocessing(Stored, frozen=True, kw_only=True, eq=False):
    """Makes a piece's feature vector. Which features it has depends on what the labels let training fit.

    Defects are sorted into types in up to three ways, and each type is measured: by their class on the recognition map,
    by `clusters`, and by `object_classes`. A perceptron's greatest output gives a defect's type.
    """

    thresholds: np.ndarray  # int32 [17]: a histogram bin for each aggregated feature
    class_names: tuple[str, ...] = always_stored(())  # of the recognition map
    clusters: Perceptron | None = always_stored(None)  # finds the nearest k-means centre
    object_classes: Perceptron | None = always_stored(None)  # was trained on defect labels
    soft_rules: SoftRules | None = always_stored(None)
    object_statistics: bool = always_stored(False)  # whether to add the _STATISTICS of each object feature
    density_radius: Annotated[float, Meta(gt=0, le=1e6)] = DENSITY_RADIUS  # as a share of the piece's width

    def __post_init__(self) -> None:
        check_array("thresholds", self.thresholds, np.int32, len(AGGREGATED_NAMES))
        if not 0 <= self.thresholds.min() <= self.thresholds.max() < LEVELS:
            raise ValueError(f"a threshold is 0 to {LEVELS - 1}")

    @staticmethod
    def plain(class_names: tuple[str, ...] = ()) -> "Preprocessing":
        """Return the pre-processing that needs no training: thresholds of 0, and the measures of each class."""
        return Preprocessing(thresholds=np.zeros(len(AGGREGATED_NAMES), np.int32), class_names=class_names)

    def rename_class(self, old: str, new: str) -> "Preprocessing":
        """Return the same pre-processing with a class of defect under its new name."""
        return structs.replace(self, class_names=tuple(new if name == old else name for name in self.class_names))

    @property
    def names(self) -> list[str]:
        """The names of the features, in the order in which `features` gives them."""
        types = [f"class {name}" for name in self.class_names]
        for kind, perceptron in ("cluster", self.clusters), ("object class", self.object_classes):
            if perceptron:
                types += [f"{kind} {number}" for number in range(perceptron.outputs)]
        names = [*AGGREGATED_NAMES, *(f"{measure} of {name}" for measure in _TYPE_MEASURES for name in types)]
        if self.soft_rules:
            names += self.soft_rules.names
        if self.object_statistics:
            names += [f"{statistic} of {name}" for statistic in _STATISTICS for name in OBJECT_NAMES]
        return names

    def features(self, batch: PieceBatch) -> np.ndarray:
        """Return the feature vectors, float32 [pieces, names]."""
        groups = [aggregate(batch, self.thresholds, self.density_radius), *self._measure_types(batch)]
        if self.soft_rules:
            groups.append(self.soft_rules.features(batch))
        if self.object_statistics:
            objects = batch.objects if batch.count else np.zeros((batch.pieces, 1, len(OBJECT_NAMES)), np.float32)
            total = objects.sum(axis=1)
            groups += objects.min(axis=1), objects.max(axis=1), total / objects.shape[1], total
        return np.concatenate(groups, axis=1, dtype=np.float32)

    def _measure_types(self, batch: PieceBatch) -> list[np.ndarray]:
        """Return log(1 + measure) as [pieces, types], for each of _TYPE_MEASURES."""
        numbers = {name: number for number, name in enumerate(self.class_names)}
        classes = np.array([numbers.get(name, -1) for name in batch.class_names]).reshape(batch.size.shape)
        memberships = [classes[:, None, :] == np.arange(len(self.class_names))[:, None]]
        for perceptron in self.clusters, self.object_classes:
            if perceptron:
                types = perceptron.scores(batch.objects).argmax(axis=2)
                memberships.append(types[:, None, :] == np.arange(perceptron.outputs)[:, None])
        is_of_type = np.concatenate(memberships, axis=1, dtype=np.float32)  # [pieces, types, defects]
        count = is_of_type.sum(axis=2)
        largest = (is_of_type * batch.size[:, None, :]).max(axis=2, initial=0)
        area = (is_of_type @ batch.area[..., None])[..., 0]
        return [np.log1p(count), np.log1p(largest), np.log1p(area)]


class FeatureSelection(Stored, frozen=True, eq=False):
    """Picks some of the features, and brings each to a mean of 0 and a standard deviation of about 1."""

    columns: np.ndarray  # int32 [selected]
    mean: np.ndarray  # float32 [selected]
    gain: np.ndarray  # float32 [selected]

    def __post_init__(self) -> None:
        check_array("columns", self.columns, np.int32, None)
        check_array("mean", self.mean, np.float32, len(self.columns))
        check_array("gain", self.gain, np.float32, len(self.columns))

    @staticmethod
    def fit(features: np.ndarray, columns: np.ndarray) -> "FeatureSelection":
        """Return the selection of `columns`, scaled by float32 `features` [pieces, features]."""
        chosen = features[:, columns]
        variance = (len(chosen) * chosen.var(axis=0) + _PRIOR_SAMPLES) / (len(chosen) + _PRIOR_SAMPLES)
        return FeatureSelection(columns.astype(np.int32), chosen.mean(axis=0), (variance**-0.5).astype(np.float32))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Return [pieces, selected] for `features` [pieces, features]."""
        return (features[:, self.columns] - self.mean) * self.gain
