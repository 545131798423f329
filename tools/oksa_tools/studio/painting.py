"""All that Undo takes back."""

from collections import deque
from typing import Any, Literal

from msgspec import Struct, structs

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.maps import Map
from oksa_tools.datasets import Label

MapName = Literal["detection", "recognition"]
MAP_NAMES: tuple[MapName, ...] = ("detection", "recognition")
UNDO_STEPS = 500


class Painting(Struct, frozen=True, kw_only=True, eq=False):
    recipe: Recipe
    unshifted: bytes  # the detection zones with the slider in the middle
    shift: float = 0.0
    recognition_built_for: bytes  # the detection zones that found the recognition map's samples
    weights: dict[MapName, dict[int, int]]  # for retraining; other nodes weigh 1
    corrections: dict[str, list[Label]]  # by image path: these replace the image's labels

    @classmethod
    def of(cls, recipe: Recipe) -> "Painting":
        zones = recipe.boundaries.detection
        weights: dict[MapName, dict[int, int]] = {name: {} for name in MAP_NAMES}
        return cls(recipe=recipe, unshifted=zones, recognition_built_for=zones, weights=weights, corrections={})

    def map(self, name: MapName) -> Map:
        return self.recipe.detection if name == "detection" else self.recipe.recognition

    def replace(self, **changes: Any) -> "Painting":
        return structs.replace(self, **changes)

    def with_boundaries(self, **changes: Any) -> "Painting":
        grading = changes.pop("grading", self.recipe.grading)
        try:
            boundaries = structs.replace(self.recipe.boundaries, **changes)
        except ValueError as error:
            raise OksaError(str(error)) from error
        return self.replace(recipe=self.recipe.replace(boundaries=boundaries, grading=grading))


class Timeline:
    """Paintings before and after the present one."""

    def __init__(self, present: Painting) -> None:
        self.present = present
        self.past: deque[Painting] = deque(maxlen=UNDO_STEPS)
        self.future: list[Painting] = []
        self._gesture: str | None = None

    def advance(self, painting: Painting, gesture: str | None = None) -> None:
        """Changes that follow each other within one gesture are undone together."""
        if gesture is None or gesture != self._gesture:
            self.past.append(self.present)
        self.present, self._gesture = painting, gesture
        self.future.clear()

    def undo(self) -> None:
        if self.past:
            self.future.append(self.present)
            self.present, self._gesture = self.past.pop(), None

    def redo(self) -> None:
        if self.future:
            self.past.append(self.present)
            self.present, self._gesture = self.future.pop(), None
