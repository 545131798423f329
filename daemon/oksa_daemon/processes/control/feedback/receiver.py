"""Takes a verdict from the control socket or the PLC, checks it and stores it."""

import time

from oksa_daemon.api.feedback_calls import Feedback, Receipt, Withdrawal
from oksa_daemon.ipc.messages import Overrule
from oksa_daemon.parts import find_renames
from oksa_daemon.processes.control.context import ControlContext
from oksa_daemon.processes.control.feedback.recent import recipe_number, whole_faces
from oksa_daemon.records.record import Query, Record
from oksa_daemon.store.feedback import FeedbackStore, Verdict
from oksa_daemon.store.learning import renamed_faces
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading.assessment import Assessment

RECORD_WAIT_SECONDS = 10  # the longest wait for a recorder that is behind, or that has lost the piece


class VerdictReceiver:
    """Matches each verdict with its piece's record, and stores it for the teacher."""

    def __init__(self, context: ControlContext, feedback_store: FeedbackStore) -> None:
        self._context, self._feedback_store = context, feedback_store

    def receive(self, feedback: Feedback, caller: str) -> Receipt:
        """Store a verdict from the control socket. `caller` names the operator if the feedback does not."""
        record = self._named_record(feedback)
        if (feedback.accept is None) == (feedback.grade is None):
            raise OksaError("give a grade, or accept or reject, and one only")
        return self._store(record, self._judge_of(record), feedback, caller)

    def withdraw(self, withdrawal: Withdrawal, caller: str) -> Verdict:
        """Delete a verdict and return it. If it has been learned, the teacher unlearns it."""
        record, operator = self._named_record(withdrawal), operator_name(withdrawal.operator, caller)
        if (verdict := self._feedback_store.withdraw(record.boot, record.piece, operator)) is None:
            raise OksaError(f"{operator} has given no verdict on record {record.id}")
        return verdict

    def verdicts_on(self, record: int) -> list[Verdict]:
        """Return every operator's verdict on the piece with this record number."""
        found = self._find(Query(count=1, id=record))
        return self._feedback_store.on_piece(found.boot, found.piece)

    def receive_from_plc(self, overrule: Overrule) -> None:
        """Store the verdict that an operator gave at the PLC's panel."""
        self._await_record(overrule.boot, overrule.piece)
        boot, piece = (overrule.boot, overrule.piece) if overrule.piece else (None, None)
        record = self._find(Query(count=1, plc_id=overrule.plc_id, boot=boot, piece=piece))
        judge = self._judge_of(record)
        rules = judge.grading.rules
        if not 1 <= overrule.grade_number <= len(rules.grades):
            raise OksaError(f"overrule_grade is {overrule.grade_number}; use 1 to {len(rules.grades)}")
        grade = rules.grades[overrule.grade_number - 1].name
        self._store(record, judge, Feedback(grade=grade), f"operator {overrule.operator}")

    def _named_record(self, named: Feedback | Withdrawal) -> Record:
        if (named.record is None) == (named.plc_id is None):
            raise OksaError("name the piece by its record or by its PLC id, and by one only")
        if named.record is None:
            self._await_record(*self._context.last_sorted())
        return self._find(Query(count=1, id=named.record, plc_id=named.plc_id))

    def _await_record(self, boot: int, piece: int) -> None:
        """Wait until the recorder has stored this piece. PLC ids repeat, so an earlier piece could be taken for it."""
        give_up = time.monotonic() + RECORD_WAIT_SECONDS
        while piece and time.monotonic() < give_up:
            newest = self._context.records.rows(Query(count=1))
            if newest and (newest[0].boot, newest[0].piece) >= (boot, piece):
                return
            time.sleep(0.05)

    def _find(self, query: Query) -> Record:
        if not (found := self._context.records.pieces(query)):
            wanted = f"the PLC id {query.plc_id}" if query.id is None else f"the record number {query.id}"
            raise OksaError(f"no piece with {wanted} is on record; `oksa decision review` lists recent ones")
        return found[0]

    def _judge_of(self, record: Record) -> Recipe:
        """Return the revision that judged the piece, so that grades have the names and numbers they had then."""
        store = self._context.revisions
        return store.get(record.result.revision) or store.load(store.active().revision)

    def _store(self, record: Record, judge: Recipe, feedback: Feedback, caller: str) -> Receipt:
        rules, operator = judge.grading.rules, operator_name(feedback.operator, caller)
        accept, grade = bool(feedback.accept), None
        if feedback.grade is not None:
            named = [each for each in rules.grades if each.name.casefold() == feedback.grade.strip().casefold()]
            if not named:
                names = ", ".join(each.name for each in rules.grades)
                raise OksaError(f"there is no grade {feedback.grade!r}; use accept, reject, or one of {names}")
            chosen = min(named, key=lambda each: each.name != feedback.grade)
            accept, grade = chosen.accept, chosen.name
        faces = whole_faces(record)
        verdict = Verdict(
            time=time.time(),
            operator=operator,
            record=record.id,
            boot=record.boot,
            piece=record.piece,
            plc_id=record.plc_id,
            accept=accept,
            grade=grade,
            confidence=feedback.confidence,
            line_grade=record.result.grade,
            line_accept=record.result.accept,
            teaches=bool(faces),
        )
        store, number = self._context.revisions, recipe_number(self._context, record.result.revision)
        pupil = store.get((store.history.last(number=number) or store.active()).revision) or judge
        self._feedback_store.add(verdict, number, renamed_faces(faces, find_renames(judge, pupil)))
        if verdict.overrules:
            self._context.keep_images(record)
        warning = None
        if not faces:
            warning = "the piece was not inspected, so nothing is learned from it"
        elif (
            accept
            and not (assessment := Assessment(rules, faces)).would_pass(True)
            and (cause := assessment.overturned()[1])
        ):
            warning = (
                f"the hard rule '{cause.rule}' rejects such pieces whatever is learned; only the rules can change it"
            )
        return Receipt(verdict=verdict, warning=warning)


def operator_name(given: str, caller: str) -> str:
    """Return the name under which an operator's verdicts are stored. Anna and anna must not each get a classifier."""
    operator = " ".join(given.split()) or caller
    if not operator.isprintable():
        raise OksaError(f"the operator's name {operator!r} holds control characters")
    return operator.casefold()
