"""Every change of revision takes one path: check, store, prepare, write to the history, swap."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import dropwhile
from typing import Protocol

from oksa_daemon.api.calls import Activation, PushRequest, RollbackRequest
from oksa_daemon.api.protocol import StaleError
from oksa_daemon.config.checking import check_faces
from oksa_daemon.store.history import Change
from oksa_daemon.store.repaint import REPAINT_FILE, RULES_FILE, Repaint, describe_change, learned_hash
from oksa_daemon.store.revisions import RevisionStore, change_to
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.boundaries import BOUNDARIES_FILE
from oksa_fastpath.recipe.recipe import RECIPE_FILE
from oksa_fastpath.storage import content_hash

log = logging.getLogger(__name__)


class RevisionRunner(Protocol):
    """The processes that judge pieces, as the revision manager sees them."""

    def prepare(self, revision: str) -> None:
        """Load a stored revision. Raises OksaError if it cannot run here."""

    def activate(self, revision: str, number: int) -> tuple[int, int]:
        """Swap a revision in as this recipe number. Returns the boot and the first piece that it judges."""


class RevisionManager:
    """Makes every change of revision. Threads may share it, and changes take turns.

    `numbers` are the station's recipe numbers. Each method's `who` is the name that the history gives.
    """

    def __init__(
        self,
        store: RevisionStore,
        runner: RevisionRunner,
        numbers: list[int],
        knows_pixel_size: bool = True,
        cameras: int = 1,
    ) -> None:
        self._store, self._history, self._runner, self._numbers = store, store.history, runner, numbers
        self._knows_pixel_size = knows_pixel_size  # every camera states its mm per pixel
        self._cameras = cameras
        self._lock = threading.Lock()
        self._in_sync = False  # the processes are known to run the revision that the history names
        self._needs_pruning = True

    def push(self, push: PushRequest, who: str) -> Activation | None:
        """Run what was pushed. Returns None for a repaint of maps that the station lacks.

        Raises StaleError if the push would replace a change that its sender has not seen.
        """
        with self._lock:
            active = self._store.active()
            running = self._store.load(active.revision)
            pushed = self._assemble(push, running)
            if pushed is None:
                return None
            recipe = pushed if push.force else self._with_latest_learning(pushed, running, active)
            if not push.force and recipe.revision != running.revision:
                if push.based_on:
                    with suppress(OksaError):  # an unknown base is a stale one
                        push.based_on = self._store.find(push.based_on)
                self._check_base(push, recipe, running, active)
            activation = self._change(recipe, active, who, "push", push.note, undo=active.id)
            activation.kept_learning = recipe is not pushed
            return activation

    def as_pushed(self, repaint: bytes) -> bytes:
        """Return the repaint that a push of this one would run. This changes nothing, so it does not wait its turn."""
        active = self._store.active()
        running = self._store.load(active.revision)
        pushed = self._assemble(PushRequest(repaint=repaint), running)
        if pushed is None:
            return repaint
        return REPAINT_FILE.encode(Repaint.of(self._with_latest_learning(pushed, running, active)))

    def amend(self, edit: Callable[[Recipe], Recipe], who: str, action: str = "learn", note: str = "") -> Activation:
        """Replace the running recipe with `edit(running)`. A change whose action is `learn` makes no push stale."""
        with self._lock:
            active = self._store.active()
            return self._change(edit(self._store.load(active.revision)), active, who, action, note, undo=active.id)

    def roll_back(self, rollback: RollbackRequest, who: str) -> Activation:
        """Return to the named revision, or undo the last change."""
        with self._lock:
            active = self._store.active()
            undo: int | None = active.id
            if rollback.to is not None:
                revision = self._store.find(rollback.to, active.number)
            elif earlier := self._history.last(id=active.undo):
                revision, undo = earlier.revision, earlier.undo
            else:
                raise OksaError(f"there is nothing to roll back: no revision came before {active.revision}")
            return self._change(self._store.load(revision), active, who, "rollback", rollback.note, undo)

    def select(self, number: int, who: str) -> None:
        """Switch to the latest revision of a recipe number."""
        if number not in self._numbers:
            raise OksaError(f"there is no recipe number {number}; add it to other_recipes in the station file")
        with self._lock:
            change = self._store.active()
            if change.number != number:
                change = self._store.selection(number, who)
                self._commit(change)
            self._activate(change)

    def reconcile(self) -> None:
        """Finish a change that was cut short between the history and the swap, and delete old files. Call it often."""
        with self._lock:
            if not self._in_sync:
                self._activate(self._store.active())
            if self._needs_pruning:
                self._needs_pruning = False
                self._store.prune()

    def _assemble(self, push: PushRequest, running: Recipe) -> Recipe | None:
        match push.recipe, push.repaint, push.boundaries, push.rules:
            case bytes(data), None, None, None:
                return RECIPE_FILE.decode(data, "the pushed recipe")
            case None, bytes(data), None, None:
                repaint = REPAINT_FILE.decode(data, "the pushed recipe")
                core = self._store.with_core(repaint.core)
                return None if core is None else repaint.apply(core)
            case None, None, bytes(data), None:
                return running.replace(boundaries=BOUNDARIES_FILE.decode(data, "the pushed boundaries"))
            case None, None, None, bytes(data):
                rules = RULES_FILE.decode(data, "the pushed rules")
                return running.replace(grading=running.grading.with_rules(rules))
        raise OksaError("a push holds one of a recipe, boundaries or rules")

    def _with_latest_learning(self, pushed: Recipe, running: Recipe, active: Change) -> Recipe:
        """Keep the running learned decision if the pushed one is an earlier state of it, for the same maps."""
        learned = learned_hash(pushed)
        if learned == active.learned or pushed.core_hash != running.core_hash:
            return pushed
        ran_here_before = self._history.last(number=active.number, learned=learned)
        was_taught_since = self._history.last(number=active.number, learned=active.learned, action="learn")
        if ran_here_before and was_taught_since:
            return pushed.replace(grading=running.grading.with_rules(pushed.grading.rules))
        return pushed

    def _check_base(self, push: PushRequest, recipe: Recipe, running: Recipe, active: Change) -> None:
        """Raise StaleError unless the push is based on the last edit, or on a change that followed it."""
        changes = self._history.since_last_edit(active.number)
        if learned_hash(recipe) != active.learned:  # then it must know of the latest learning too
            changes = list(dropwhile(lambda change: change.learned != active.learned, changes))
        edit = changes[0]
        if push.based_on is None:
            # With several recipes, other maps may well be meant for another number.
            fresh = edit.action == "config" and (len(self._numbers) == 1 or recipe.core_hash == running.core_hash)
        else:
            fresh = any(change.revision == push.based_on for change in changes)
        if fresh or (push.rules is not None and self._rules_are_untouched(push.based_on, running, active)):
            return
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(edit.time))
        base = f"is based on revision {push.based_on}" if push.based_on else "was not pulled from this station"
        number = f" of recipe number {active.number}" if len(self._numbers) > 1 else ""
        raise StaleError(
            f"this copy {base}, and would replace revision {active.revision}{number} ({edit.action} by {edit.who} at "
            f"{when}: {edit.summary}); pull that and redo your change, or replace it with --based-on {active.revision}"
        )

    def _rules_are_untouched(self, based_on: str | None, running: Recipe, active: Change) -> bool:
        """Whether the running rules are still those of the base. Painting does not make a file of rules stale."""
        if based_on:
            base = self._history.last(number=active.number, revision=based_on)
        else:
            base = self._history.last(number=active.number, action="config")
        if base is None or not self._store.has(base.revision):
            return False
        return content_hash(self._store.load(base.revision).grading.rules) == content_hash(running.grading.rules)

    def _change(self, recipe: Recipe, active: Change, who: str, action: str, note: str, undo: int | None) -> Activation:
        if recipe.pixel_size is None and not self._knows_pixel_size:
            raise OksaError(
                "neither the recipe nor the station states mm per pixel; train it with --mm-per-px, "
                "or set mm_per_pixel for each camera in the station file"
            )
        check_faces(recipe, self._cameras, f"revision {recipe.revision}")
        summary = describe_change(self._store.load(active.revision), recipe)
        change = active
        if recipe.revision != active.revision:
            change = change_to(
                recipe, who=who, action=action, number=active.number, undo=undo, summary=summary, note=note
            )
            self._needs_pruning = True
            self._store.add(recipe)
            self._commit(change)
        try:
            boot, piece = self._activate(change)
        except OksaError as error:
            raise OksaError(
                f"revision {recipe.revision} is stored, and takes over once the line is up: {error}"
            ) from error
        return Activation(
            revision=recipe.revision, boot=boot, first_piece=piece, previous=active.revision, summary=summary
        )

    def _commit(self, change: Change) -> None:
        self._runner.prepare(change.revision)
        self._in_sync = False
        self._history.append(change)
        log.info("%s by %s: revision %s (%s)", change.action, change.who, change.revision, change.summary)

    def _activate(self, change: Change) -> tuple[int, int]:
        boot, piece = self._runner.activate(change.revision, change.number)
        self._in_sync = True
        try:
            if change.first_piece is None:
                change.boot, change.first_piece = boot, piece
                self._history.set_first_piece(change)
        except sqlite3.Error as error:  # the change itself has been made
            log.warning("cannot note the first piece in the history: %s", error)
        return boot, piece
