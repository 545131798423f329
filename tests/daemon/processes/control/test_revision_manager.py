import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from oksa_daemon.api.calls import PushRequest, RollbackRequest
from oksa_daemon.api.protocol import StaleError
from oksa_daemon.processes.control.revision_manager import RevisionManager
from oksa_daemon.store import revisions
from oksa_daemon.store.repaint import REPAINT_FILE, RULES_FILE, Repaint
from oksa_daemon.store.revisions import RevisionStore
from oksa_fastpath import OksaError
from oksa_fastpath.decision.agreement import Agreement, ClassAgreement
from oksa_fastpath.decision.decision import Decision
from oksa_fastpath.decision.ensemble import OperatorEnsemble
from oksa_fastpath.recipe.boundaries import BOUNDARIES_FILE
from oksa_fastpath.recipe.recipe import RECIPE_FILE
from oksa_fastpath.result import Face
from oksa_tools.benchmarks.pushing import variant


class FakeRunner:
    running = refusal = outage = None

    def prepare(self, revision):
        if self.refusal:
            raise OksaError(self.refusal)

    def activate(self, revision, number):
        if self.outage:
            raise OksaError(self.outage)
        self.running = revision, number
        return 3, 41


class Rig:
    def __init__(self, folder, recipes):
        self.store, self.runner = RevisionStore(folder), FakeRunner()
        self.store.boot(recipes)
        self.revision_manager = RevisionManager(self.store, self.runner, list(recipes))

    @property
    def active(self):
        return self.store.active().revision

    def push(self, recipe, base=None, who="Anna", **fields):
        based_on = base and base.revision
        return self.revision_manager.push(
            PushRequest(recipe=RECIPE_FILE.encode(recipe), based_on=based_on, **fields), who
        )

    def roll_back(self, to=None):
        return self.revision_manager.roll_back(RollbackRequest(to=to), "Anna").revision


@pytest.fixture
def rig(tmp_path, recipe):
    return Rig(tmp_path, {1: recipe})


@pytest.fixture(scope="module")
def versions(recipe):
    return [variant(recipe, number) for number in range(1, 5)]


def retitled(rules, title):
    return RULES_FILE.encode(structs.replace(rules, title=title))


def test_a_push_is_answered_and_written_to_the_history(rig, recipe, versions):
    answer = rig.push(versions[0], note="less strict")
    assert (answer.revision, answer.previous, answer.first_piece) == (versions[0].revision, recipe.revision, 41)
    change = rig.store.active()
    assert (change.who, change.note, change.boot, change.first_piece) == ("Anna", "less strict", 3, 41)
    assert change.summary == f"{sum(zone > 0 for zone in recipe.boundaries.detection)} detection nodes, classes"
    assert rig.runner.running == (versions[0].revision, 1)


@pytest.mark.parametrize("base_is_known", [True, False])
def test_a_push_based_on_a_replaced_revision_is_refused(rig, recipe, versions, base_is_known):
    rig.push(versions[0], recipe, who="Ben")
    with pytest.raises(StaleError, match=f"push by Ben.*--based-on {versions[0].revision}"):
        rig.push(versions[1], recipe if base_is_known else None)
    assert rig.active == versions[0].revision
    assert rig.push(versions[1], recipe, force=True).revision == versions[1].revision


def test_repeating_a_push_whose_answer_was_lost_changes_nothing(rig, recipe, versions):
    rig.push(versions[0], recipe)
    again = rig.push(versions[0], recipe)
    assert again.previous == again.revision
    assert len(rig.store.history.latest(10)) == 2


def test_boundaries_for_another_map_are_refused(rig, recipe):
    other = variant(recipe, 1, new_maps=True)
    with pytest.raises(OksaError, match="made for another map"):
        rig.revision_manager.push(PushRequest(boundaries=BOUNDARIES_FILE.encode(other.boundaries)), "Anna")
    assert rig.revision_manager.push(PushRequest(repaint=REPAINT_FILE.encode(Repaint.of(other))), "Anna") is None
    assert rig.active == recipe.revision


def test_rules_go_stale_by_other_rules_but_not_by_painting(rig, recipe, versions):
    rig.push(versions[0], recipe)
    rules = recipe.grading.rules
    assert rig.revision_manager.push(PushRequest(rules=retitled(rules, "first")), "Anna").summary == "rules"
    assert rig.store.load(rig.active).boundaries == versions[0].boundaries
    with pytest.raises(StaleError):
        rig.revision_manager.push(PushRequest(rules=retitled(rules, "second"), based_on=recipe.revision), "Ben")


def test_what_the_station_did_by_itself_makes_no_push_stale(rig, recipe, versions):
    rig.revision_manager.amend(lambda _: versions[0], "operators")
    assert rig.push(versions[1], recipe).revision == versions[1].revision


