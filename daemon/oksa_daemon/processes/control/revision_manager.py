"""Every change of revision takes one path: plan, check, store, prepare, write to the history, swap."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from typing import Any, Protocol

from oksa_daemon.api.calls import Activation, Preview, PushRequest, RollbackRequest
from oksa_daemon.api.protocol import StaleError, UnconfirmedError
from oksa_daemon.config.checking import check_faces
from oksa_daemon.database import is_damage
from oksa_daemon.parts import describe_change, differences
from oksa_daemon.parts.table import LEARNING
from oksa_daemon.processes.control.pushes import PlannedPush, plan_push
from oksa_daemon.store.feedback import FeedbackStore
from oksa_daemon.store.history import Change, Copy
from oksa_daemon.store.plans import ChangePlan, Planner
from oksa_daemon.store.revisions import RevisionStore, change_to
from oksa_daemon.store.startup import recover_history
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading.faces import Sides
from oksa_fastpath.recipe.recipe import RECIPE_FILE

log = logging.getLogger(__name__)


class RevisionRunner(Protocol):
    """The processes that judge pieces, as the revision manager sees them."""

    def prepare(self, revision: str) -> None:
        """Load a stored revision. Raises OksaError if it cannot run here."""

    def activate(self, revision: str, number: int, order: str | None = None) -> tuple[int, int]:
        """Swap a revision in as this recipe number, with a new order if given. Returns its boot and first piece."""


class RevisionManager:
    """Makes every change of revision. Threads may share it, and changes take turns.

    `numbers` are the station's recipe numbers. Each method's `who` is the name that the history gives.
    """

    def __init__(
        self,
        store: RevisionStore,
        feedback_store: FeedbackStore,
        runner: RevisionRunner,
        numbers: list[int],
        knows_pixel_size: bool = True,
        sides: Sides = (None,),
    ) -> None:
        self._store, self._history, self._feedback_store = store, store.history, feedback_store
        self._runner, self._numbers = runner, numbers
        self._knows_pixel_size = knows_pixel_size  # every camera states its mm per pixel
        self._sides = sides
        self._lock = threading.Lock()
        self._in_sync = False  # the processes are known to run the revision that the history names
        self._needs_pruning = True
        # The running number, its recipe and what is known of its recipe file, for when the disk loses them.
        self._running: tuple[int, Recipe, list[Copy]] | None = None

    def push(self, push: PushRequest, who: str) -> Activation | None:
        """Run what the push has changed since its base. Returns None for a repaint of maps that the station lacks.

        Raises StaleError if someone else has changed the same parts, and UnconfirmedError if it needs consent.
        """
        with self._lock:
            planner = self._planner(push.number, push.seen)
            if (planned := self._plan_push(planner, push)) is None:
                return None
            plan, sent = planned.plan, planned.sent
            if plan.conflicts:
                raise StaleError(self._describe_conflict(planner, planned, push))
            if not push.force:
                _require_consent(plan, push.confirmed)
            copy = None
            if push.rules is None:
                copy = Copy(number=planner.number, revision=self._store.add(sent), is_file=False)
            activation = self._change(planner, plan, copy, who=who, action="push", note=push.note)
            kept = differences(sent, plan.recipe)
            activation.kept_learning = kept.pop(LEARNING, None) is not None
            activation.kept, activation.sent = list(kept.values()), sent.revision
            return activation

    def preview_push(self, push: PushRequest) -> Preview | None:
        """Say what `push` would do, or return None as it would. This changes nothing, so it does not wait its turn."""
        seen, planner = self._store.active().id, self._planner(push.number)
        if (planned := self._plan_push(planner, push)) is None:
            return None
        preview = _preview(planner, planned.plan, planned.sent, seen)
        preview.concerns = self._history.last_edit(planner.number) if preview.conflicts else None
        return preview

    def amend(self, edit: Callable[[Recipe], Recipe], who: str, note: str = "") -> Activation:
        """Replace the running recipe with `edit(running)`, which changes its learned decision."""
        with self._lock:
            planner = self._planner()
            return self._change(
                planner, ChangePlan(planner.running, edit(planner.running)), who=who, action="learn", note=note
            )

    def roll_back(self, rollback: RollbackRequest, who: str) -> Activation:
        """Return to the named revision, or undo the last change. What operators taught stays, unless it is that."""
        with self._lock:
            planner = self._planner(rollback.number, rollback.seen)
            plan, undone, earlier = self._plan_rollback(planner, rollback)
            # Asking for an undo is consent to all that was so just before. It is what people do in a hurry.
            _require_consent(plan, rollback.confirmed or (undone is not None and not plan.losses))
            place = {"undo": earlier.undo, "restores": earlier.restores or earlier.id} if earlier else {}
            activation = self._change(planner, plan, None, who=who, action="rollback", note=rollback.note, **place)
            activation.undone = undone
            return activation

    def preview_rollback(self, rollback: RollbackRequest) -> Preview:
        """Say what `roll_back` would do."""
        seen, planner = self._store.active().id, self._planner(rollback.number)
        plan, undone, earlier = self._plan_rollback(planner, rollback)
        wanted = earlier.revision if earlier else self._store.find(rollback.to or "", planner.number)
        preview = _preview(planner, plan, self._store.load(wanted), seen)
        preview.concerns = undone
        return preview

    def select(self, number: int, who: str, order: str | None = None) -> None:
        """Switch to the latest revision of a recipe number. An `order` begins with the same piece."""
        self._check_number(number)
        with self._lock:
            change = self._store.active()
            if change.number != number:
                change = self._store.selection(number, who)
                self._commit([change])
            self._activate(change, order)

    def base(self, revision: str | None, number: int | None) -> Recipe | None:
        """Return what a push to this number, or to the selected one, with this base is compared with."""
        return self._planner(number).base(revision)

    def latest(self, number: int | None) -> Change:
        """Return the last change of this recipe number, or of the selected one."""
        return self._planner(number).latest

    def reconcile(self) -> None:
        """Finish a change that was cut short between the history and the swap, and delete old files. Call it often."""
        with self._lock:
            if not self._in_sync:
                self._activate(self._store.active())
            if self._needs_pruning:
                self._needs_pruning = False
                self._store.prune()

    def mend(self) -> list[str]:
        """Store the running revision again if the disk has lost it or the history, and say what was lost."""
        with self._lock:
            if self._running is None or self._is_stored():
                return []
            number, recipe, files = self._running
            self._store.folder.mkdir(parents=True, exist_ok=True)
            losses = recover_history(self._store, {}) if any(self._store.folder.glob("*.latest")) else []
            self._store.add(recipe)
            if not self._history.last():
                summary = "the revision that ran when the state folder was lost"
                change = change_to(recipe, who="config", action="recover", number=number, undo=None, summary=summary)
                self._store.commit([change], files)
                return ["the state folder was deleted while the station ran; only the running revision is left of it"]
            return losses or [f"the running revision was deleted from {self._store.folder}, and is stored again"]

    def _is_stored(self) -> bool:
        try:
            return self._history.path.exists() and self._store.has(self._store.active().revision)
        except OksaError:
            return False
        except sqlite3.DatabaseError as error:
            return not is_damage(error)

    def _check_number(self, number: int) -> None:
        if number not in self._numbers:
            raise OksaError(f"there is no recipe number {number}; add it to other_recipes in the station file")

    def _planner(self, number: int | None = None, seen: int | None = None) -> Planner:
        """Return the planner of a recipe number, or of the selected one. Raises StaleError if `seen` is outdated."""
        if number is not None:
            self._check_number(number)
        if seen is not None and (change := self._history.last(after=seen, automatic=False)):
            raise StaleError(f"the station was changed in the meantime ({_describe(change)}); look again")
        return Planner(self._store, self._feedback_store, number or self._store.active().number)

    def _plan_push(self, planner: Planner, push: PushRequest) -> PlannedPush | None:
        return plan_push(planner, self._store, push, has_other_numbers=len(self._numbers) > 1)

    def _plan_rollback(
        self, planner: Planner, rollback: RollbackRequest
    ) -> tuple[ChangePlan, Change | None, Change | None]:
        """Return the plan and, for an undo, the change that it takes back and the one before that."""
        if rollback.to is not None:
            return planner.returning_to(rollback.to), None, None
        undone = planner.last_change(automatic=not rollback.skip_learning)
        earlier = self._history.last(id=undone.undo)
        assert earlier
        return planner.undoing(undone, earlier), undone, earlier

    def _describe_conflict(self, planner: Planner, planned: PlannedPush, push: PushRequest) -> str:
        running, edit = planner.latest.revision, self._history.last_edit(planner.number) or planner.latest
        base = f"is based on revision {push.based_on}" if push.based_on else "was not pulled from this station"
        number = f" of recipe number {planner.number}" if len(self._numbers) > 1 else ""
        known = self._history.last(revision=push.based_on) if push.based_on and not planned.can_merge else None
        if known and known.number != planner.number:
            return (
                f"this copy {base} of recipe number {known.number}, and would replace revision {running}{number}; "
                f"push it with --product {known.number}, or replace that with --based-on {running}"
            )
        remedy = "take that in with `oksa pull --merge`" if planned.can_merge else "pull that and redo your change"
        return (
            f"this copy {base}, and would replace revision {running}{number} ({_describe(edit)}) in: "
            f"{'; '.join(planned.plan.conflicts)}; {remedy}, or replace it with --based-on {running}"
        )

    def _change(self, planner: Planner, plan: ChangePlan, copy: Copy | None = None, **fields: Any) -> Activation:
        """Carry out a plan. `fields` are those of its Change."""
        recipe, change, previous = plan.recipe, planner.latest, planner.latest.revision
        if recipe.pixel_size is None and not self._knows_pixel_size:
            raise OksaError(
                "neither the recipe nor the station states mm per pixel; train it with --mm-per-px, "
                "or set mm_per_pixel for each camera in the station file"
            )
        check_faces(recipe, self._sides, f"revision {recipe.revision}")
        summary = describe_change(plan.running, recipe)
        selected = self._store.active()
        self._needs_pruning = True
        if recipe.revision != previous or "restores" in fields:  # an undo moves on even if it changes nothing
            change = change_to(recipe, number=planner.number, summary=summary, **{"undo": change.id} | fields)
            self._store.add(recipe)
            if plan.teaching:
                self._feedback_store.add_teaching(plan.teaching)
            self._commit([change, *self._staying_on(selected, change)], copy)
        elif copy:
            self._store.commit([], [copy])
        activation = Activation(revision=recipe.revision, boot=0, first_piece=0, previous=previous, summary=summary)
        if planner.number != selected.number:
            activation.waiting_number = planner.number
            return activation
        try:
            activation.boot, activation.first_piece = self._activate(change)
        except OksaError as error:
            raise OksaError(
                f"revision {recipe.revision} is stored, and takes over once the line is up: {error}"
            ) from error
        return activation

    def _staying_on(self, selected: Change, change: Change) -> list[Change]:
        """The history's last row names the running revision, so a change to another number is followed by this one."""
        if change.number == selected.number:
            return []
        staying = self._store.selection(selected.number, change.who)
        staying.summary, staying.boot, staying.first_piece = (
            f"{staying.summary} runs on",
            selected.boot,
            selected.first_piece,
        )
        return [staying]

    def _commit(self, changes: list[Change], copy: Copy | None = None) -> None:
        change = changes[0]
        self._runner.prepare(change.revision)
        self._in_sync = False
        self._store.commit(changes, [copy] if copy else [])
        log.info("%s by %s: revision %s (%s)", change.action, change.who, change.revision, change.summary)

    def _activate(self, change: Change, order: str | None = None) -> tuple[int, int]:
        boot, piece = self._runner.activate(change.revision, change.number, order)
        self._in_sync = True
        try:
            files = self._history.copies(change.number, is_file=True, count=1)
            self._running = change.number, self._store.load(change.revision), files
            if change.first_piece is None:
                change.boot, change.first_piece = boot, piece
                self._history.set_first_piece(change)
        except sqlite3.Error as error:  # the change itself has been made
            log.warning("cannot note the first piece in the history: %s", error)
        return boot, piece


def _require_consent(plan: ChangePlan, confirmed: bool) -> None:
    if not confirmed and (warnings := plan.warnings):
        raise UnconfirmedError(f"nothing was changed, as {'; '.join(warnings)}. If that is meant, repeat it with --yes")


def _describe(change: Change) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(change.time))
    return f"{change.action} by {change.who} at {when}: {change.summary}"


def _preview(planner: Planner, plan: ChangePlan, wanted: Recipe, seen: int) -> Preview:
    return Preview(
        seen=seen,
        running=planner.latest.revision,
        recipe=RECIPE_FILE.encode(plan.recipe),
        changes=list(differences(plan.running, plan.recipe).values()),
        kept=list(differences(wanted, plan.recipe).values()),
        conflicts=plan.conflicts,
        warnings=plan.warnings,
    )
