"""The training images, held in memory at the working scale, with what is known of each pixel."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cv2
import numpy as np

from oksa_tools.datasets import Label

# What a pixel of `Picture.owners` is. From FIRST_DEFECT on, it is part of that defect of the picture.
UNLABELLED, SOUND, BELT, UNSURE, FIRST_DEFECT = range(5)
NO_CLASS = -1  # of a defect that nobody has named


class Mark(NamedTuple):
    """A defect on a picture."""

    box: tuple[float, float, float, float]  # x, y, width and height, in working px
    area: float  # working px²
    number: int  # of its class, from 0, or NO_CLASS
    kind: str  # "label" from a person, "proposal" from a model, or "made" by transplanting or generating it
    weight: float = 1.0  # how often it is drawn


@dataclass(frozen=True)
class Picture:
    """A training image in working px. UNLABELLED surface is mostly sound, and UNSURE surface teaches nothing."""

    pixels: np.ndarray  # uint8 [rows, columns, channels]
    light: np.ndarray  # float32 [channels]
    owners: np.ndarray  # uint8 or uint16 [rows, columns]
    marks: list[Mark] = field(default_factory=list)
    shown_sound: list[tuple[float, float, float, float]] = field(default_factory=list)  # boxes of sound examples
    background: int = SOUND  # of the piece, where nothing is marked
    flaw_number: int | None = None  # for a piece that is known to have a defect somewhere: its class, or NO_CLASS
    tokens: np.ndarray | None = None  # the pretrained teacher's features, float32 [rows, columns, dimensions]
    is_fresh: bool = False  # People have said something of it that the start's networks may not know.

    def with_mark(self, mask: np.ndarray, mark: Mark) -> "Picture":
        """Return the picture with another defect. It takes over this one's `owners`, in which `mask` is drawn."""
        number = FIRST_DEFECT + len(self.marks)
        owners = self.owners if number < 256 else self.owners.astype(np.uint16, copy=False)
        owners[mask] = number
        return replace(self, owners=owners, marks=[*self.marks, mark])

    def with_labels(
        self, labels: Sequence[Label], scale: int, classes: list[str], kind: str, weight: float = 1.0
    ) -> "Picture":
        """Return the picture with these labels, in px of the image. A class that is not listed becomes NO_CLASS."""
        picture = self
        for label in sorted(labels, key=lambda label: -label.bbox[2] * label.bbox[3]):  # a small one stays on top
            x, y, width, height = (side / scale for side in label.bbox)
            mask = label_mask(label, scale, self.owners.shape)
            number = classes.index(label.class_name) if label.class_name in classes else NO_CLASS
            box, area = (x, y, max(width, 1), max(height, 1)), max(int(np.count_nonzero(mask)), width * height / 4)
            picture = picture.with_mark(mask, Mark(box, area, number, kind, weight))
        return picture

    def with_marks_of(self, kind: str, others: int) -> "Picture":
        """Return a copy with only the marks of one kind. The pixels of the rest, and unsure ones, become `others`."""
        kept = [index for index, mark in enumerate(self.marks) if mark.kind == kind]
        table = np.full(FIRST_DEFECT + len(self.marks), others, self.owners.dtype)
        table[[UNLABELLED, SOUND, BELT]] = UNLABELLED, SOUND, BELT
        table[FIRST_DEFECT + np.array(kept, int)] = FIRST_DEFECT + np.arange(len(kept))
        return replace(self, owners=table[self.owners], marks=[self.marks[index] for index in kept])


def label_mask(label: Label, scale: int, shape: tuple[int, ...]) -> np.ndarray:
    """Return a label's working pixels. A plain box gets round ends: a disc for a knot, a bar for a crack."""
    polygons = [np.array(polygon) for polygon in label.polygons]
    if not polygons:
        x, y, width, height = label.bbox
        radius, angles = min(width, height) / 2, np.linspace(0, 2 * np.pi, 32, endpoint=False) + np.pi / 32
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        outline = np.sign(circle) * (width / 2 - radius, height / 2 - radius) + circle * max(radius - scale / 2, 0)
        polygons = [outline + np.array([x + width / 2, y + height / 2]) - 0.5]
    mask = np.zeros(shape, np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [np.rint((polygon + 0.5) / scale - 0.5).astype(np.int32)], 1)
    return mask.view(bool)
