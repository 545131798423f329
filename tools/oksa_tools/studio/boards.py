"""Images whose blocks are placed once, and which are then repainted after every stroke."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.pipeline.stages import Inspection
from oksa_fastpath.result import Face, PixelSize
from oksa_tools.evaluation.repainting import repaint


def _reused(recipe: Recipe) -> tuple[object, ...]:
    """Return the fields of a recipe that the studio can change, and that repainting an inspection takes for granted."""
    return recipe.detection.hash, recipe.recognition.hash, recipe.pixel_size, recipe.examples and recipe.examples.hash


@dataclass(eq=False)
class Board:
    """One face. Threads may share it: at worst, two do the same work."""

    key: str
    name: str
    read: Callable[[], np.ndarray]
    path: Path | None = None
    pixel_size: PixelSize | None = None  # of a station's camera
    piece: Sequence["Board"] = ()  # every face of it, in order, when it comes from a station
    _latest: tuple[Recipe, Inspection] | None = None

    @cached_property
    def pixels(self) -> np.ndarray:
        """The image, which is read on first use."""
        return self.read()

    @property
    def area(self) -> int:
        """The image's size in pixels."""
        return self.pixels.shape[0] * self.pixels.shape[1]

    def inspect_face(self, inspector: Inspector) -> Inspection:
        """Return the face under the inspector's recipe, reusing the last inspection where that still holds."""
        recipe, latest = inspector.recipe, self._latest
        if latest and latest[0].revision == recipe.revision:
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
        self._latest = recipe, inspection
        return inspection

    def faces(self, inspector: Inspector) -> list[Face]:
        """Return every face of the piece, for grading."""
        return [board.inspect_face(inspector).face for board in self.piece or [self]]
