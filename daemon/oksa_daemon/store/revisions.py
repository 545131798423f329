"""The station's recipes on disk. A revision's files are whole before the history names it."""

import re
import time
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from oksa_daemon.store.history import Change, History
from oksa_daemon.store.packed_repaint import PACKED_REPAINT_FILE
from oksa_daemon.store.repaint import REPAINT_FILE, Repaint, learned_hash
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError

KEPT_REVISIONS = 200


class RevisionStore:
    """The revisions and their history. Each core is stored once, and each revision as a small `Repaint`.

    Any process may read. The supervisor writes before the processes start, and after that only control does.
    """

    def __init__(self, state_dir: Path) -> None:
        self.folder = state_dir / "recipes"
        self.history = History(state_dir)
        self._load_core = lru_cache(maxsize=4)(Recipe.load)

    def boot(self, recipes: Mapping[int, Recipe]) -> Change:
        """Store the station file's recipes, given by number, and return the change that is now active.

        What was pushed stays in force, unless the recipe's file has changed since. So does the selected number.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        for draft in self.folder.glob(".*.draft"):
            draft.unlink()
        before = self.history.last()
        selected = before.number if before and before.number in recipes else min(recipes)

        changes = []
        for number, recipe in recipes.items():
            if self._file_has_changed(number, self.add(recipe)):
                last = self.history.last(number=number)
                undo = last.id if last else None
                changes.append(
                    change_to(recipe, who="config", action="config", number=number, undo=undo, summary="recipe file")
                )
        # The history's last change names the running revision, so it must be one of the selected number.
        changes.sort(key=lambda change: change.number == selected)
        newest = changes[-1] if changes else self.active()
        if newest.number != selected:
            changes.append(self.selection(selected, "config"))
        if changes:
            self.history.append(*changes)
        return self.active()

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
        return change_to(recipe, who=who, action="select", number=number, undo=last.undo, summary=f"recipe {number}")

    def add(self, recipe: Recipe) -> str:
        """Store a recipe durably without making it active, and return its revision."""
        repaint = Repaint.of(recipe)
        if not (core := self._core_path(repaint.core)).exists():
            recipe.save(core)
        if not (path := self._revision_path(recipe.revision)).exists():
            REPAINT_FILE.save(repaint, path)
        return recipe.revision

    def load(self, revision: str) -> Recipe:
        """Return a stored revision. Those with the same core share their maps in memory."""
        if not self.has(revision):
            raise OksaError(f"the station does not hold revision {revision}; `oksa history` lists the latest")
        repaint = REPAINT_FILE.load(self._revision_path(revision))
        return repaint.apply(self._load_core(self._core_path(repaint.core)))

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

    def with_core(self, core: str) -> Recipe | None:
        """Return some recipe with this core hash, or None if there is none."""
        path = self._core_path(core)
        return self._load_core(path) if _is_hash(core) and path.exists() else None

    def prune(self) -> None:
        """Delete old revisions, those that never became active, and the cores that only they used."""
        kept = {self._revision_path(revision) for revision in self.history.revisions_in_use(KEPT_REVISIONS)}
        unused = set(self.folder.glob("*.revision")) - kept
        for path in unused:
            path.unlink()
        if unused and len(cores := set(self.folder.glob("*.oksa"))) > 1:
            used_cores = {self._core_path(PACKED_REPAINT_FILE.load(path).core) for path in kept if path.exists()}
            for path in cores - used_cores:
                path.unlink()

    def _file_has_changed(self, number: int, revision: str) -> bool:
        """Whether a recipe file's revision should take over. It should not if it has been pushed since the last start.

        That happens on an engineer's own machine, where the station's recipe file is also the one that is pushed.
        """
        configured = self.history.last(number=number, action="config")
        seen = self.history.last(number=number, revision=revision)
        if configured is None or seen is None:
            return True
        return revision != configured.revision and seen.id < configured.id

    def _core_path(self, core: str) -> Path:
        return self.folder / f"{core}.oksa"

    def _revision_path(self, revision: str) -> Path:
        return self.folder / f"{revision}.revision"


def change_to(recipe: Recipe, **fields: Any) -> Change:
    """Make a history entry for this recipe, dated now. `fields` are the other fields of `Change`."""
    return Change(time=time.time(), revision=recipe.revision, learned=learned_hash(recipe), **fields)


def _is_hash(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{16}", text) is not None
