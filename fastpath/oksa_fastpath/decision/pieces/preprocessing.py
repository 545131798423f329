"""One vector for a piece, from its aggregated features and whatever else its labels allowed training to learn."""

import numpy as np
from msgspec import Struct, structs

from oksa_fastpath.decision.models.network import Network
from oksa_fastpath.decision.pieces.aggregated import AGGREGATED_NAMES, aggregate
from oksa_fastpath.decision.pieces.batch import OBJECT_NAMES, Batch
from oksa_fastpath.decision.pieces.descriptor_names import LEVELS
from oksa_fastpath.decision.pieces.soft_rules import SoftRules
from oksa_fastpath.networks.layers import check_array

_TALLIES = "count", "largest_size", "sum_area"
_STATISTICS = "min", "max", "mean", "sum"


class Preprocessing(Struct, frozen=True, kw_only=True, eq=False):
    thresholds: np.ndarray  # int32 [17]: a histogram bin for each aggregated feature
    class_names: tuple[str, ...] = ()  # of the recognition map
    clusters: Network | None = None  # each defect's type is its greatest output: the nearest cluster
    object_classes: Network | None = None  # the same, learned from defect labels
    soft_rules: SoftRules | None = None
    object_statistics: bool = False

    def __post_init__(self) -> None:
        check_array("thresholds", self.thresholds, np.int32, len(AGGREGATED_NAMES))
        if not 0 <= self.thresholds.min() <= self.thresholds.max() < LEVELS:
            raise ValueError(f"a threshold is 0 to {LEVELS - 1}")

    @staticmethod
    def plain(class_names: tuple[str, ...] = ()) -> "Preprocessing":
        return Preprocessing(thresholds=np.zeros(len(AGGREGATED_NAMES), np.int32), class_names=class_names)

    def rename_class(self, old: str, new: str) -> "Preprocessing":
        return structs.replace(self, class_names=tuple(new if name == old else name for name in self.class_names))

    @property
    def names(self) -> list[str]:
        types = [f"class {name}" for name in self.class_names]
        for kind, network in ("cluster", self.clusters), ("object class", self.object_classes):
            types += [f"{kind} {number}" for number in range(network.outputs if network else 0)]
        names = [*AGGREGATED_NAMES, *(f"{tally} of {name}" for tally in _TALLIES for name in types)]
        names += self.soft_rules.names if self.soft_rules else []
        return names + [f"{pool} of {name}" for pool in _STATISTICS for name in OBJECT_NAMES if self.object_statistics]

    def features(self, batch: Batch) -> np.ndarray:
        """float32 [pieces, names]"""
        parts = [aggregate(batch, self.thresholds), *self._tallies(batch)]
        if self.soft_rules:
            parts.append(self.soft_rules.features(batch))
        if self.object_statistics:
            objects = batch.objects if batch.count else np.zeros((batch.pieces, 1, len(OBJECT_NAMES)), np.float32)
            total = objects.sum(axis=1)
            parts += objects.min(axis=1), objects.max(axis=1), total / objects.shape[1], total
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def _tallies(self, batch: Batch) -> list[np.ndarray]:
        numbers = {name: number for number, name in enumerate(self.class_names)}
        classes = np.array([numbers.get(name, -1) for name in batch.class_names]).reshape(batch.size.shape)
        members = [classes[:, None, :] == np.arange(len(self.class_names))[:, None]]
        for network in self.clusters, self.object_classes:
            if network:
                types = network.scores(batch.objects).argmax(axis=2)
                members.append(types[:, None, :] == np.arange(network.outputs)[:, None])
        member = np.concatenate(members, axis=1, dtype=np.float32)  # [pieces, types, defects]
        largest = (member * batch.size[:, None, :]).max(axis=2, initial=0)
        area = (member @ batch.area[..., None])[..., 0]
        return [np.log1p(member.sum(axis=2)), np.log1p(largest), np.log1p(area)]


class Selection(Struct, frozen=True, eq=False):
    """Some of the features, each brought to a deviation of about 1."""

    columns: np.ndarray
    mean: np.ndarray
    gain: np.ndarray

    def __post_init__(self) -> None:
        check_array("columns", self.columns, np.int32, None)
        check_array("mean", self.mean, np.float32, len(self.columns))
        check_array("gain", self.gain, np.float32, len(self.columns))

    @staticmethod
    def fit(features: np.ndarray, columns: np.ndarray) -> "Selection":
        # Five made-up samples of deviation 1 keep a feature that has not varied yet from being blown up.
        chosen = features[:, columns]
        variance = (len(chosen) * chosen.var(axis=0) + 5) / (len(chosen) + 5)
        return Selection(columns.astype(np.int32), chosen.mean(axis=0), (variance**-0.5).astype(np.float32))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return (features[:, self.columns] - self.mean) * self.gain
