"""Unsaved work and the studio's settings for a recipe, kept on the disk so that they outlive the studio's process."""

import fcntl
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import IO

from oksa_daemon.parts import find_renames, with_renames
from oksa_daemon.store.repaint import Repaint
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.boundaries import Boundaries
from oksa_fastpath.recipe.recipe import RECIPE_FILE
from oksa_fastpath.storage import FileFormat, Stored, content_hash
from oksa_tools.studio.painting import Painting, Settings

DELAY_SECONDS = 0.5  # from a change to the write that holds it, however many follow. No stroke waits for the disk.


@dataclass(frozen=True)
class Draft:
    """A painting, and the saved recipe that it grew from. `base` is None if that is no longer known."""

    base: Recipe | None
    painting: Painting


class _StoredDraft(Stored, frozen=True, kw_only=True, eq=False):
    """A draft without the trained fields, which are large and seldom change. Each core has a file beside it."""

    base: Repaint | None  # this and `painted` are None while the recipe has no unsaved change
    painted: Repaint | None
    settings: Settings


class _WholeDraft(Stored, frozen=True, eq=False):
    """A draft of Oksa 0.1, which holds its whole recipe but only the boundaries of its base."""

    base_revision: str
    base_boundaries: Boundaries
    painting: Painting

    def base(self, saved: Recipe) -> Recipe | None:
        """Work the base out again: it is the saved recipe, or the painted one with the studio's changes taken back."""
        painted, guesses = self.painting.recipe, [saved]
        with suppress(OksaError):
            unnamed = with_renames(painted, find_renames(painted, saved)).replace(boundaries=self.base_boundaries)
            guesses += [unnamed, unnamed.replace(pixel_size=saved.pixel_size)]
        return next((guess for guess in guesses if guess.revision == self.base_revision), None)


DRAFT_FILE = FileFormat("studio draft", _StoredDraft, 2 * RECIPE_FILE.max_bytes)
WHOLE_DRAFT_FILE = FileFormat("draft", _WholeDraft, 4 * RECIPE_FILE.max_bytes)


class DraftSlot:
    """The files of one studio's draft. A running studio holds their lock, so that no other touches them."""

    def __init__(self, path: Path, lock: IO[bytes]) -> None:
        self.path, self._lock = path, lock

    @classmethod
    def claim(cls, path: Path) -> "DraftSlot | None":
        """Lock the draft at this path, whether or not it exists. Returns None if a running studio has it."""
        lock = path.with_suffix(".lock").open("ab")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            return None
        return cls(path, lock)

    def load(self, saved: Recipe) -> Draft | None:
        """Return the draft, if there is one. `saved` is the recipe as its file or its station has it now."""
        if not self.path.exists():
            return None
        data = self.path.read_bytes()
        if data.startswith(f"oksa {WHOLE_DRAFT_FILE.name} ".encode()):
            whole = WHOLE_DRAFT_FILE.decode(data, str(self.path))
            return Draft(whole.base(saved), whole.painting)
        stored = DRAFT_FILE.decode(data, str(self.path))
        base, painted = (self._whole(each, saved) for each in (stored.base, stored.painted))
        return Draft(base, stored.settings.applied_to(painted))

    def write(self, draft: Draft | None) -> None:
        """Replace the draft, or delete it for None. A core is written only once."""
        recipes = []
        if draft is None:
            self.path.unlink(missing_ok=True)
        else:
            if draft.base and draft.base.revision != draft.painting.recipe.revision:
                recipes = [draft.base, draft.painting.recipe]
            for recipe in recipes:
                if not (core := self._core_path(recipe.core_hash)).exists():
                    recipe.save(core)
            base, painted = map(Repaint.of, recipes) if recipes else (None, None)
            DRAFT_FILE.save(_StoredDraft(base=base, painted=painted, settings=Settings.of(draft.painting)), self.path)
        for core in set(self._cores()) - {self._core_path(recipe.core_hash) for recipe in recipes}:
            core.unlink()

    def set_aside(self) -> None:
        """Keep a draft that cannot be read, and its cores, under names that no studio uses."""
        for path in self.path, *self._cores():
            names = (path.with_suffix(".unread" if number == 1 else f".unread-{number}") for number in count(1))
            path.rename(next(name for name in names if not name.exists()))

    def release(self) -> None:
        """Let other studios have the draft."""
        self._lock.close()

    def _whole(self, repaint: Repaint | None, saved: Recipe) -> Recipe:
        if repaint is None:
            return saved
        return repaint.apply(saved if saved.core_hash == repaint.core else Recipe.load(self._core_path(repaint.core)))

    def _core_path(self, core: str) -> Path:
        return self.path.with_suffix(f".{core}.oksa")

    def _cores(self) -> list[Path]:
        return list(self.path.parent.glob(f"{self.path.stem}.*.oksa"))


def draft_path(folder: Path, subject: str, number: int = 1) -> Path:
    """Return the place of a draft of `subject`, a recipe's path or a station. Each running studio has a number."""
    return folder / f"{content_hash(subject)}{f'-{number}' * (number > 1)}.draft"


def has_unsaved_work(folder: Path, subject: str) -> bool:
    """Whether some draft of the subject holds changes to the recipe."""
    return any(folder.glob(f"{content_hash(subject)}*.oksa"))


class DraftKeeper:
    """Keeps this studio's draft of one subject. `complain` is told of failed writes.

    Raises OSError if the folder cannot be used.
    """

    def __init__(self, folder: Path, subject: str, complain: Callable[[str], None]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        claims = ((number, DraftSlot.claim(draft_path(folder, subject, number))) for number in count(1))
        number, self.slot = next((number, slot) for number, slot in claims if slot)
        self.has_company = number > 1  # another studio has the subject open
        self._folder, self._subject, self._complain = folder, subject, complain
        self._writing, self._state = threading.Lock(), threading.Lock()
        self._waiting: list[Draft | None] = []  # the latest draft that is not written yet, if there is one
        self._timer: threading.Timer | None = None

    def claim_orphans(self) -> list[DraftSlot]:
        """Lock the subject's other drafts whose studios have ended. The caller releases them."""
        paths = sorted(set(self._folder.glob(f"{content_hash(self._subject)}*.draft")) - {self.slot.path})
        return [slot for path in paths if (slot := DraftSlot.claim(path))]

    def keep(self, draft: Draft | None) -> None:
        """Write this draft or a newer one within DELAY_SECONDS. None deletes the files."""
        with self._state:
            if not self._waiting:
                self._timer = threading.Timer(DELAY_SECONDS, self.flush)
                self._timer.start()
            self._waiting = [draft]

    def flush(self) -> bool:
        """Carry out a waiting write at once, and return whether all went well."""
        with self._writing:
            with self._state:
                waiting, self._waiting = self._waiting, []
                if self._timer:
                    self._timer.cancel()
            try:
                for draft in waiting:
                    self.slot.write(draft)
            except (OSError, OksaError) as error:
                self._complain(f"Save before you quit, as unsaved strokes cannot be kept: {error}")
                return False
        return True

    def close(self) -> None:
        """Write what waits, and let go of the draft."""
        self.flush()
        self.slot.release()
