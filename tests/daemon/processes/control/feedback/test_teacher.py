"""The real store, journal and history, with a line that only says yes or no."""

from types import SimpleNamespace

import pytest

from oksa_daemon.api.calls import Rollback
from oksa_daemon.api.feedback_calls import Feedback
from oksa_daemon.processes.control.feedback.intake import Intake
from oksa_daemon.processes.control.feedback.teacher import Teacher
from oksa_daemon.processes.control.revision_manager import Changer
from oksa_daemon.records.record import Record
from oksa_daemon.store.feedback import FeedbackStore
from oksa_daemon.store.revisions import RevisionStore
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import grade
from tests.fastpath.grading.pieces import defect, face, grading


class Line:
    fails_at = None

    def prepare(self, revision):
        if self.fails_at == "prepare":
            raise OksaError("the line is down")

    def activate(self, revision, number):
        if self.fails_at == "activate":
            raise OksaError("the line is down")
        return 1, 1


class Office:
    def __init__(self, folder, recipe):
        self.recipes = {1: recipe, 2: recipe.replace(grading=grading({"measure": "count", "max": 1}))}
        self.line, self.records, store = Line(), [], RevisionStore(folder)
        store.boot(self.recipes)
        records = SimpleNamespace(pieces=lambda query: [each for each in self.records if query.id in (None, each.id)])
        self.desk = SimpleNamespace(revisions=store, changer=Changer(store, self.line, [1, 2]), records=records)
        self.journal = FeedbackStore(folder)
        self.teacher = Teacher(self.desk, self.journal)

    def judge(self, piece, accept, number=1):
        recipe, count = self.recipes[number], len(self.records) + 1
        known = {"time": 0, "boot": 1, "outcome": "graded", "latency_ms": 1, "pixel_sizes": [None]}
        result = grade(recipe.grading, [piece], recipe.revision)
        self.records.append(Record(id=count, piece=count, plc_id=count, result=result, faces=[piece], **known))
        return self.say(Feedback(record=count, accept=accept))

    def say(self, feedback):
        return Intake(self.desk, self.journal).take(feedback, "anna")

    def learned_and_waiting(self):
        standing = Teacher(self.desk, self.journal).standing()
        return standing.agreement.pieces, standing.waiting


@pytest.fixture
def office(tmp_path, recipe):
    return Office(tmp_path, recipe)


@pytest.mark.parametrize(("stage", "meanwhile"), [("prepare", (0, 1)), ("activate", (1, 0))])
def test_a_change_cut_short_loses_no_verdict_and_learns_none_twice(office, stage, meanwhile):
    office.judge(face(defect()), False)
    office.line.fails_at = stage
    with pytest.raises(OksaError, match="down"):
        office.teacher.learn("test")
    assert office.learned_and_waiting() == meanwhile
    office.line.fails_at = None
    office.teacher.learn("test")
    assert office.learned_and_waiting() == (1, 0)


def test_what_was_rolled_back_is_not_learned_again(office):
    office.judge(face(defect()), False)
    office.teacher.learn_when_due()
    assert office.desk.changer.roll_back(Rollback(), "test").revision == office.recipes[1].revision
    office.judge(face(), True)
    office.teacher.learn("test")
    assert office.teacher.standing().agreement.rejected.pieces == 0
    assert len(office.journal.latest(9)) == 2


def test_revisions_do_not_come_with_every_verdict(office):
    for _ in range(3):
        office.judge(face(), True)
        office.teacher.learn_when_due()
    assert office.learned_and_waiting() == (1, 2)


def test_a_corrected_verdict_replaces_the_slip(office):
    office.judge(face(), False)
    office.say(Feedback(record=1, accept=True))
    office.teacher.learn("test")
    agreement = office.teacher.standing().agreement
    assert (agreement.accepted.pieces, agreement.rejected.pieces) == (1, 0)
    assert [verdict.accept for verdict in office.journal.latest(9)] == [True]


def test_a_verdict_waits_for_the_recipe_that_judged_its_piece(office):
    office.judge(face(), True, number=2)
    office.teacher.learn("test")
    assert office.learned_and_waiting() == (0, 0)
    office.desk.changer.select(2, "PLC")
    office.teacher.learn("test")
    assert office.learned_and_waiting() == (1, 0)


def test_the_operator_is_told_when_the_line_cannot_follow(office):
    assert "not inspected" in office.judge(face(fault="dark"), True).warning
    assert office.learned_and_waiting() == (0, 0)
    assert "hard rule 'count of unknown'" in office.judge(face(defect("unknown")), True).warning
    assert office.judge(face(defect(length=99)), True).warning is None
