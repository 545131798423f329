"""Labelled pieces as arrays. Nothing here looks at a label, so all folds share it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from oksa_fastpath.decision.pieces.aggregated import AGGREGATED_NAMES, aggregate
from oksa_fastpath.decision.pieces.batch import NEIGHBOURS, OBJECT_NAMES, Batch, Piece, seen_defects
from oksa_fastpath.decision.pieces.descriptor_names import LEVELS

_BATCH_DEFECTS = 4096


class Examples:
    def __init__(
        self,
        pieces: Sequence[Piece],
        bad: Sequence[bool],
        confidence: Sequence[float] | None = None,
        class_names: Sequence[str] = (),
        object_labels: Sequence[int] | None = None,
    ) -> None:
        """`object_labels` follows `seen_defects` of each piece in turn; -1 is a defect that has no label."""
        self.labels = np.array(bad, np.intp)
        self.confidence = np.ones(len(pieces)) if confidence is None else np.array(confidence, float)
        self.class_names = tuple(class_names)
        self.object_labels = None if object_labels is None else np.array(object_labels, np.intp)
        self.counts = np.array([len(seen_defects(piece)) for piece in pieces])
        self.starts = self.counts.cumsum() - self.counts
        by_count = defaultdict(list)
        for index, count in enumerate(self.counts.tolist()):
            by_count[count].append(index)
        self._batches = []
        self.objects = np.empty((self.counts.sum(), len(OBJECT_NAMES)), np.float32)
        self.neighbours = np.empty((self.counts.sum(), NEIGHBOURS), np.int32)  # within the piece
        for count, indices in by_count.items():
            for part in np.array_split(indices, -(-len(indices) * max(count, 1) // _BATCH_DEFECTS)):
                self._batches.append((part, batch := Batch([pieces[index] for index in part])))
                self.objects[self.objects_of(part)] = batch.objects.reshape(-1, len(OBJECT_NAMES))
                self.neighbours[self.objects_of(part)] = batch.neighbours.reshape(-1, NEIGHBOURS)

    def __len__(self) -> int:
        return len(self.labels)

    def map(self, function: Callable[[Batch], np.ndarray]) -> np.ndarray:
        """A row for each piece, in their order."""
        order = np.concatenate([indices for indices, _ in self._batches]).argsort()
        return np.concatenate([function(batch) for _, batch in self._batches])[order]

    def objects_of(self, pieces: np.ndarray) -> np.ndarray:
        """Rows of `objects`."""
        counts = self.counts[pieces]
        return np.repeat(self.starts[pieces] - (counts.cumsum() - counts), counts) + np.arange(counts.sum())

    def weights(self, pieces: np.ndarray) -> np.ndarray:
        """The operator's confidence, scaled so that good and bad pieces weigh the same in all. The mean is 1."""
        labels, confidence = self.labels[pieces], self.confidence[pieces]
        return confidence * len(pieces) / (2 * np.bincount(labels, confidence, 2)[labels])

    @cached_property
    def at_every_threshold(self) -> np.ndarray:
        """The aggregated features, [pieces, features, thresholds]."""
        levels = [np.full(len(AGGREGATED_NAMES), level) for level in range(LEVELS)]
        return self.map(lambda batch: np.stack([aggregate(batch, level) for level in levels], axis=2))


def at_most(count: int, items: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A random sample, in the order given."""
    return items if len(items) <= count else items[np.sort(random.choice(len(items), count, replace=False))]


def at_most_evenly(count: int, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Indices of a sample in which the commonest classes give way first."""
    sizes = np.sort(np.unique(labels, return_counts=True)[1])
    shares = (count - (sizes.cumsum() - sizes)) // np.arange(len(sizes), 0, -1)
    share = next((int(share) for share, size in zip(shares, sizes, strict=True) if share < size), len(labels))
    return np.sort(
        np.concatenate([at_most(share, np.flatnonzero(labels == each), random) for each in np.unique(labels)])
    )
