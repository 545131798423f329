"""The station's recipes on disk. A revision's files are whole before the history names it."""

import logging
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Raw

from oksa_daemon.store.history import Change, Copy, History
from oksa_daemon.store.packed_repaint import PACKED_REPAINT_FILE
from oksa_daemon.store.repaint import REPAINT_FILE, Repaint, learned_hash
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.packed import PACKED_RECIPE_FILE
from oksa_fastpath.storage import FileFormat, Stored

KEPT_REVISIONS = 200

log = logging.getLogger(__name__)


class Latest(Stored, frozen=True, kw_only=True, eq=False):
    """A second copy of a recipe number's latest revision, for when the history or the revision's file is lost."""

    change: int  # its id in the history; the highest is that of the selected number
    revision: str
    repaint: Repaint
    file: str  # the revision that the number's recipe file had at the last start


LATEST_FILE = FileFormat("latest revision", Latest, PACKED_RECIPE_FILE.max_bytes)


class RevisionStore:
    """The revisions and their history. Each core is stored once, and each revision as a small `Repaint`.

    Any process may read. The supervisor writes before the processes start, and after that only control does.
    """

    def __init__(self, state_dir: Path, read_only: bool = False) -> None:
        self.folder = state_dir / "recipes"
        self.history = History(state_dir, read_only)
        self._load_core = lru_cache(maxsize=4)(Recipe.load)

    def active(self) -> Change:
        """Return the change that put the running revision in place."""
        change = self.history.last()
        if change is None:
            raise OksaError(f"{self.folder.parent}: the station has never run; start it with `oksa run`")
        return change

    def selection(self, number: int, who: str) -> Change:
        """Return the change, not yet in the history, that switches to a recipe number's latest revision."""
        last = self.history.last(number=number)
        if last is None:
            raise OksaError(f"there is no recipe number {number}; add it to the station's config")
        self.add(recipe := self.load(last.revision))  # a later release may hash it otherwise
        place = {"number": number, "undo": last.undo, "restores": last.restores or last.id}
        return change_to(recipe, who=who, action="select", summary=f"recipe {number}", **place)

    def add(self, recipe: Recipe) -> str:
        """Store a recipe durably without making it active, and return its revision. Damaged files are mended."""
        self.add_core(recipe)
        if not _is_intact(REPAINT_FILE, path := self._revision_path(recipe.revision)):
            REPAINT_FILE.save(Repaint.of(recipe), path)
        return recipe.revision

    def add_core(self, recipe: Recipe) -> None:
        """Store the recipe's trained fields, unless an intact copy is there."""
        if not _is_intact(PACKED_RECIPE_FILE, path := self._core_path(recipe.core_hash)):
            self.folder.mkdir(parents=True, exist_ok=True)
            recipe.save(path)

    def commit(self, changes: Sequence[Change], copies: Sequence[Copy] = ()) -> None:
        """Write changes to stored revisions, and the copies that they came from, into the history."""
        self.history.append(*changes, copies=copies)
        for number in {change.number for change in changes}:
            self.note_latest(number)

    def note_latest(self, number: int) -> None:
        """Bring a recipe number's second copy up to date. A failure is only logged: the history is what counts."""
        change, files = self.history.last(number=number), self.history.copies(number, is_file=True, count=1)
        assert change
        file, noted = files[0].revision if files else "", self.latest(number)
        if noted is None or (noted.change, noted.revision, noted.file) != (change.id, change.revision, file):
            try:
                latest = Latest(
                    change=change.id, revision=change.revision, repaint=self.repaint(change.revision), file=file
                )
                LATEST_FILE.save(latest, self.folder / f"{number}.latest")
            except OksaError as error:
                log.warning("%s", error)

    def latest(self, number: int) -> Latest | None:
        """Return a recipe number's second copy, or None if it is missing or damaged."""
        with suppress(OksaError):
            return LATEST_FILE.load(self.folder / f"{number}.latest")
        return None

    def load(self, revision: str) -> Recipe:
        """Return a stored revision. Those with the same core share their maps in memory."""
        repaint = self.repaint(revision)
        return repaint.apply(self._load_core(self._core_path(repaint.core)))

    def get(self, revision: str) -> Recipe | None:
        """Return a stored revision, or None if it has been deleted or is damaged."""
        with suppress(OksaError):
            return self.load(revision)
        return None

    def repaint(self, revision: str) -> Repaint:
        """Return a stored revision without its trained fields."""
        if not self.has(revision):
            raise OksaError(f"the station does not hold revision {revision}; `oksa history` lists the latest")
        return REPAINT_FILE.load(self._revision_path(revision))

    def stand_in(self, revision: str, **choice: Any) -> str:
        """Return the revision itself, or for a step of learning that has been deleted, the edit before it.

        The two differ only in the learned decision. `choice` narrows the history, as in `History.last`.
        """
        change = None if self.has(revision) else self.history.last(revision=revision, **choice)
        edit = self.history.last_edit(change.number, before=change.id) if change and not change.is_edit else None
        return edit.revision if edit else revision

    def find(self, prefix: str, number: int | None = None) -> str:
        """Return the one revision that starts with `prefix`, of this recipe number or, with None, of any."""
        found = self.history.revisions_starting(prefix.strip().lower(), number)
        if len(found) > 1:
            raise OksaError(f"several revisions start with {prefix!r}; `oksa history` lists them")
        if not found:
            whose = f" of recipe number {number}" if number else ""
            raise OksaError(f"no revision{whose} starts with {prefix!r}; `oksa history` lists them")
        return found[0]

    def has(self, revision: str) -> bool:
        """Whether this revision is stored."""
        return _is_hash(revision) and self._revision_path(revision).exists()

    def revisions(self) -> list[str]:
        """Return all stored revisions, whether or not the history names them, the oldest first."""
        return [path.stem for path in sorted(self.folder.glob("*.revision"), key=lambda path: path.stat().st_mtime)]

    def with_core(self, core: str) -> Recipe | None:
        """Return some recipe with this core hash, or None if there is no intact one."""
        with suppress(OksaError):
            return self._load_core(self._core_path(core)) if _is_hash(core) else None
        return None

    def prune(self) -> None:
        """Delete old revisions, those that never became active, and the cores that only they used."""
        kept = {self._revision_path(revision) for revision in self.history.revisions_in_use(KEPT_REVISIONS)}
        unused = set(self.folder.glob("*.revision")) - kept if kept else set()  # a lost history names none
        for path in unused:
            path.unlink()
        if unused and len(cores := set(self.folder.glob("*.oksa"))) > 1:
            used_cores = {self._core_path(PACKED_REPAINT_FILE.load(path).core) for path in kept if path.exists()}
            for path in cores - used_cores:
                path.unlink()

    def _core_path(self, core: str) -> Path:
        return self.folder / f"{core}.oksa"

    def _revision_path(self, revision: str) -> Path:
        return self.folder / f"{revision}.revision"


def change_to(recipe: Recipe, **fields: Any) -> Change:
    """Make a history entry for this recipe, dated now. `fields` are the other fields of `Change`."""
    return Change(time=time.time(), revision=recipe.revision, learned=learned_hash(recipe), **fields)


def _is_hash(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{16}", text) is not None


def _is_intact(file_format: FileFormat, path: Path) -> bool:
    with suppress(OksaError):
        file_format.read_as(Raw).load(path)
        return True
    return False
