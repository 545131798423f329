"""A data set in memory: the paths of its images, and their labels."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from oksa_fastpath.images import image_size, read_image
from oksa_fastpath.recipe.labels import Box, Label, Polygon

UNNAMED = "defect"  # the class of a defect that its labels give no name
BIT_DEPTH_ADVICE = "say which with --bit-depth, which `oksa train` keeps in the recipe"


@dataclass(frozen=True)
class Sample:
    """One image of a piece, and what is known of its defects."""

    path: Path
    labels: list[Label] | None  # None: nothing is known of where defects are. Empty: a good piece.
    flawed: bool = False  # The piece is known to be bad, but no place is given, so `labels` is None.
    flaw_class: str | None = None  # of a flawed piece, if its folder names the defect
    complete: bool = True  # False: the labels tell nothing about the rest of the image, and are never empty.
    sound: tuple[Label, ...] = ()  # places that were shown as sound
    page: int = 0  # of a file that holds several images, from 0
    bit_depth: int | None = None  # the bits that the camera fills in a 16-bit file, as settled for the data set

    @property
    def address(self) -> Path:
        """The path, followed by `#2`, `#3` and so on for a file's later pages. No two samples share it."""
        return self.path.with_name(f"{self.path.name}#{self.page + 1}") if self.page else self.path

    @property
    def fully_labelled(self) -> bool:
        """Whether every defect of the image is labelled, so that all the rest is sound and results can be scored."""
        return self.labels is not None and self.complete

    @property
    def good(self) -> bool:
        """Whether the piece is known to have no defect."""
        return self.fully_labelled and not self.defective

    @property
    def defective(self) -> bool:
        """Whether the piece is known to have a defect, with or without its place."""
        return self.flawed or bool(self.labels)

    def read(self) -> np.ndarray:
        """Return the pixels as uint8 [rows, columns, 3] in RGB, or as [rows, columns] if the image is grey."""
        return read_image(self.path, self.page, self.bit_depth)

    def size(self) -> tuple[int, int]:
        """Return the width and the height in px, from the file's header alone."""
        return image_size(self.path, self.page)

    def without_labels(self) -> "Sample":
        """Return the same image with nothing said to be sound or labelled. A flawed piece stays flawed."""
        return replace(self, labels=None, complete=True, sound=())


@dataclass(frozen=True)
class Dataset:
    """The images of a data set, and the names of its defect classes."""

    samples: list[Sample]  # in natural file order
    classes: list[str]
    notes: list[str] = field(default_factory=list)  # what was left out in loading, for the user
    source: Path | None = None  # what was loaded
    bit_depth: int | None = None  # as in each sample; None if no 16-bit file leaves its depth unsaid
    formats: list[str] = field(default_factory=list)  # in which the labels were found

    @property
    def labelled(self) -> bool:
        """Whether any image has a labelled defect."""
        return any(sample.labels for sample in self.samples)

    def good_pieces(self) -> list[Sample]:
        """Return the samples to learn as good when the user says that the data is of good pieces.

        Those known to be good come alone, as the rest were then not sorted. Otherwise it is all but the defective.
        """
        return [each for each in self.samples if each.good] or [each for each in self.samples if not each.defective]

    def without_labels(self) -> "Dataset":
        """Return the same images, as if none were labelled."""
        return replace(
            self, samples=[sample.without_labels() for sample in self.samples], classes=[], notes=[], formats=[]
        )


def bounds(polygons: tuple[Polygon, ...]) -> Box:
    """Return the smallest box that holds the polygons."""
    xs, ys = zip(*(point for polygon in polygons for point in polygon), strict=True)
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def pairs(numbers: list[float]) -> Polygon:
    """Turn [x0, y0, x1, y1, ...] into a polygon."""
    if len(numbers) % 2:
        raise ValueError("a polygon has an odd count of coordinates")
    return tuple(zip(numbers[::2], numbers[1::2], strict=True))
