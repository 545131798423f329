from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oksa_daemon.api.calls import PushRequest, RollbackRequest
from oksa_daemon.api.protocol import StaleError, UnconfirmedError
from oksa_daemon.store import revisions
from oksa_daemon.store.repaint import REPAINT_FILE, Repaint
from oksa_fastpath import OksaError
from oksa_tools.benchmarks.pushing import variant
from oksa_tools.remote.bases import BaseRevision
from tests.daemon.parts.edits import painted, renamed, retitled, retrained, without_class
from tests.daemon.processes.control.rig import Rig
from tests.fastpath.grading.pieces import grading

COPY = Path("pine.oksa")  # only its name is used, for the note of its base


@pytest.fixture
def rig(tmp_path, recipe):
    return Rig(tmp_path, {1: recipe})


@pytest.fixture(scope="module")
def versions(recipe):
    return [painted(recipe, node) for node in range(4)]


def test_a_push_is_answered_and_written_to_the_history(rig, recipe, versions):
    answer = rig.push(versions[0], note="less strict")
    assert (answer.revision, answer.previous, answer.first_piece) == (versions[0].revision, recipe.revision, 41)
    change = rig.store.active()
    assert (change.who, change.note, change.boot, change.first_piece) == ("Anna", "less strict", 3, 41)
    assert change.summary == "1 detection node"
    assert rig.runner.running == (versions[0].revision, 1)


@pytest.mark.parametrize("base_is_known", [True, False])
def test_a_push_is_refused_if_someone_else_has_changed_the_same_part(rig, recipe, versions, base_is_known):
    rig.ben.push(versions[0])
    with pytest.raises(StaleError, match=f"push by Ben.* in: detection painting.*--based-on {versions[0].revision}"):
        rig.push(versions[1], recipe if base_is_known else None)
    assert rig.active == versions[0].revision
    assert rig.push(versions[1], recipe, force=True).revision == versions[1].revision


def test_a_copy_never_takes_back_a_part_that_it_did_not_change(rig, recipe, versions):
    rig.ben.push(retitled(recipe, "Ben's"))
    for version in versions[:2]:
        answer = rig.anna.push(version, copy=COPY)
        assert (answer.revision, answer.kept) == (retitled(version, "Ben's").revision, ["rules"])
    assert rig.anna.push(versions[1], copy=COPY).previous == rig.active
    rig.anna.rollback()
    assert rig.anna.push(versions[1], copy=COPY).revision == retitled(versions[1], "Ben's").revision


def test_a_copy_with_nothing_new_is_not_said_to_run_after_someone_elses_rollback(rig, recipe, versions):
    rig.anna.push(versions[0], copy=COPY)
    rig.ben.rollback()
    with pytest.raises(StaleError, match="rollback by Ben"):
        rig.anna.push(versions[0], copy=COPY)


@pytest.mark.parametrize("who", ["anna", "ben"])
def test_a_copy_whose_base_holds_later_learning_is_pushed_again_or_refused_after_a_rollback(rig, versions, who):
    rig.teach()
    rig.anna.bases.set(COPY, BaseRevision(rig.push(versions[0]).revision))  # as the first release noted it
    if who == "anna":
        rig.anna.push(versions[0], copy=COPY)
    getattr(rig, who).rollback()
    with nullcontext() if who == "anna" else pytest.raises(StaleError):
        assert rig.anna.push(versions[0], copy=COPY).summary == "1 detection node"


def test_repeating_a_push_whose_answer_was_lost_changes_nothing(rig, recipe, versions):
    rig.push(versions[0], recipe)
    again = rig.push(versions[0], recipe)
    assert again.previous == again.revision
    assert len(rig.store.history.latest(10)) == 2


def test_boundaries_for_another_map_are_refused(rig, recipe):
    other = retrained(recipe)
    with pytest.raises(OksaError, match="made for another map"):
        rig.push(other.boundaries)
    assert rig.manager.push(PushRequest(repaint=REPAINT_FILE.encode(Repaint.of(other))), "Anna") is None
    assert rig.active == recipe.revision


def test_boundaries_alone_leave_the_stations_rules_which_follow_a_rename(rig, recipe):
    limit = {"classes": [recipe.boundaries.class_names[1]], "measure": "count", "max": 2}
    mills = recipe.replace(grading=grading(limit))
    rig.ben.push(mills.grading.rules, confirmed=True)
    mine = renamed(painted(recipe, 0), "pin_knot")
    assert rig.anna.push(mine.boundaries, copy=COPY).revision == renamed(painted(mills, 0), "pin_knot").revision
    assert rig.anna.push(painted(mine, 1), copy=COPY).summary == "1 detection node"


def test_rules_go_stale_by_other_rules_but_not_by_painting(rig, recipe, versions):
    rig.push(versions[0], recipe)
    assert rig.push(retitled(recipe, "first").grading.rules).summary == "rules"
    assert rig.running.boundaries == versions[0].boundaries
    with pytest.raises(StaleError):
        rig.push(retitled(recipe, "second").grading.rules, recipe)


def test_a_change_of_the_plcs_numbers_needs_consent(rig, recipe):
    names = recipe.boundaries.class_names
    for content, warning in (
        (grading().rules, "grade 1 would be good, not A"),
        (without_class(recipe), f"class 1 would be {names[2]}, not {names[1]}"),
    ):
        before = rig.active
        assert warning in rig.anna.preview_push(content, None).warnings
        with pytest.raises(UnconfirmedError, match=warning):
            rig.push(content)
        assert rig.active == before != rig.push(content, confirmed=True).revision
    with pytest.raises(UnconfirmedError, match="grade 1 would be A"):
        rig.anna.rollback(recipe.revision)
    assert rig.anna.rollback().revision == before


