"""The pieces that a decision is trained on, as arrays, and the ways to sample them."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from oksa_fastpath.decision.pieces.aggregated import AGGREGATED_NAMES, aggregate
from oksa_fastpath.decision.pieces.batch import NEIGHBOURS, OBJECT_NAMES, Piece, PieceBatch, seen_defects
from oksa_fastpath.decision.pieces.descriptor_names import LEVELS

_BATCH_DEFECTS = 4096  # in one batch of pieces, which bounds the memory of each step


class PieceExamples:
    """Pieces with their verdicts. No feature here depends on a verdict, so all folds of a validation can share them.

    Where a method takes `pieces`, that is an array of indices into these pieces.
    """

    labels: np.ndarray  # int [pieces]: 0 for good, 1 for bad
    confidence: np.ndarray  # float [pieces]: of the verdict
    counts: np.ndarray  # int [pieces]: the defects of each
    starts: np.ndarray  # int [pieces]: the row of each one's first defect in the arrays below
    objects: np.ndarray  # float32 [defects, OBJECT_NAMES]
    neighbours: np.ndarray  # int32 [defects, NEIGHBOURS], counted within the piece
    object_labels: np.ndarray | None  # int [defects]: the labelled class, or -1 for a defect that has no label

    def __init__(
        self,
        pieces: Sequence[Piece],
        bad: Sequence[bool],
        confidence: Sequence[float] | None = None,
        class_names: Sequence[str] = (),
        object_labels: Sequence[int] | None = None,
    ) -> None:
        """`class_names` are the recognition map's. `object_labels` follows `seen_defects` of each piece in turn."""
        self.labels = np.array(bad, np.intp)
        self.confidence = np.ones(len(pieces)) if confidence is None else np.array(confidence, float)
        self.class_names = tuple(class_names)
        self.object_labels = None if object_labels is None else np.array(object_labels, np.intp)
        self.counts = np.array([len(seen_defects(piece)) for piece in pieces])
        self.starts = self.counts.cumsum() - self.counts
        self._batches = [(group, PieceBatch([pieces[index] for index in group])) for group in _groups(self.counts)]
        self.objects = np.empty((self.counts.sum(), len(OBJECT_NAMES)), np.float32)
        self.neighbours = np.empty((self.counts.sum(), NEIGHBOURS), np.int32)
        for group, batch in self._batches:
            rows = self.objects_of(group)
            self.objects[rows] = batch.objects.reshape(-1, len(OBJECT_NAMES))
            self.neighbours[rows] = batch.neighbours.reshape(-1, NEIGHBOURS)

    def __len__(self) -> int:
        return len(self.labels)

    def map(self, function: Callable[[PieceBatch], np.ndarray]) -> np.ndarray:
        """Apply a function that gives a row for each piece of a batch, and return the rows in the pieces' order."""
        order = np.concatenate([group for group, _ in self._batches]).argsort()
        return np.concatenate([function(batch) for _, batch in self._batches])[order]

    def objects_of(self, pieces: np.ndarray) -> np.ndarray:
        """Return the rows of `objects` that hold these pieces' defects."""
        counts = self.counts[pieces]
        return np.repeat(self.starts[pieces] - (counts.cumsum() - counts), counts) + np.arange(counts.sum())

    def weights(self, pieces: np.ndarray) -> np.ndarray:
        """Return the confidences, scaled so that the good pieces together weigh as much as the bad. The mean is 1."""
        labels, confidence = self.labels[pieces], self.confidence[pieces]
        return confidence * len(pieces) / (2 * np.bincount(labels, confidence, 2)[labels])

    @cached_property
    def at_every_threshold(self) -> np.ndarray:
        """The aggregated features at each contrast threshold, float32 [pieces, features, thresholds]."""
        levels = [np.full(len(AGGREGATED_NAMES), level) for level in range(LEVELS)]
        return self.map(lambda batch: np.stack([aggregate(batch, level) for level in levels], axis=2))


def _groups(counts: np.ndarray) -> list[np.ndarray]:
    """Split the indices of the pieces into groups that have one count of defects, and fit one batch."""
    by_count = defaultdict(list)
    for index, count in enumerate(counts.tolist()):
        by_count[count].append(index)
    groups = []
    for count, indices in by_count.items():
        groups += np.array_split(indices, math.ceil(len(indices) * max(count, 1) / _BATCH_DEFECTS))
    return groups


def at_most(count: int, items: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return a random sample of up to `count` items, in their given order."""
    return items if len(items) <= count else items[np.sort(random.choice(len(items), count, replace=False))]


def at_most_evenly(count: int, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return the sorted indices of a sample of up to `count` labels. The commonest classes give way first."""
    classes, sizes = np.unique(labels, return_counts=True)
    quota, room = len(labels), count
    for done, size in enumerate(sorted(sizes.tolist())):
        equal_share = room // (len(classes) - done)
        if equal_share < size:
            quota = equal_share
            break
        room -= size
    return np.sort(np.concatenate([at_most(quota, np.flatnonzero(labels == each), random) for each in classes]))
