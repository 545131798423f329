"""The state that the user edits, and its undo history."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, Literal

from msgspec import field, structs

from oksa_daemon.parts import find_renames, with_renames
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
    corrections: dict[str, list[Label] | None]  # this run's changes to the label corrections; see `Corrections`
    label_names: dict[str, str] = field(default_factory=dict)  # the class that a label of each old name now stands for

    @classmethod
    def of(cls, recipe: Recipe) -> "Painting":
        """Start a painting from a recipe as it is."""
        zones = recipe.boundaries.detection
        weights: dict[MapName, dict[int, int]] = {name: {} for name in MAP_NAMES}
        return cls(recipe=recipe, unshifted=zones, recognition_built_for=zones, weights=weights, corrections={})

    @property
    def has_settings(self) -> bool:
        """Whether it holds anything but its recipe and corrections that a restart should bring back."""
        plain = self.unshifted == self.recognition_built_for == self.recipe.boundaries.detection
        return not plain or any(self.weights.values()) or bool(self.label_names)

    def moved_to(self, recipe: Recipe) -> "Painting":
        """Return the painting of another state of the recipe, with those settings that still hold for it."""
        moved = Settings.of(self).applied_to(recipe).replace(corrections=self.corrections)
        return moved.following(find_renames(self.recipe, recipe))

    def taught(self, recipe: Recipe) -> "Painting":
        """Return the painting after a change to the examples. Labels with the name of a new class mean that class."""
        new = set(recipe.boundaries.class_names) - set(self.recipe.boundaries.class_names)
        return self.moved_to(recipe).replace(
            label_names={old: name for old, name in self.label_names.items() if old not in new}
        )

    def joined_with(self, other: "Painting") -> "Painting":
        """Add the weights, corrections and label names of another painting of the same recipe."""
        return self.replace(
            weights={name: other.weights[name] | self.weights[name] for name in MAP_NAMES},
            corrections=other.corrections | self.corrections,
            label_names=other.label_names | self.label_names,
        )

    def following(self, renames: Mapping[str, str]) -> "Painting":
        """Return a copy in which labels follow these classes from their old names to their new ones."""
        names = dict(renames) | {label: renames.get(name, name) for label, name in self.label_names.items()}
        return self.replace(label_names={label: name for label, name in names.items() if label != name})

    def map(self, name: MapName) -> Map:
        """Return the recipe's map of this name."""
        return self.recipe.detection if name == "detection" else self.recipe.recognition

    def replace(self, **changes: Any) -> "Painting":
        """Return a copy with these fields changed."""
        return structs.replace(self, **changes)

    def with_boundaries(self, **changes: Any) -> "Painting":
        """Return a copy with these fields of the boundaries changed. The rest of the recipe follows any `renames`."""
        renames = changes.pop("renames", {})
        try:
            boundaries = structs.replace(self.recipe.boundaries, **changes)
        except ValueError as error:
            raise OksaError(str(error)) from error
        return self.replace(recipe=with_renames(self.recipe, renames).replace(boundaries=boundaries))


class Settings(Stored, frozen=True, kw_only=True):
    """A painting without its recipe and corrections, and the maps and zones that its settings hold for."""

    maps: dict[MapName, str]  # their hashes
    zones: bytes
    unshifted: bytes
    shift: float
    recognition_built_for: bytes
    weights: dict[MapName, dict[int, int]]
    label_names: dict[str, str]

    @classmethod
    def of(cls, painting: Painting) -> "Settings":
        """Take a painting's settings."""
        own = {name: getattr(painting, name) for name in cls.__struct_fields__ if name not in ("maps", "zones")}
        maps = {name: painting.map(name).hash for name in MAP_NAMES}
        return cls(maps=maps, zones=painting.recipe.boundaries.detection, **own)

    def applied_to(self, recipe: Recipe) -> Painting:
        """Start a painting of the recipe, with the settings that hold for it."""
        painting = Painting.of(recipe)
        same = {name for name in MAP_NAMES if painting.map(name).hash == self.maps[name]}
        painting = painting.replace(
            weights={name: self.weights[name] if name in same else {} for name in MAP_NAMES},
            label_names=self.label_names,
        )
        if "detection" in same and recipe.boundaries.detection == self.zones:
            painting = painting.replace(unshifted=self.unshifted, shift=self.shift)
        return painting.replace(recognition_built_for=self.recognition_built_for) if len(same) == 2 else painting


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

    def rewrite(self, change: Callable[[Painting], Painting | None], steps: int) -> None:
        """Change the present painting and the last `steps` before it. Drop the rest, and any that gives None."""
        earlier = [changed for painting in list(self.past)[-steps:] if (changed := change(painting))]
        self.past = deque(earlier, UNDO_STEPS)
        self.present, self.future, self._gesture = change(self.present) or self.present, [], None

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
