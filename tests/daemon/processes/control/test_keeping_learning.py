"""What operators taught outlasts pushes and rollbacks, or its loss needs consent."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from msgspec import structs

from oksa_daemon.api.protocol import UnconfirmedError
from oksa_daemon.records.alarms import Alarm
from oksa_daemon.store.history import FEEDBACK
from oksa_fastpath.decision.decision import BatchModel, Decision
from oksa_fastpath.decision.ensemble import OperatorEnsemble
from oksa_fastpath.decision.incremental import EvqClass
from oksa_fastpath.grading import grade
from oksa_fastpath.storage import content_hash
from tests.daemon.parts.edits import painted, renamed, retitled, retrained, trained_anew, without_class
from tests.daemon.processes.control.rig import Rig
from tests.fastpath.grading.pieces import defect, face, grading

VERDICTS = 60


@pytest.fixture(scope="module")
def lenient(recipe):
    return recipe.replace(grading=grading({"measure": "count", "max": 99, "hard": False}))


@pytest.fixture
def rig(tmp_path, lenient):
    """The rules accept everything, and the learned decision sorts."""
    rig = Rig(tmp_path, {1: lenient})
    rig.teach(VERDICTS)
    rig.teacher.set_mode(True, "Anna")
    return rig


def sorts_as_taught(rig):
    running = rig.running
    pieces = (face(defect(running.boundaries.class_names[1], length=length)) for length in (6, 82))
    return [grade(running.grading, [piece], "").accept for piece in pieces] == [True, False]


def with_batch_model(recipe):
    typical = [[face(defect(length=length))] for length in (5, 50)]
    decision = Decision.untaught(recipe.boundaries.defect_classes, typical, OperatorEnsemble.new())
    classifier = EvqClass.new(len(decision.selection.columns))
    for label, piece in enumerate(typical):
        classifier.learn(np.asarray(decision.inputs(piece).vector), label)
    model = BatchModel(name="evq", selection=decision.selection, classifier=classifier)
    return recipe.replace(grading=recipe.grading.with_decision(structs.replace(decision, model=model)))


@pytest.mark.parametrize("pulled_before_the_verdicts", [True, False])
@pytest.mark.parametrize("edit", [retrained, trained_anew, lambda recipe: renamed(painted(recipe, 0), "pin_knot")])
def test_new_maps_and_new_names_keep_it(rig, lenient, edit, pulled_before_the_verdicts):
    base, ensemble = lenient if pulled_before_the_verdicts else rig.running, content_hash(rig.decision.ensemble)
    rig.push(edit(base), base)
    assert rig.running.boundaries == edit(base).boundaries
    assert content_hash(rig.decision.ensemble) == ensemble and sorts_as_taught(rig)


def test_replacing_the_running_revision_with_an_older_copy_keeps_it(rig):
    older = rig.running
    rig.teach(2)
    assert rig.push(painted(older, 0), rig.running).kept_learning
    assert rig.heard == VERDICTS + 2
    rig.push(older, force=True)
    assert rig.heard == VERDICTS


def test_a_new_batch_model_is_taught_the_stored_verdicts_but_not_those_rolled_back(rig, lenient):
    rig.teach(4)
    rig.anna.rollback()
    rig.push(renamed(lenient, "pin_knot"))
    base = rig.running
    rig.push(with_batch_model(base), base)
    assert (rig.decision.model.name, rig.heard) == ("evq", VERDICTS) and sorts_as_taught(rig)


def test_it_is_learned_again_without_a_class_that_is_gone(rig, lenient):
    gone = lenient.boundaries.class_names[1]
    rig.push(trained_anew(without_class(lenient)), confirmed=True)
    assert gone not in rig.decision.preprocessing.class_names
    assert rig.heard == VERDICTS and sorts_as_taught(rig)


def test_losing_verdicts_that_are_not_stored_needs_consent(rig, lenient):
    with closing(sqlite3.connect(rig.folder / "feedback.sqlite")) as database, database:
        database.execute("DELETE FROM teachings")  # as the first release left it
    with pytest.raises(UnconfirmedError, match=f"forget {VERDICTS} verdicts; the learned decision would stop sorting"):
        rig.push(with_batch_model(lenient))
    assert sorts_as_taught(rig)
    rig.push(with_batch_model(lenient), confirmed=True)
    assert rig.heard == 0


def test_returning_to_an_earlier_revision_keeps_it_unless_it_is_all_that_differs(rig, lenient):
    rig.push(retrained(lenient))
    rig.anna.rollback(lenient.revision)
    assert rig.running.core_hash == lenient.core_hash and sorts_as_taught(rig)
    with pytest.raises(UnconfirmedError, match=f"forget {VERDICTS} verdicts"):
        rig.anna.rollback(lenient.revision)
    assert rig.anna.rollback(lenient.revision, confirmed=True).revision == lenient.revision


def test_a_persons_changes_are_undone_from_under_later_learning(rig, lenient):
    rig.push(retitled(lenient, "stricter"))
    rig.teach(2)
    assert rig.anna.rollback(skip_learning=True).undone.action == "push"
    assert (rig.running.grading.rules, rig.heard) == (lenient.grading.rules, VERDICTS + 2) and sorts_as_taught(rig)
    assert rig.anna.rollback().undone.note == "sorts"
    assert (rig.decision.sorts, rig.heard) == (False, VERDICTS + 2)
    with pytest.raises(UnconfirmedError, match=f"forget {VERDICTS + 2} verdicts"):
        rig.anna.rollback()


def test_a_withdrawn_verdict_is_unlearned_as_if_it_had_never_been_given(rig, tmp_path, lenient):
    other = Rig(tmp_path / "other", {1: lenient})
    other.teach(VERDICTS)
    for each, accepts in (rig, [False, True]), (other, [True]):
        for accept in accepts:
            each.give_verdict(face(), accept)
            each.teacher.learn(FEEDBACK)
    rig.withdraw(VERDICTS + 1)
    rig.teacher.learn(FEEDBACK)
    assert content_hash(rig.decision.in_mode(False)) == content_hash(other.decision) and rig.decision.sorts
    assert len(rig.feedback_store.latest(99)) == VERDICTS + 1


def test_the_fall_to_shadow_mode_raises_an_alarm_until_someone_answers_it(rig):
    for number in range(30):
        rig.give_verdict(face(), number % 2 == 0)
    rig.teacher.learn(FEEDBACK)
    [notice] = rig.start(rig.recipes).notices.of(Alarm.SHADOW_MODE)
    assert not rig.decision.sorts and "its agreement" in notice.text
    rig.teacher.set_mode(False, "Anna")
    assert not rig.notices.of(Alarm.SHADOW_MODE)
