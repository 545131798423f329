"""Which detections on one image answer which labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from oksa_tools.datasets.dataset import Box, box_window

if TYPE_CHECKING:
    from oksa_fastpath.pipeline.stages import Inspection

MARGIN = 0.026  # of the image's width: how far past a label a detection may reach
GOOD_FIT = 0.5  # intersection over union


class Boxed(Protocol):
    """A `Label` or a `Defect`."""

    @property
    def class_name(self) -> str: ...
    @property
    def bbox(self) -> Box: ...


@dataclass(frozen=True)
class Matching:
    labels: Sequence[Boxed]
    defects: Sequence[Boxed]
    on_target: list[bool]  # for each defect
    best: list[int | None]  # for each label: the on-target defect that fits it best
    fit: list[float]  # for each label: its IoU with that defect

    @property
    def escapes(self) -> list[int]:
        """Indices into `labels`."""
        return [label for label, defect in enumerate(self.best) if defect is None]

    @property
    def false_alarms(self) -> list[int]:
        """Indices into `defects`."""
        return [defect for defect, on_target in enumerate(self.on_target) if not on_target]

    @property
    def wrong_class(self) -> list[tuple[int, int]]:
        """(label, defect) indices."""
        return [
            (label, defect)
            for label, defect in enumerate(self.best)
            if defect is not None and self.labels[label].class_name != self.defects[defect].class_name
        ]


def match(labels: Sequence[Boxed], defects: Sequence[Boxed], size: tuple[int, int]) -> Matching:
    """`size` is the image's (width, height).

    A defect is on target when it overlaps a label and half of its box lies within MARGIN of labels,
    so a box round the whole piece finds nothing.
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
    """Intersection over union, [labels, defects]."""
    a, b = labels[:, None], defects[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(axis=2)
    union = a[..., 2:].prod(axis=2) + b[..., 2:].prod(axis=2) - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=shared > 0)
