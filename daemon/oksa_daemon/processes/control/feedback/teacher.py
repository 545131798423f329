"""Turns stored verdicts into revisions. All that was learned is in the recipe, so undoing one unlearns it."""

import threading
import time
from collections.abc import Callable

from msgspec import structs

from oksa_daemon.api.calls import Activation
from oksa_daemon.api.feedback_calls import DecisionStatus, ResetRequest
from oksa_daemon.processes.control.context import ControlContext
from oksa_daemon.processes.control.feedback.recent import recent_pieces, whole_faces
from oksa_daemon.records.alarms import Alarm
from oksa_daemon.store.feedback import FeedbackStore, Lesson
from oksa_daemon.store.history import FEEDBACK
from oksa_daemon.store.learning import teach, without_lessons
from oksa_fastpath import Recipe
from oksa_fastpath.decision.agreement import Agreement
from oksa_fastpath.decision.decision import Decision
from oksa_fastpath.decision.ensemble import OperatorEnsemble
from oksa_fastpath.errors import OksaError
from oksa_fastpath.result import Face

REVISION_SECONDS = 60  # the least time between learned revisions, so that they do not flood the history
RETRY_SECONDS = 5
MAX_LESSONS = 1000  # the most for one revision, since a push waits while they are learned


class Teacher:
    """Teaches the running recipe's learned decision. Each method's `who` is the name that the history gives."""

    def __init__(self, context: ControlContext, feedback_store: FeedbackStore) -> None:
        self._context, self._feedback_store = context, feedback_store
        self._lock = threading.RLock()
        self._not_before = 0.0

    def learn_when_due(self) -> None:
        """Call `learn` if there is work for it, unless that was done in the last REVISION_SECONDS."""
        if time.monotonic() >= self._not_before and self._has_work():
            self._not_before = time.monotonic() + RETRY_SECONDS
            self.learn(FEEDBACK)

    def learn(self, who: str) -> Activation:
        """Learn up to MAX_LESSONS waiting verdicts now, and unlearn the withdrawn ones, as a new revision."""
        with self._lock:
            note = f"verdicts: {min(self._count_waiting(), MAX_LESSONS)}"
            if withdrawn := self._feedback_store.withdrawn(self._number):
                note += f", withdrawn: {len(withdrawn)}"
            activation = self._context.revision_manager.amend(self._taught, who, note)
            self._not_before = time.monotonic() + REVISION_SECONDS
            self._settle_lessons()
            return activation

    def set_mode(self, sort: bool, who: str) -> Activation:
        """Let the learned decision sort, or put it in shadow mode. Raises OksaError if it may not sort yet."""

        def edit(recipe: Recipe) -> Decision:
            if recipe.grading.decision is None:
                raise OksaError("there is no learned decision yet; give feedback, or use `oksa decision train`")
            return recipe.grading.decision.in_mode(sort)

        with self._lock:
            if sort and self._has_work():
                self.learn(who)
            return self._amend(edit, who, "sorts" if sort else "shadow mode")

    def reset(self, reset: ResetRequest, who: str) -> Activation:
        """Forget what the operators taught, and the verdicts that are waiting."""

        def edit(recipe: Recipe) -> Decision:
            ensemble, old = OperatorEnsemble.new(reset.learner, reset.fusion), recipe.grading.decision
            if old and old.model and reset.keep_model:
                return structs.replace(old, ensemble=ensemble, agreement=Agreement(), sorts=False)
            return self._untaught(recipe, [], ensemble)

        with self._lock:
            activation = self._amend(edit, who, "feedback forgotten")
            self._feedback_store.drop_waiting(self._number)
            return activation

    def status(self) -> DecisionStatus:
        """Return the state of the running revision's learned decision."""
        with self._lock:
            waiting, revision = self._count_waiting(), self._context.revisions.active().revision
        decision = self._context.revisions.load(revision).grading.decision
        return DecisionStatus(
            mode="none" if decision is None else "sort" if decision.sorts else "shadow",
            revision=revision,
            model=decision.model.name if decision and decision.model else None,
            learner=decision.ensemble.learner_name if decision else None,
            fusion=decision.ensemble.fusion_name if decision else None,
            operators=[member.operator for member in decision.ensemble.members] if decision else [],
            agreement=decision.agreement if decision else Agreement(),
            waiting=waiting,
        )

    @property
    def _number(self) -> int:
        return self._context.revisions.active().number

    def _amend(self, edit: Callable[[Recipe], Decision], who: str, note: str) -> Activation:
        """Make a person's change to the decision, which also answers an alarm about its mode."""

        def amended(recipe: Recipe) -> Recipe:
            return recipe.replace(grading=recipe.grading.with_decision(edit(recipe)))

        activation = self._context.revision_manager.amend(amended, who, note)
        self._context.notices.withdraw(Alarm.SHADOW_MODE, str(self._number))
        return activation

    def _has_work(self) -> bool:
        return bool(self._count_waiting() or self._feedback_store.withdrawn(self._number))

    def _count_waiting(self) -> int:
        with self._lock:
            self._settle_lessons()
            return self._feedback_store.waiting(self._number)

    def _settle_lessons(self) -> None:
        """Settle the lessons whose revision is in the history. Those of one that never got there are taken up again."""
        for revision, after_change in self._feedback_store.assignments():
            if self._context.revisions.history.last(revision=revision, after=after_change - 1):
                self._feedback_store.finish(revision)

    def _taught(self, recipe: Recipe) -> Recipe:
        store, active, old = self._feedback_store, self._context.revisions.active(), recipe.grading.decision
        lessons, withdrawn = store.lessons(active.number, MAX_LESSONS), store.withdrawn(active.number)
        start, again = without_lessons(old, set(withdrawn), store) if old and withdrawn else (old, [])
        if lessons or start is not old:
            start = start or self._untaught(recipe, lessons, OperatorEnsemble.new())
            taught = teach(start, recipe.grading.rules, again + lessons, sort=bool(old and old.sorts))
            assert taught.decision
            if taught.teaching:
                store.add_teaching(taught.teaching)
            if old and old.sorts and (objection := taught.decision.agreement.objection):
                text = f"the learned decision of recipe {active.number} has gone back to shadow mode: {objection}"
                self._context.notices.post(Alarm.SHADOW_MODE, text, str(active.number))
            recipe = recipe.replace(grading=recipe.grading.with_decision(taught.decision))
        store.assign([lesson.id for lesson in lessons], withdrawn, recipe.revision, active.id)
        return recipe

    def _untaught(self, recipe: Recipe, lessons: list[Lesson], ensemble: OperatorEnsemble) -> Decision:
        typical = [*map(whole_faces, recent_pieces(self._context)), *(lesson.faces for lesson in lessons)]
        clear = [Face(defects=[], width_mm=100, length_mm=100)]
        return Decision.untaught(recipe.boundaries.defect_classes, typical or [clear], ensemble)
