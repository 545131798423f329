"""Turns stored verdicts into revisions. All that was learned is in the recipe, so a rollback unlearns it."""

import logging
import threading
import time
from collections.abc import Callable

from msgspec import structs

from oksa_daemon.api.calls import Activation
from oksa_daemon.api.feedback_calls import DecisionStatus, ResetRequest
from oksa_daemon.processes.control.context import ControlContext
from oksa_daemon.processes.control.feedback.recent import recent_pieces, whole_faces
from oksa_daemon.store.feedback import FeedbackStore, Lesson
from oksa_fastpath import Recipe
from oksa_fastpath.decision.agreement import Agreement
from oksa_fastpath.decision.decision import Decision
from oksa_fastpath.decision.ensemble import OperatorEnsemble
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading.assessment import Assessment
from oksa_fastpath.result import Face

REVISION_SECONDS = 60  # the least time between learned revisions, so that they do not flood the history
RETRY_SECONDS = 5
MAX_LESSONS = 1000  # the most for one revision, since a push waits while they are learned

log = logging.getLogger(__name__)


class Teacher:
    """Teaches the running recipe's learned decision. Each method's `who` is the name that the history gives."""

    def __init__(self, context: ControlContext, feedback_store: FeedbackStore) -> None:
        self._context, self._feedback_store = context, feedback_store
        self._lock = threading.RLock()
        self._not_before = 0.0

    def learn_when_due(self) -> None:
        """Learn the waiting verdicts, unless that was done in the last REVISION_SECONDS."""
        if time.monotonic() >= self._not_before and self._count_waiting():
            self._not_before = time.monotonic() + RETRY_SECONDS
            self.learn("feedback")

    def learn(self, who: str) -> Activation:
        """Learn up to MAX_LESSONS waiting verdicts now, as a new revision."""
        with self._lock:
            note = f"verdicts: {min(self._count_waiting(), MAX_LESSONS)}"
            activation = self._context.revision_manager.amend(self._taught, who, "learn", note)
            self._not_before = time.monotonic() + REVISION_SECONDS
            self._drop_learned_lessons()
            return activation

    def set_mode(self, sort: bool, who: str) -> Activation:
        """Let the learned decision sort, or put it in shadow mode. Raises OksaError if it may not sort yet."""

        def edit(recipe: Recipe) -> Decision:
            if recipe.grading.decision is None:
                raise OksaError("there is no learned decision yet; give feedback, or use `oksa decision train`")
            return recipe.grading.decision.in_mode(sort)

        with self._lock:
            if sort and self._count_waiting():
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
            self._feedback_store.drop_lessons(self._context.revisions.active().number)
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

    def _amend(self, edit: Callable[[Recipe], Decision], who: str, note: str) -> Activation:
        def amended(recipe: Recipe) -> Recipe:
            return recipe.replace(grading=recipe.grading.with_decision(edit(recipe)))

        return self._context.revision_manager.amend(amended, who, "learn", note)

    def _count_waiting(self) -> int:
        with self._lock:
            self._drop_learned_lessons()
            return self._feedback_store.waiting(self._context.revisions.active().number)

    def _drop_learned_lessons(self) -> None:
        """Delete the lessons whose revision is in the history. Those of one that never got there are learned again."""
        for revision in self._feedback_store.assigned_revisions():
            if self._context.revisions.history.last(revision=revision):
                self._feedback_store.finish(revision)

    def _taught(self, recipe: Recipe) -> Recipe:
        lessons = self._feedback_store.lessons(self._context.revisions.active().number, MAX_LESSONS)
        if not lessons:
            return recipe
        old = recipe.grading.decision
        decision = old.copy() if old else self._untaught(recipe, lessons, OperatorEnsemble.new())
        for _, verdict, faces in lessons:
            Assessment(recipe.grading.rules, faces).teach(
                decision, verdict.operator, verdict.accept, verdict.confidence
            )
        if decision.sorts and (objection := decision.agreement.objection):
            log.warning("the learned decision goes back to shadow mode: %s", objection)
            decision = decision.in_mode(sort=False)
        taught = recipe.replace(grading=recipe.grading.with_decision(decision))
        self._feedback_store.assign(lessons, taught.revision)
        return taught

    def _untaught(self, recipe: Recipe, lessons: list[Lesson], ensemble: OperatorEnsemble) -> Decision:
        typical = [*map(whole_faces, recent_pieces(self._context)), *(lesson.faces for lesson in lessons)]
        clear = [Face(defects=[], width_mm=100, length_mm=100)]
        return Decision.untaught(recipe.boundaries.defect_classes, typical or [clear], ensemble)
