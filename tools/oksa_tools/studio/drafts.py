"""Unsaved work, kept on the disk so that it outlives the studio's process."""

import threading
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.boundaries import Boundaries
from oksa_fastpath.recipe.recipe import RECIPE_FILE
from oksa_fastpath.storage import FileFormat, content_hash
from oksa_tools.studio.painting import Painting

DELAY_SECONDS = 1.0  # after the last change, so that no stroke waits for the disk


class Draft(Struct, frozen=True, eq=False):
    base_revision: str
    base_boundaries: Boundaries
    painting: Painting

    def on_top_of(self, recipe: Recipe) -> Painting | None:
        """None if the recipe has changed in a way that this work would overwrite."""
        if recipe.revision == self.base_revision:
            return self.painting
        if recipe.boundaries != self.base_boundaries:
            return None
        try:
            painted = self.painting.recipe
            parts = {name: getattr(painted, name) for name in ("detection", "recognition", "boundaries")}
            return self.painting.replace(recipe=recipe.replace(**parts))
        except OksaError:
            return None


DRAFT_FILE = FileFormat("draft", Draft, 4 * RECIPE_FILE.max_bytes)


class DraftKeeper:
    def __init__(self, folder: Path, subject: str, complain: Callable[[str], None]) -> None:
        self.path = folder / f"{content_hash(subject)}.draft"
        self._complain = complain
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None

    def load(self) -> Draft | None:
        return DRAFT_FILE.load(self.path) if self.path.exists() else None

    def keep(self, draft: Draft | None) -> None:
        """None when nothing is unsaved."""
        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(DELAY_SECONDS, self._write, [draft])
        self._timer.start()

    def flush(self) -> None:
        if timer := self._timer:
            timer.cancel()
            timer.join()
            self._write(*timer.args)
            self._timer = None

    def _write(self, draft: Draft | None) -> None:
        with self._lock:
            try:
                if draft is None:
                    return self.path.unlink(missing_ok=True)
                self.path.parent.mkdir(parents=True, exist_ok=True)
                DRAFT_FILE.save(draft, self.path)
            except (OSError, OksaError) as error:
                self._complain(f"Save before you quit, as unsaved strokes cannot be kept: {error}")