def test_a_change_is_refused_if_someone_made_another_after_its_preview(rig, recipe, versions):
    rig.push(versions[0])
    seen = rig.manager.preview_rollback(RollbackRequest()).seen
    rig.ben.push(retitled(recipe, "Ben's"))
    for change in lambda: rig.anna.rollback(seen=seen), lambda: rig.push(versions[1], versions[0], seen=seen):
        with pytest.raises(StaleError, match=r"in the meantime \(push by Ben"):
            change()


def test_a_revision_that_cannot_run_never_enters_the_history(rig, recipe):
    rig.runner.refusal = "the camera is grey"
    with pytest.raises(OksaError, match="grey"):
        rig.push(retrained(recipe))
    rig.manager.reconcile()
    assert rig.active == recipe.revision
    assert sorted(path.suffix for path in rig.store.folder.iterdir()) == [".latest", ".oksa", ".revision"]


def test_a_change_cut_short_after_the_history_is_finished_later(rig, versions):
    rig.manager.reconcile()
    rig.runner.outage = "output is restarting"
    with pytest.raises(OksaError, match="is stored, and takes over"):
        rig.push(versions[0])
    rig.runner.outage = None
    rig.manager.reconcile()
    assert rig.runner.running == (versions[0].revision, 1)


def test_rollback_to_a_named_revision_can_be_undone(rig, recipe, versions):
    for version in versions:
        rig.push(version, force=True)
    assert rig.anna.rollback(versions[0].revision[:7].upper()).revision == versions[0].revision
    assert rig.anna.rollback().revision == versions[-1].revision
    for prefix, problem in ("", "several"), ("../x", "no revision"):
        with pytest.raises(OksaError, match=problem):
            rig.anna.rollback(prefix)


@given(st.lists(st.sampled_from([0, 1, 2, "back", "boot"]), max_size=7))
def test_rollbacks_undo_pushes_like_a_stack_across_restarts(tmp_path_factory, recipe, versions, steps):
    rig, stack = Rig(tmp_path_factory.mktemp("state"), {1: recipe}), [recipe.revision]
    for step in steps:
        if step == "boot":
            rig.start({1: recipe})
        elif step != "back":
            pushed = rig.push(versions[step], force=True).revision
            stack += [pushed] * (pushed != stack[-1])
        elif len(stack) > 1:
            assert rig.anna.rollback().undone.revision == stack.pop()
        else:
            with pytest.raises(OksaError, match="nothing to roll back"):
                rig.anna.rollback()
        assert rig.active == stack[-1]


def test_each_recipe_number_keeps_its_own_pushes(tmp_path, recipe, versions):
    recipes = {1: recipe, 7: variant(recipe, 9, new_maps=True)}
    rig = Rig(tmp_path, recipes)
    rig.push(versions[0])
    rig.manager.select(7, "PLC")
    for base in None, versions[0]:
        with pytest.raises(StaleError, match="recipe number 7"):
            rig.push(versions[1], base)
    assert rig.start(recipes).active == recipes[7].revision
    rig.manager.select(1, "PLC")
    assert rig.runner.running == (versions[0].revision, 1)
    assert rig.push(versions[1], versions[0]).previous == versions[0].revision
    with pytest.raises(OksaError, match="no recipe number 2"):
        rig.manager.select(2, "PLC")
    rig.manager.select(7, "PLC")
    assert rig.start({1: recipe}).active == versions[1].revision
    assert rig.anna.rollback().revision == versions[0].revision


def test_old_revisions_and_their_maps_are_deleted(rig, recipe, monkeypatch):
    monkeypatch.setattr(revisions, "KEPT_REVISIONS", 2)
    pushed = [rig.push(retrained(recipe, number), force=True).revision for number in range(1, 6)]
    rig.manager.reconcile()
    assert [rig.store.has(revision) for revision in [recipe.revision, *pushed]] == [1, 0, 0, 0, 1, 1]
    assert len(list(rig.store.folder.glob("*.oksa"))) == 3
    assert rig.anna.rollback().revision == pushed[-2]
    with pytest.raises(OksaError, match="does not hold"):
        rig.anna.rollback()


def test_a_copy_can_be_pushed_after_the_learned_revision_that_it_was_pulled_from_is_deleted(rig, monkeypatch):
    monkeypatch.setattr(revisions, "KEPT_REVISIONS", 1)
    rig.teach()
    pulled = rig.running
    rig.teach()
    rig.manager.reconcile()
    assert not rig.store.has(pulled.revision)
    assert rig.push(renamed(pulled, "pin_knot"), pulled).summary == "classes"
    assert rig.heard == 2


def test_a_number_that_is_not_running_is_changed_and_rolled_back_without_touching_the_line(tmp_path, recipe, versions):
    rig = Rig(tmp_path, {1: recipe, 2: recipe})
    rig.push(versions[0], recipe)
    seen = rig.anna.preview_push(versions[1], recipe.revision, 2).seen
    assert rig.anna.push(versions[1], copy=COPY, number=2, seen=seen).waiting_number == 2
    rig.ben.push(retitled(recipe, "Ben's"), number=2)
    assert rig.anna.push(versions[2], copy=COPY).revision == retitled(versions[2], "Ben's").revision
    assert rig.anna.rollback(number=2).revision == retitled(versions[1], "Ben's").revision
    assert rig.runner.running == (versions[0].revision, 1)
    rig.start(rig.recipes)
    assert (rig.store.active().number, rig.active) == (1, versions[0].revision)
    with pytest.raises(StaleError, match="push it with --product 2"):
        rig.push(versions[3], versions[1])
    assert rig.anna.rollback().revision == recipe.revision
    rig.manager.select(2, "PLC")
    assert rig.active == retitled(versions[1], "Ben's").revision
