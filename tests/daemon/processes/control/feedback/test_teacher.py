import pytest

from oksa_daemon.api.feedback_calls import Feedback
from oksa_fastpath.errors import OksaError
from tests.daemon.processes.control.rig import Rig
from tests.fastpath.grading.pieces import defect, face, grading


def learned_and_waiting(rig):
    status = rig.teacher.status()
    return status.agreement.pieces, status.waiting


@pytest.fixture
def rig(tmp_path, recipe):
    return Rig(tmp_path, {1: recipe, 2: recipe.replace(grading=grading({"measure": "count", "max": 1}))})


@pytest.mark.parametrize(("stage", "meanwhile"), [("refusal", (0, 1)), ("outage", (1, 0))])
def test_a_change_cut_short_loses_no_verdict_and_learns_none_twice(rig, stage, meanwhile):
    rig.give_verdict(face(defect()), False)
    setattr(rig.runner, stage, "the line is down")
    with pytest.raises(OksaError, match="down"):
        rig.teacher.learn("test")
    assert learned_and_waiting(rig) == meanwhile
    setattr(rig.runner, stage, None)
    rig.teacher.learn("test")
    assert learned_and_waiting(rig) == (1, 0)


def test_what_was_rolled_back_is_not_learned_again(rig):
    rig.give_verdict(face(defect()), False)
    rig.teacher.learn_when_due()
    assert rig.anna.rollback().revision == rig.recipes[1].revision
    rig.give_verdict(face(), True)
    rig.teacher.learn("test")
    assert rig.teacher.status().agreement.rejected.pieces == 0
    assert len(rig.feedback_store.latest(9)) == 2


def test_revisions_do_not_come_with_every_verdict(rig):
    for _ in range(3):
        rig.give_verdict(face(), True)
        rig.teacher.learn_when_due()
    assert learned_and_waiting(rig) == (1, 2)


@pytest.mark.parametrize("already_learned", [False, True])
def test_a_corrected_verdict_replaces_the_slip(rig, already_learned):
    rig.give_verdict(face(), False)
    if already_learned:
        rig.teacher.learn("test")
    rig.receiver.receive(Feedback(record=1, accept=True), "anna")
    rig.teacher.learn("test")
    agreement = rig.teacher.status().agreement
    assert (agreement.accepted.pieces, agreement.rejected.pieces) == (1, 0)
    assert [verdict.accept for verdict in rig.feedback_store.latest(9)] == [True]


def test_a_verdict_waits_for_the_recipe_that_judged_its_piece(rig):
    rig.give_verdict(face(), True, judge=rig.recipes[2])
    rig.teacher.learn("test")
    assert learned_and_waiting(rig) == (0, 0)
    rig.manager.select(2, "PLC")
    rig.teacher.learn("test")
    assert learned_and_waiting(rig) == (1, 0)


def test_the_operator_is_told_when_the_line_cannot_follow(rig):
    assert "not inspected" in rig.give_verdict(face(fault="dark"), True).warning
    assert learned_and_waiting(rig) == (0, 0)
    assert "hard rule 'count of unknown'" in rig.give_verdict(face(defect("unknown")), True).warning
    assert rig.give_verdict(face(defect(length=99)), True).warning is None
