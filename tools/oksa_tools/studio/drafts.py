"""Unsaved work, kept on the disk so that it outlives the studio's process."""

import threading
from collections.abc import Callable
from pathlib import Path

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.boundaries import Boundaries
from oksa_fastpath.recipe.recipe import RECIPE_FILE
from oksa_fastpath.storage import FileFormat, Stored, content_hash
from oksa_tools.studio.painting import Painting

DELAY_SECONDS = 1.0  # after the last change, so that no stroke waits for the disk


class Draft(Stored, frozen=True, eq=False):
    """An unsaved painting, with the revision and the boundaries of the saved recipe that it started from."""

    base_revision: str
    base_boundaries: Boundaries
    painting: Painting

    def on_top_of(self, recipe: Recipe) -> Painting | None:
        """Return the painting applied to `recipe`, or None if that would overwrite someone's change to the recipe."""
        if recipe.revision == self.base_revision:
            return self.painting
        if recipe.boundaries != self.base_boundaries:
            return None
        painted = self.painting.recipe
        try:
            merged = recipe.replace(
                detection=painted.detection, recognition=painted.recognition, boundaries=painted.boundaries
            )
        except OksaError:
            return None
        return self.painting.replace(recipe=merged)


DRAFT_FILE = FileFormat("draft", Draft, 4 * RECIPE_FILE.max_bytes)


class DraftKeeper:
    """Keeps the draft file of one `subject`, a recipe's path or a station. `complain` is told of failed writes."""

    def __init__(self, folder: Path, subject: str, complain: Callable[[str], None]) -> None:
        self.path = folder / f"{content_hash(subject)}.draft"
        self._complain = complain
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None

    def load(self) -> Draft | None:
        """Return the draft that is on the disk, if there is one."""
        return DRAFT_FILE.load(self.path) if self.path.exists() else None

    def keep(self, draft: Draft | None) -> None:
        """Write the draft after DELAY_SECONDS, unless a newer one comes first. None deletes the file."""
        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(DELAY_SECONDS, self._write, [draft])
        self._timer.start()

    def flush(self) -> None:
        """Carry out a waiting write at once."""
        if timer := self._timer:
            timer.cancel()
            timer.join()
            self._write(*timer.args)
            self._timer = None

    def _write(self, draft: Draft | None) -> None:
        with self._lock:
            try:
                if draft is None:
                    self.path.unlink(missing_ok=True)
                else:
                    self.path.parent.mkdir(parents=True, exist_ok=True)
                    DRAFT_FILE.save(draft, self.path)
            except (OSError, OksaError) as error:
                self._complain(f"Save before you quit, as unsaved strokes cannot be kept: {error}")
