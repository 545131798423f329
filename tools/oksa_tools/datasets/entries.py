"""What every reader of a label format gives: an entry for each image, before that image has been looked for."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.labels import Label
from oksa_tools.datasets.verdicts import NameVerdict, verdict_of


@dataclass
class Entry:
    """What one label file says of one image."""

    source: Path
    names: tuple[str, ...]  # The image's path as it is written, and perhaps a second to fall back on.
    size: tuple[float, float] | None = None  # px: the width and height that the tool stated
    shapes: list[tuple[str, Label]] = field(default_factory=list)  # each with its place in the file, for errors
    title: str = ""  # The name of a file that lists many images, which may tell their folder: `instances_val`.
    fractions: bool = False  # The shapes are in fractions of the image, and not in px.
    drawn_upright: bool = False  # The boxes obey the image's EXIF tag, even if `size` does not.
    complete: bool = True  # False: the entry tells nothing about the rest of the image.
    verdict: NameVerdict | None = None  # on a piece with no shape
    page: int | None = None  # of a file with several, if the entry names one
    needs_mask: bool = False  # Some of the shapes are only in a mask.

    @property
    def where(self) -> str:
        """The entry's place, for errors."""
        return f"{self.source}: {self.names[0]}" if self.title else str(self.source)

    def add(self, place: str, label: Label | None) -> None:
        """Add a shape. None is an empty mask, which shows that something was marked, but not where."""
        if label is None:
            self.complete = False
        else:
            self.shapes.append((place, label))

    def tag(self, tags: Iterable[str]) -> None:
        """Take the names given to the whole image. One that is no verdict may be a defect's, so it is not good."""
        verdicts = [verdict_of(tag) for tag in tags]
        if not self.shapes and not all(verdict and verdict.good for verdict in verdicts):
            self.complete, self.verdict = False, next((each for each in verdicts if each and not each.good), None)


@dataclass
class Reading:
    """All that the files of one format say."""

    entries: list[Entry] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)  # in the order that the files declare them
    notes: list[str] = field(default_factory=list)
    helpers: set[Path] = field(default_factory=set)  # further files that were read, such as lists of class names
    good_without_file: bool = False  # By the format's custom, an image that has no file is a good piece.
    loses: str = ""  # The shapes that the tool drops from this export, and what to export instead.


@contextmanager
def blame(where: str) -> Iterator[None]:
    """Turn a ValueError about a bad label into an OksaError that names its place."""
    try:
        yield
    except (ValueError, OverflowError) as error:
        raise OksaError(f"{where}: {error}; correct or remove it") from error
