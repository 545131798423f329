"""Brings drafts back, on top of whatever has become of the saved recipe."""

from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from oksa_daemon.parts import MisfitError, merge
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_tools.studio.drafts import Draft, DraftSlot
from oksa_tools.studio.painting import Painting


def unused_path(path: Path) -> Path:
    """Return the path or, if it exists, the first of NAME-2, NAME-3 and so on that does not."""
    if not path.exists():
        return path
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(each for each in numbered if not each.exists())


def set_aside(recipe: Recipe, beside: Path | None) -> Path:
    """Save a version that a merge could not keep whole as NAME.unsaved.oksa, and return its path."""
    path = unused_path((beside or Path.cwd() / "station.oksa").with_suffix(".unsaved.oksa"))
    recipe.save(path)
    return path


@dataclass
class Restored:
    """The painting with all that the drafts held, and what could not be brought back, in sentences."""

    painting: Painting
    problems: list[str] = field(default_factory=list)


def restore(saved: Painting, slots: list[DraftSlot], path: Path | None) -> Restored:
    """Merge the slots' drafts onto the saved recipe, one after another. `path` is that recipe's file, if it has one."""
    restored = Restored(saved)
    for slot in slots:
        try:
            if draft := slot.load(saved.recipe):
                _take(draft, restored, path)
        except (OksaError, OSError) as error:
            slot.set_aside()
            restored.problems.append(f"Your unsaved work could not be restored: {error}")
    return restored


def _take(draft: Draft, restored: Restored, path: Path | None) -> None:
    """What is there already wins a clash, and the draft's version then goes into a file of its own."""
    present, drafted = restored.painting, draft.painting
    recipe, clashes = present.recipe, ["the recipe"]
    try:
        if draft.base:
            merged = merge(draft.base, present.recipe, drafted.recipe)
            recipe, clashes = merged.recipe, merged.clashes
    except MisfitError:
        clashes = ["the classes or the rules"]
    if clashes:
        restored.problems.append(
            f"Someone has changed {', '.join(clashes)} since your unsaved strokes, and that stays. "
            f"Your whole version is kept in {set_aside(drafted.recipe, path)}."
        )
    recipe = recipe.replace(trained_on=present.recipe.trained_on)
    restored.painting = drafted.moved_to(recipe).joined_with(present.moved_to(recipe))
