"""What would run after a push, a rollback or a changed recipe file. Planning reads the store, and changes nothing."""

from dataclasses import dataclass, field

from oksa_daemon.parts import Merge, MisfitError, differences, merge, renumbering
from oksa_daemon.parts.table import LEARNING, Learning, distance
from oksa_daemon.store.feedback import FeedbackStore, Teaching
from oksa_daemon.store.history import FEEDBACK, Change
from oksa_daemon.store.learning import carry_learning, describe_losses, verdicts_heard
from oksa_daemon.store.repaint import learned_hash
from oksa_daemon.store.revisions import RevisionStore
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError

_EARLIER_COPIES = 50  # how many of the latest pushes, and of the latest changes, a recipe file may have grown from


@dataclass
class ChangePlan:
    """The recipe that would take the place of `running`, and what a person should know first."""

    running: Recipe
    recipe: Recipe
    teaching: Teaching | None = None  # to be stored, if the plan is carried out
    conflicts: list[str] = field(default_factory=list)  # the parts that someone else has changed too
    clashes: list[str] = field(default_factory=list)  # where, within those, only one of the two changes can stay
    losses: list[str] = field(default_factory=list)  # of what was learned
    misfits: bool = False  # the two changes make no recipe together, so `recipe` is the running one

    @property
    def warnings(self) -> list[str]:
        """What needs a person's consent: lost learning, and numbers that change their meaning for the PLC."""
        return self.losses + renumbering(self.running, self.recipe)


class Planner:
    """Plans the changes to one recipe number, whether or not it is the selected one."""

    def __init__(self, store: RevisionStore, feedback_store: FeedbackStore, number: int) -> None:
        self._store, self._history, self._feedback_store = store, store.history, feedback_store
        latest = self._history.last(number=number)
        if latest is None:
            raise OksaError(f"recipe number {number} has never run here; start the station with `oksa run`")
        self.number, self.latest = number, latest
        self.running = store.load(latest.revision)

    def base(self, revision: str | None) -> Recipe | None:
        """Return the recipe that a copy grew from, by the start of its hash, or the recipe file's for None.

        Returns None if it is not of this recipe number, or no longer stored.
        """
        if revision is None:
            files = self._history.copies(self.number, is_file=True, count=1)
            return self._store.get(files[0].revision) if files else None
        try:
            revision = self._store.find(revision, self.number)
        except OksaError:
            return None
        return self._store.get(self._store.stand_in(revision, number=self.number))  # the learning is kept anyway

    def taking_in(self, copy: Recipe, base: Recipe) -> ChangePlan:
        """Plan to take over what `copy` has changed since `base`. It wins where the running recipe has changed too."""
        try:
            merged = merge(base, copy, self.running)
        except MisfitError as error:
            return ChangePlan(self.running, self.running, conflicts=[str(error)], clashes=[str(error)], misfits=True)
        return self._keeping_learning(merged, copy)

    def taking_file(self, file: Recipe) -> ChangePlan:
        """Plan to take over what has been changed in the recipe file.

        On an engineer's own machine that file is also pulled and pushed. So it is compared with the most similar of
        its own last known state and of all that has been pushed or has run since.
        """
        files = self._history.copies(self.number, is_file=True, count=1)
        since = files[0].change if files else 0
        pushed = [copy for copy in self._history.copies(self.number, False, _EARLIER_COPIES) if copy.change >= since]
        ran = self._history.latest(_EARLIER_COPIES, after=since, automatic=False, number=self.number)
        earlier = dict.fromkeys([copy.revision for copy in files + pushed] + [change.revision for change in ran])
        if file.revision in earlier or self._history.last(number=self.number, revision=file.revision, after=since):
            return ChangePlan(self.running, self.running)
        bases = filter(None, map(self._store.get, earlier))  # one at a time, as each may take tens of MB
        return self.taking_in(file, min(bases, key=lambda base: distance(base, file), default=self.running))

    def was_pushed_last(self, copy: Recipe) -> bool:
        """Whether this copy was the last to be pushed, and nobody has made an edit since."""
        pushed, edit = self._history.copies(self.number, is_file=False, count=1), self._history.last_edit(self.number)
        return bool(pushed and edit and pushed[0].revision == copy.revision and pushed[0].change >= edit.id)

    def returning_to(self, revision: str) -> ChangePlan:
        """Plan to run an earlier revision with today's learning, or with its own if nothing else differs."""
        earlier = self._store.load(self._store.find(revision, self.number))
        if differences(self.running, earlier).keys() <= {LEARNING}:
            return self._replacing_learning(earlier)
        return self._keeping_learning(Merge(earlier), earlier)

    def last_change(self, automatic: bool) -> Change:
        """Return the change that an undo takes back. Without `automatic`, those that FEEDBACK made are passed over."""
        change: Change | None = self.latest
        while change and (change.restores or (change.who == FEEDBACK and not automatic)):
            if change.restores:
                change = self._history.last(id=change.restores)
            else:
                change = self._history.last(number=self.number, before=change.id, automatic=False)
        if change is None or change.undo is None:
            raise OksaError(f"there is nothing to roll back: no change came before {(change or self.latest).revision}")
        return change

    def undoing(self, change: Change, earlier: Change) -> ChangePlan:
        """Plan to take back one change, which followed `earlier`, and to keep what has been learned since."""
        before = self._store.load(earlier.revision)
        after = self._store.get(change.revision) or self.running
        if after.revision == self.running.revision:
            return ChangePlan(self.running, before)
        merged = merge(after, before, self.running)
        if change.action == "learn":
            is_of_mode = Learning(before.grading.decision).in_shadow() == Learning(after.grading.decision).in_shadow()
            return ChangePlan(self.running, merged.recipe) if is_of_mode else self._replacing_learning(merged.recipe)
        return self._keeping_learning(merged, before)

    def _keeping_learning(self, merged: Merge, copy: Recipe) -> ChangePlan:
        taught = carry_learning(merged.recipe, self.running, self._feedback_store, self._is_outdated(copy))
        recipe = merged.recipe
        if Learning(taught.decision) != Learning(recipe.grading.decision):
            recipe = recipe.replace(grading=recipe.grading.with_decision(taught.decision))
        return ChangePlan(self.running, recipe, taught.teaching, merged.conflicts, merged.clashes, taught.losses)

    def _replacing_learning(self, recipe: Recipe) -> ChangePlan:
        old, new = self.running.grading.decision, recipe.grading.decision
        return ChangePlan(
            self.running, recipe, losses=describe_losses(old, new, verdicts_heard(old) - verdicts_heard(new))
        )

    def _is_outdated(self, copy: Recipe) -> bool:
        """Whether the copy's learned decision has run here, and the station has learned or been switched since."""
        switched = self._history.last(number=self.number, learned=self.latest.learned, action="learn")
        has_moved_on = verdicts_heard(self.running.grading.decision) or switched
        return bool(has_moved_on and self._history.last(number=self.number, learned=learned_hash(copy)))
