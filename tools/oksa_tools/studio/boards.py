"""Images whose blocks are placed once, and which are then repainted after every stroke."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.geometry import Mounting
from oksa_fastpath.pipeline.stages import Inspection
from oksa_fastpath.result import Face, PixelSize
from oksa_tools.evaluation.repainting import repaint
from oksa_tools.training.snapshots import image_hash


def printable(text: str) -> str:
    """Replace what is not valid UTF-8, which a file's name may hold but JSON may not."""
    return text.encode(errors="replace").decode()


def _reused(recipe: Recipe) -> tuple[object, ...]:
    """Return the fields of a recipe that the studio can change, and that repainting an inspection takes for granted."""
    has_looks = bool(recipe.examples and any(each.radius for each in recipe.examples.shown))  # for example nodes
    return recipe.detection.hash, recipe.recognition.hash, recipe.pixel_size, recipe.norms, has_looks


def _finds_the_same(one: Recipe, other: Recipe) -> bool:
    """Whether two recipes are plainly the same but for their grading, so that nothing need be repainted."""
    fields = (name for name in Recipe.__struct_fields__ if name != "grading")
    shared = all(getattr(one, name) is getattr(other, name) for name in fields)
    return (shared and one.missing_class == other.missing_class) or one.revision == other.revision


@dataclass(eq=False)
class Board:
    """One face. Threads may share it: at worst, two do the same work."""

    key: str
    name: str
    read: Callable[[], np.ndarray]
    path: Path | None = None
    pixel_size: PixelSize | None = None  # of a station's camera
    piece: Sequence["Board"] = ()  # every face of it, in order, when it has several or comes from a station
    piece_name: str = ""
    mounting: Mounting = field(default_factory=Mounting)
    fault: str | None = None  # set for a face of a folder's piece that has no file
    _latest: tuple[Recipe, Inspection] | None = None
    _before: tuple[str, Face] | None = None  # the revision and the face of the inspection before that

    @cached_property
    def pixels(self) -> np.ndarray:
        """The image, which is read on first use."""
        return self.read()

    @cached_property
    def hash(self) -> str:
        """What examples know the image by."""
        return image_hash(self.pixels)

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height in px."""
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def face_name(self) -> str:
        """Its side, or else its number from 1."""
        return self.mounting.side or f"face {self.piece.index(self) + 1 if self.piece else 1}"

    @property
    def area(self) -> int:
        """The image's size in pixels."""
        return self.pixels.shape[0] * self.pixels.shape[1]

    def inspect_face(self, inspector: Inspector) -> Inspection:
        """Return the face under the inspector's recipe, reusing the last inspection where that still holds."""
        recipe, latest = inspector.recipe, self._latest
        if latest and _finds_the_same(latest[0], recipe):
            return latest[1]
        if self.pixel_size:
            inspector = Inspector(recipe, self.pixel_size)
        if latest and _reused(latest[0]) == _reused(recipe):
            inspection = repaint(latest[1], inspector)
        else:
            pixels = self.pixels
            try:
                inspection = inspector.inspect_face(pixels, self.piece.index(self) if self.piece else 0)
            except OksaError as error:
                raise OksaError(f"{self.name}: {error}") from error
        self._latest, self._before = (recipe, inspection), latest and (latest[0].revision, latest[1].face)
        return inspection

    def face(self, inspector: Inspector) -> Face:
        """Return the face alone, which is also remembered from the recipe before."""
        if self.fault:
            return Face(defects=[], width_mm=0, length_mm=0, fault=self.fault)
        before = self._before
        return before[1] if before and before[0] == inspector.recipe.revision else self.inspect_face(inspector).face

    def faces(self, inspector: Inspector) -> list[Face]:
        """Return every face of the piece, for grading."""
        return [board.mounting.place(board.face(inspector)) for board in self.piece or [self]]
