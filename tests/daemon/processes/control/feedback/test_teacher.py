"""The real revisions, feedback store and history, with processes that only say yes or no."""

from types import SimpleNamespace

import pytest

from oksa_daemon.api.calls import RollbackRequest
from oksa_daemon.api.feedback_calls import Feedback
from oksa_daemon.processes.control.feedback.receiver import VerdictReceiver
from oksa_daemon.processes.control.feedback.teacher import Teacher
from oksa_daemon.processes.control.revision_manager import RevisionManager
from oksa_daemon.records.record import Record
from oksa_daemon.store.feedback import FeedbackStore
from oksa_daemon.store.revisions import RevisionStore
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import grade
from tests.fastpath.grading.pieces import defect, face, grading


class FakeRunner:
    fails_at = None

    def prepare(self, revision):
        if self.fails_at == "prepare":
            raise OksaError("the line is down")

    def activate(self, revision, number):
        if self.fails_at == "activate":
            raise OksaError("the line is down")
        return 1, 1


class Rig:
    def __init__(self, folder, recipe):
        self.recipes = {1: recipe, 2: recipe.replace(grading=grading({"measure": "count", "max": 1}))}
        self.runner, self.records, store = FakeRunner(), [], RevisionStore(folder)
        store.boot(self.recipes)
        records = SimpleNamespace(pieces=lambda query: [each for each in self.records if query.id in (None, each.id)])
        self.context = SimpleNamespace(
            revisions=store, revision_manager=RevisionManager(store, self.runner, [1, 2]), records=records
        )
        self.feedback_store = FeedbackStore(folder)
        self.teacher = Teacher(self.context, self.feedback_store)

    def give_verdict(self, piece, accept, number=1):
        recipe, count = self.recipes[number], len(self.records) + 1
        known = {"time": 0, "boot": 1, "outcome": "graded", "latency_ms": 1, "pixel_sizes": [None]}
        result = grade(recipe.grading, [piece], recipe.revision)
        self.records.append(Record(id=count, piece=count, plc_id=count, result=result, faces=[piece], **known))
        return self.say(Feedback(record=count, accept=accept))

    def say(self, feedback):
        return VerdictReceiver(self.context, self.feedback_store).receive(feedback, "anna")

    def learned_and_waiting(self):
        status = Teacher(self.context, self.feedback_store).status()
        return status.agreement.pieces, status.waiting


@pytest.fixture
def rig(tmp_path, recipe):
    return Rig(tmp_path, recipe)


@pytest.mark.parametrize(("stage", "meanwhile"), [("prepare", (0, 1)), ("activate", (1, 0))])
def test_a_change_cut_short_loses_no_verdict_and_learns_none_twice(rig, stage, meanwhile):
    rig.give_verdict(face(defect()), False)
    rig.runner.fails_at = stage
    with pytest.raises(OksaError, match="down"):
        rig.teacher.learn("test")
    assert rig.learned_and_waiting() == meanwhile
    rig.runner.fails_at = None
    rig.teacher.learn("test")
    assert rig.learned_and_waiting() == (1, 0)


def test_what_was_rolled_back_is_not_learned_again(rig):
    rig.give_verdict(face(defect()), False)
    rig.teacher.learn_when_due()
    assert rig.context.revision_manager.roll_back(RollbackRequest(), "test").revision == rig.recipes[1].revision
    rig.give_verdict(face(), True)
    rig.teacher.learn("test")
    assert rig.teacher.status().agreement.rejected.pieces == 0
    assert len(rig.feedback_store.latest(9)) == 2


def test_revisions_do_not_come_with_every_verdict(rig):
    for _ in range(3):
        rig.give_verdict(face(), True)
        rig.teacher.learn_when_due()
    assert rig.learned_and_waiting() == (1, 2)


def test_a_corrected_verdict_replaces_the_slip(rig):
    rig.give_verdict(face(), False)
    rig.say(Feedback(record=1, accept=True))
    rig.teacher.learn("test")
    agreement = rig.teacher.status().agreement
    assert (agreement.accepted.pieces, agreement.rejected.pieces) == (1, 0)
    assert [verdict.accept for verdict in rig.feedback_store.latest(9)] == [True]


def test_a_verdict_waits_for_the_recipe_that_judged_its_piece(rig):
    rig.give_verdict(face(), True, number=2)
    rig.teacher.learn("test")
    assert rig.learned_and_waiting() == (0, 0)
    rig.context.revision_manager.select(2, "PLC")
    rig.teacher.learn("test")
    assert rig.learned_and_waiting() == (1, 0)


def test_the_operator_is_told_when_the_line_cannot_follow(rig):
    assert "not inspected" in rig.give_verdict(face(fault="dark"), True).warning
    assert rig.learned_and_waiting() == (0, 0)
    assert "hard rule 'count of unknown'" in rig.give_verdict(face(defect("unknown")), True).warning
    assert rig.give_verdict(face(defect(length=99)), True).warning is None
