"""Passes over the training images, which are read as they are needed and never all held."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np

from oksa_tools.datasets import Label, Sample
from oksa_tools.parallel import parallel_map
from oksa_tools.training.options import Progress

Item = TypeVar("Item")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Passes:
    """Runs a function over many items, on all cores or on a cluster, and reports the progress."""

    progress: Progress
    cluster: str | None = None

    def run(self, stage: str, function: Callable[[Item], Answer], items: Sequence[Item]) -> Iterator[Answer]:
        """Yield the answers in the items' order."""
        self.progress(stage, 0)
        for done, answer in enumerate(parallel_map(function, items, cluster=self.cluster), 1):
            yield answer
            self.progress(stage, done / len(items))


@dataclass(frozen=True)
class TrainingImage:
    """A training image, perhaps mirrored to give a small data set more looks."""

    sample: Sample
    flip_across: bool = False
    flip_along: bool = False

    def read(self) -> tuple[np.ndarray, list[Label]]:
        """Return the pixels and labels. A mirrored label keeps only its box."""
        image, labels = self.sample.read(), self.sample.labels or []
        if not (self.flip_across or self.flip_along):
            return image, labels
        height, width = image.shape[:2]

        def flipped(label: Label) -> Label:
            x, y, w, h = label.bbox
            box = width - x - w if self.flip_across else x, height - y - h if self.flip_along else y, w, h
            return Label(label.class_name, box)

        code = -1 if self.flip_across and self.flip_along else int(self.flip_across)
        return cv2.flip(image, code), [flipped(label) for label in labels]


def spread_over(items: Sequence[Item], count: int) -> list[Item]:
    """Return at most `count` of the items, evenly spaced."""
    return [items[index] for index in np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]