def test_no_push_undoes_what_operators_taught_unless_forced(rig, recipe, versions):
    def taught(base, width):
        typical = [[Face(defects=[], width_mm=width, length_mm=width)]]
        decision = Decision.untaught(base.boundaries.defect_classes, typical, OperatorEnsemble.new())
        return base.replace(
            grading=base.grading.with_decision(
                structs.replace(decision, agreement=Agreement(ClassAgreement(pieces=width)))
            )
        )

    rig.revision_manager.amend(lambda running: taught(running, 1), "operators")
    with pytest.raises(StaleError, match="learn by operators"):
        rig.push(taught(versions[0], 2), recipe)
    answer = rig.push(versions[0], recipe)
    assert answer.kept_learning and answer.revision == taught(versions[0], 1).revision
    assert rig.push(versions[0], force=True).revision == versions[0].revision
    rig.revision_manager.amend(lambda running: taught(running, 3), "operators")
    retrained = variant(recipe, 5, new_maps=True)
    with pytest.raises(StaleError, match="learn by operators"):
        rig.push(retrained, versions[0])
    answer = rig.push(retrained, taught(versions[0], 3))
    assert (answer.revision, answer.summary) == (retrained.revision, "whole recipe, learned decision dropped")


def test_a_revision_that_cannot_run_never_enters_the_history(rig, recipe):
    rig.runner.refusal = "the camera is grey"
    with pytest.raises(OksaError, match="grey"):
        rig.push(variant(recipe, 1, new_maps=True))
    rig.revision_manager.reconcile()
    assert rig.active == recipe.revision
    assert len(list(rig.store.folder.iterdir())) == 2


def test_a_change_cut_short_after_the_history_is_finished_later(rig, versions):
    rig.revision_manager.reconcile()
    rig.runner.outage = "output is restarting"
    with pytest.raises(OksaError, match="is stored, and takes over"):
        rig.push(versions[0])
    rig.runner.outage = None
    rig.revision_manager.reconcile()
    assert rig.runner.running == (versions[0].revision, 1)


def test_rollback_to_a_named_revision_can_be_undone(rig, recipe, versions):
    for version in versions:
        rig.push(version, force=True)
    assert rig.roll_back(versions[0].revision[:7].upper()) == versions[0].revision
    assert rig.roll_back() == versions[-1].revision
    for prefix, problem in ("", "several"), ("../x", "no revision"):
        with pytest.raises(OksaError, match=problem):
            rig.roll_back(prefix)


@given(st.lists(st.sampled_from([0, 1, 2, "back", "boot"]), max_size=7))
def test_rollbacks_undo_pushes_like_a_stack_across_restarts(tmp_path_factory, recipe, versions, steps):
    folder = tmp_path_factory.mktemp("state")
    rig, stack = Rig(folder, {1: recipe}), [recipe.revision]
    for step in steps:
        if step == "boot":
            rig = Rig(folder, {1: recipe})
        elif step != "back":
            pushed = rig.push(versions[step], force=True).revision
            stack += [pushed] * (pushed != stack[-1])
        elif len(stack) > 1:
            stack.pop()
            rig.roll_back()
        else:
            with pytest.raises(OksaError, match="nothing to roll back"):
                rig.roll_back()
        assert rig.active == stack[-1]


def test_each_recipe_number_keeps_its_own_pushes(tmp_path, recipe, versions):
    recipes = {1: recipe, 7: variant(recipe, 9, new_maps=True)}
    rig = Rig(tmp_path, recipes)
    rig.push(versions[0])
    rig.revision_manager.select(7, "PLC")
    for base in None, versions[0]:
        with pytest.raises(StaleError, match="recipe number 7"):
            rig.push(versions[1], base)
    rig = Rig(tmp_path, recipes)
    assert rig.active == recipes[7].revision
    rig.revision_manager.select(1, "PLC")
    assert rig.runner.running == (versions[0].revision, 1)
    assert rig.push(versions[1], versions[0]).previous == versions[0].revision
    with pytest.raises(OksaError, match="no recipe number 2"):
        rig.revision_manager.select(2, "PLC")
    rig.revision_manager.select(7, "PLC")
    assert Rig(tmp_path, {1: recipe}).active == versions[1].revision


def test_an_edited_recipe_file_takes_over_at_the_next_start(tmp_path, rig, recipe, versions):
    rig.push(versions[0])
    assert Rig(tmp_path, {1: versions[1]}).active == versions[1].revision
    assert Rig(tmp_path, {1: recipe}).active == recipe.revision


def test_a_restart_does_not_undo_the_rollback_of_the_configured_file(tmp_path, rig, recipe, versions):
    rig.push(versions[0])
    rig.roll_back()
    assert Rig(tmp_path, {1: versions[0]}).active == recipe.revision


def test_old_revisions_and_their_maps_are_deleted(rig, recipe, monkeypatch):
    monkeypatch.setattr(revisions, "KEPT_REVISIONS", 2)
    pushed = [rig.push(variant(recipe, number, new_maps=True), force=True).revision for number in range(1, 6)]
    rig.revision_manager.reconcile()
    assert [rig.store.has(revision) for revision in [recipe.revision, *pushed]] == [1, 0, 0, 0, 1, 1]
    assert len(list(rig.store.folder.glob("*.oksa"))) == 3
    assert rig.roll_back() == pushed[-2]
    with pytest.raises(OksaError, match="does not hold"):
        rig.roll_back()
