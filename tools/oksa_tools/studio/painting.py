"""The state that the user edits, and its undo history."""

from collections import deque
from typing import Any, Literal

from msgspec import structs

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.maps import Map
from oksa_fastpath.storage import Stored
from oksa_tools.datasets import Label

MapName = Literal["detection", "recognition"]
MAP_NAMES: tuple[MapName, ...] = ("detection", "recognition")
UNDO_STEPS = 500


class Painting(Stored, frozen=True, kw_only=True, eq=False):
    """A recipe with the studio's settings for it: all that Undo takes back. Zones are one byte a node."""

    recipe: Recipe
    unshifted: bytes  # the detection zones with the slider in the middle
    shift: float = 0.0  # the slider, from -1 (optimistic) to 1 (pessimistic)
    recognition_built_for: bytes  # the detection zones that found the recognition map's samples
    weights: dict[MapName, dict[int, int]]  # by map and node, for retraining; other nodes weigh 1
    corrections: dict[str, list[Label]]  # by image path: these replace the image's labels

    @classmethod
    def of(cls, recipe: Recipe) -> "Painting":
        """Start a painting from a recipe as it is."""
        zones = recipe.boundaries.detection
        weights: dict[MapName, dict[int, int]] = {name: {} for name in MAP_NAMES}
        return cls(recipe=recipe, unshifted=zones, recognition_built_for=zones, weights=weights, corrections={})

    def map(self, name: MapName) -> Map:
        """Return the recipe's map of this name."""
        return self.recipe.detection if name == "detection" else self.recipe.recognition

    def replace(self, **changes: Any) -> "Painting":
        """Return a copy with these fields changed."""
        return structs.replace(self, **changes)

    def with_boundaries(self, **changes: Any) -> "Painting":
        """Return a copy with these fields of the recipe's boundaries changed, and its `grading` if that is given."""
        grading = changes.pop("grading", self.recipe.grading)
        try:
            boundaries = structs.replace(self.recipe.boundaries, **changes)
        except ValueError as error:
            raise OksaError(str(error)) from error
        return self.replace(recipe=self.recipe.replace(boundaries=boundaries, grading=grading))


class Timeline:
    """The undo history: the present painting, and those before and after it."""

    def __init__(self, present: Painting) -> None:
        self.present = present
        self.past: deque[Painting] = deque(maxlen=UNDO_STEPS)
        self.future: list[Painting] = []
        self._gesture: str | None = None

    def advance(self, painting: Painting, gesture: str | None = None) -> None:
        """Make the painting the present one. Changes in a row with the same `gesture` are undone together."""
        if gesture is None or gesture != self._gesture:
            self.past.append(self.present)
        self.present, self._gesture = painting, gesture
        self.future.clear()

    def undo(self) -> None:
        """Go back one painting, if there is one."""
        if self.past:
            self.future.append(self.present)
            self.present, self._gesture = self.past.pop(), None

    def redo(self) -> None:
        """Go forward one painting, if there is one."""
        if self.future:
            self.past.append(self.present)
            self.present, self._gesture = self.future.pop(), None
