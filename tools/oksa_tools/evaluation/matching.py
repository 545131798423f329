"""Matching the defects found on one image to its labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from oksa_fastpath.recipe.labels import Box, box_window

if TYPE_CHECKING:
    from oksa_fastpath.pipeline.stages import Inspection

MARGIN = 0.026  # of the image's width: how far a detection may extend past a label
GOOD_FIT = 0.5  # intersection over union


class Boxed(Protocol):
    """A `Label` or a `Defect`: a class name, and a box as (x, y, width, height) in px."""

    @property
    def class_name(self) -> str: ...
    @property
    def bbox(self) -> Box: ...


@dataclass(frozen=True)
class Matching:
    """Which of an image's defects are on target, and which of them found each label."""

    labels: Sequence[Boxed]
    defects: Sequence[Boxed]
    on_target: list[bool]  # for each defect
    best: list[int | None]  # for each label: the on-target defect that fits it best
    fit: list[float]  # for each label: its IoU with that defect

    @property
    def escapes(self) -> list[int]:
        """The indices of the labels that no defect found."""
        return [label for label, defect in enumerate(self.best) if defect is None]

    @property
    def false_alarms(self) -> list[int]:
        """The indices of the defects that are off target."""
        return [defect for defect, on_target in enumerate(self.on_target) if not on_target]

    @property
    def wrong_class(self) -> list[tuple[int, int]]:
        """The (label, defect) indices of the labels that were found under another class name."""
        return [
            (label, defect)
            for label, defect in enumerate(self.best)
            if defect is not None and self.labels[label].class_name != self.defects[defect].class_name
        ]


def match(labels: Sequence[Boxed], defects: Sequence[Boxed], size: tuple[int, int]) -> Matching:
    """Match the defects to the labels, on an image whose `size` is (width, height) in px.

    A defect is on target when it overlaps a label and half of its box lies within MARGIN of labels, so a box round the
    whole piece finds nothing.
    """
    if not (labels and defects):
        return Matching(labels, defects, [False] * len(defects), [None] * len(labels), [0.0] * len(labels))
    fits = box_fits(np.array([each.bbox for each in labels], float), np.array([each.bbox for each in defects], float))
    width, height = size
    near = np.zeros((height, width), bool)
    for label in labels:
        near[box_window(label.bbox, round(MARGIN * width))] = True
    on_target = [
        bool(overlaps and 2 * np.count_nonzero(inside := near[box_window(defect.bbox)]) >= inside.size)
        for defect, overlaps in zip(defects, fits.max(axis=0), strict=True)
    ]
    fits *= on_target
    best = [int(row.argmax()) if row.any() else None for row in fits]
    return Matching(labels, defects, on_target, best, fits.max(axis=1).tolist())


def match_inspection(labels: Sequence[Boxed], inspection: "Inspection") -> Matching:
    """A face that could not be inspected reports no defect, so its labels escape."""
    face, (height, width) = inspection.face, inspection.blocks.image.pixels.shape[:2]
    return match(labels, [] if face.fault else face.defects, (width, height))


def box_fits(labels: np.ndarray, defects: np.ndarray) -> np.ndarray:
    """Return the intersection over union, [labels, defects], of two [count, 4] arrays of (x, y, width, height)."""
    a, b = labels[:, None], defects[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(axis=2)
    union = a[..., 2:].prod(axis=2) + b[..., 2:].prod(axis=2) - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=shared > 0)
