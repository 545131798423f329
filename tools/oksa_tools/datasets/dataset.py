"""A data set in memory: the paths of its images, and their labels."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from oksa_fastpath.storage import Stored

Box = tuple[float, float, float, float]  # x, y, width, height in px
Polygon = tuple[tuple[float, float], ...]  # (x, y) in px


class Label(Stored, frozen=True):
    """One labelled defect, in px of its image. The studio's drafts store it."""

    class_name: str
    bbox: Box
    polygons: tuple[Polygon, ...] = ()  # none when only a box was drawn

    def draw(self, mask: np.ndarray, value: int = 1) -> None:
        """Fill the polygons, or else the box, in a uint8 or int32 array of the image's size."""
        import cv2

        for polygon in self.polygons:
            cv2.fillPoly(mask, [np.rint(polygon).astype(np.int32)], value)
        if not self.polygons:
            mask[box_window(self.bbox)] = value


@dataclass(frozen=True)
class Sample:
    """One image file and its labels."""

    path: Path
    labels: list[Label] | None  # None: not labelled. Empty: a good piece.


@dataclass(frozen=True)
class Dataset:
    """The images of a data set, and the names of its defect classes."""

    samples: list[Sample]  # in natural file order
    classes: list[str]
    notes: list[str] = field(default_factory=list)  # what was left out in loading, for the user
    source: Path | None = None  # what was loaded

    @property
    def labelled(self) -> bool:
        """Whether any image has a labelled defect."""
        return any(sample.labels for sample in self.samples)

    def without_labels(self) -> "Dataset":
        """Return the same images, as if none were labelled."""
        return Dataset([Sample(sample.path, None) for sample in self.samples], [], source=self.source)


def box_window(box: Box, margin: int = 0) -> tuple[slice, slice]:
    """Return the rows and columns of a box: at least one pixel, and `margin` px more on each side."""
    x, y, width, height = map(round, box)
    rows = slice(max(y - margin, 0), max(y + max(height, 1) + margin, 0))
    return rows, slice(max(x - margin, 0), max(x + max(width, 1) + margin, 0))


def bounds(polygons: tuple[Polygon, ...]) -> Box:
    """Return the smallest box that holds the polygons."""
    xs, ys = zip(*(point for polygon in polygons for point in polygon), strict=True)
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def pairs(numbers: list[float]) -> Polygon:
    """Turn [x0, y0, x1, y1, ...] into a polygon."""
    if len(numbers) % 2:
        raise ValueError("a polygon has an odd count of coordinates")
    return tuple(zip(numbers[::2], numbers[1::2], strict=True))
