"""Starts after a recipe file was changed, and after the state folder has lost something."""

import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest

from oksa_daemon.processes.supervisor.state import prepare_state
from oksa_daemon.records.alarms import Alarm
from oksa_daemon.records.notices import Notices
from oksa_daemon.store.boots import BootCounter
from oksa_daemon.store.feedback import FeedbackStore
from oksa_daemon.store.startup import foresee_start
from oksa_fastpath import OksaError
from tests.daemon.parts.edits import painted, retitled, retrained, trained_anew, without_class
from tests.daemon.processes.control.rig import Rig
from tests.fastpath.grading.pieces import grading

LOSSES = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "damaged": lambda path: path.write_bytes(path.read_bytes()[:100] + b"damaged" * 5000),
}


@pytest.fixture
def rig(tmp_path, recipe):
    return Rig(tmp_path / "state", {1: recipe})


def restart(rig, file):
    """Also checks that `oksa check` foresees it."""
    foreseen, _ = foresee_start(rig.folder, 1, file)
    assert rig.start({1: file}).active == foreseen.revision
    return rig.running


def test_a_recipe_file_that_was_also_pushed_changes_nothing(rig, recipe):
    rig.teach()
    rig.push(painted(recipe, 0))
    before = rig.store.history.latest(9)
    restart(rig, painted(recipe, 0))
    assert rig.store.history.latest(9) == before and rig.heard == 1


def test_a_changed_file_replaces_only_what_was_changed_in_it(rig, recipe):
    rig.ben.push(painted(recipe, 0))
    rig.teach()
    file = retitled(recipe, "the mill's")
    assert restart(rig, file).boundaries == painted(recipe, 0).boundaries
    assert (rig.store.active().summary, rig.heard, rig.report.surprises) == ("recipe file: rules", 1, [])
    assert restart(rig, painted(file, 1)).boundaries == painted(recipe, 0, 1).boundaries


def test_a_restart_does_not_undo_the_rollback_of_the_files_own_push(rig, recipe):
    rig.push(painted(recipe, 0))
    rig.anna.rollback()
    assert restart(rig, retitled(painted(recipe, 0), "new")).revision == retitled(recipe, "new").revision


def test_a_file_that_was_trained_anew_keeps_the_pushed_rules_and_the_learning(rig, recipe):
    rig.push(retitled(painted(recipe, 0), "the mill's"))
    rig.teach()
    running = restart(rig, trained_anew(recipe))
    assert (running.core_hash, running.grading.rules.title, rig.heard) == (
        trained_anew(recipe).core_hash,
        "the mill's",
        1,
    )
    assert "detection painting" in rig.report.surprises[0]


def test_a_files_painting_of_old_maps_does_not_replace_pushed_ones(rig, recipe):
    rig.push(retrained(recipe))
    assert restart(rig, painted(recipe, 0)).revision == retrained(recipe).revision
    assert "that map was retrained" in rig.report.surprises[0]


def test_a_file_that_does_not_fit_a_push_is_left_out_and_one_that_renumbers_is_reported(rig, recipe):
    pushed = rig.push(without_class(recipe), confirmed=True).revision
    limit = {"classes": [recipe.boundaries.class_names[1]], "measure": "count", "max": 2}
    for _ in range(2):
        assert restart(rig, recipe.replace(grading=grading(limit))).revision == pushed
        assert "is not taken in" in rig.report.surprises[0]
    assert restart(rig, recipe.replace(grading=grading())).grading.grade_names == ["good", "bad"]
    assert "grade 1 would be good, not A" in rig.report.surprises[0]


@pytest.mark.parametrize("while_running", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
def test_a_lost_history_costs_no_revision(tmp_path, recipe, loss, while_running):
    rig = Rig(tmp_path, {1: recipe, 2: retrained(recipe)})
    earlier, first = rig.push(painted(recipe, 0)).revision, rig.push(painted(recipe, 1), force=True).revision
    rig.manager.select(2, "PLC")
    running = rig.teach().revision
    LOSSES[loss](rig.store.history.path)
    [said] = rig.manager.mend() if while_running else rig.start(rig.recipes).report.losses
    assert f"history.sqlite was {loss}" in said
    rig.manager.reconcile()
    assert (rig.start(rig.recipes).active, rig.report.losses) == (running, [])
    rig.manager.select(1, "PLC")
    assert (rig.active, rig.anna.rollback(earlier).revision) == (first, earlier)


def test_without_any_record_of_what_ran_the_station_does_not_guess(rig, recipe):
    pushed = rig.push(painted(recipe, 0)).revision
    (rig.store.folder / "1.latest").unlink()
    rig.store.history.path.write_bytes(b"")
    with pytest.raises(OksaError, match="not known which revision was running"):
        rig.start(rig.recipes)
    assert rig.store.has(pushed)


@pytest.mark.parametrize("loss", LOSSES)
def test_lost_verdicts_are_reported_and_new_ones_are_taken(rig, loss):
    rig.teach()
    LOSSES[loss](rig.folder / "feedback.sqlite")
    assert f"feedback.sqlite was {loss}" in rig.start(rig.recipes).report.losses[0]
    rig.teach()
    assert rig.heard == 2
    said = []
    LOSSES[loss](rig.folder / "feedback.sqlite")
    watched = FeedbackStore(rig.folder, on_loss=said.append)
    try:
        watched.latest(1)
    except OksaError as error:
        assert "try again" in str(error)
    assert watched.latest(1) == [] and len(said) == 1


def test_damaged_recipes_are_mended_from_the_copies_at_hand(rig, recipe):
    pushed = rig.push(painted(recipe, 0)).revision
    for path in [*rig.store.folder.glob("*.oksa"), *rig.store.folder.glob("*.revision")]:
        LOSSES["damaged"](path)
    assert rig.start(rig.recipes).running.revision == pushed


def test_damaged_maps_with_no_copy_at_hand_stop_the_start_until_one_is_given(rig, recipe):
    pushed = retrained(recipe)
    rig.push(pushed)
    running = rig.teach().revision
    LOSSES["damaged"](rig.store.folder / f"{pushed.core_hash}.oksa")
    with pytest.raises(OksaError, match="damaged; restore a backup, or put a pulled copy"):
        rig.start(rig.recipes)
    assert rig.start({1: pushed}).active == running


def start_counting(rig, witness):
    station = SimpleNamespace(state=rig.folder, sides=[None], recipes={1: "pine.oksa"})
    with closing(BootCounter(rig.folder, witness)) as boots:
        prepare_state(station, boots, rig.recipes)
        return boots.advance()


@pytest.mark.parametrize("has_witness", [False, True])
def test_no_boot_count_comes_twice(rig, tmp_path, has_witness):
    witness = tmp_path / "witness" if has_witness else None
    counts = [start_counting(rig, witness) for _ in range(4)]
    rig.manager.reconcile()  # which notes boot 3 in the history
    (rig.folder / "boots").write_bytes(b"")
    assert start_counting(rig, witness) > counts[-1] == 4


def test_a_deleted_state_folder_is_told_from_a_first_start(rig, tmp_path):
    shutil.rmtree(rig.folder)
    for count in 1, 2:
        assert start_counting(rig, tmp_path / "witness") == count
        assert len(Notices(rig.folder).of(Alarm.STATE_LOST)) == count - 1
        shutil.rmtree(rig.folder)
