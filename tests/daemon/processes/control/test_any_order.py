"""Two engineers, an operator and the station's own recipe file take turns at random.

The model knows only which parts each person has changed, and how many verdicts were given. Every edit gives its part a
value that it never had, so that the model needs no merging of its own.
"""

from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from oksa_daemon.api.calls import RollbackRequest
from oksa_daemon.api.protocol import StaleError
from oksa_fastpath import OksaError, Recipe
from oksa_tools.remote.pulling import pull_recipe
from tests.daemon.parts import edits
from tests.daemon.processes.control.rig import Rig

EDITS = {
    "maps": lambda recipe, number: edits.retrained(recipe, number).replace(grading=recipe.grading.with_decision(None)),
    "painting": edits.painted,
    "rules": lambda recipe, number: edits.retitled(recipe, f"rules {number}"),
    "name": lambda recipe, number: edits.renamed(recipe, f"class {number}"),
}
PEOPLE = st.sampled_from(["anna", "ben"])
PARTS = st.sampled_from(list(EDITS))


def parts(recipe):
    return {
        "maps": recipe.core_hash,
        "painting": recipe.boundaries.detection,
        "rules": recipe.grading.rules.title,
        "name": recipe.boundaries.class_names[1],
    }


def changed(old, new):
    return {name for name in old if old[name] != new[name]}


def with_painting_tied_to_maps(names):
    return names | {"maps", "painting"} if names & {"maps", "painting"} else names


class Mill(RuleBasedStateMachine):
    def __init__(self, folder, recipe):
        super().__init__()
        self.rig, self.numbers = Rig(folder / "state", {1: recipe}), count(1)
        self.expected, self.verdicts, self.earlier = parts(recipe), 0, []
        self.files = {person: folder / f"{person}.oksa" for person in ("anna", "ben")}
        self.first, self.bases = recipe, {}
        for person in self.files:
            self.pull(person)

    def expect(self, new):
        if new != self.expected:
            self.earlier.append(self.expected)
        self.expected = new

    @rule(person=PEOPLE)
    def pull(self, person):
        pull_recipe(getattr(self.rig, person), self.files[person])
        self.bases[person] = self.expected

    @rule(person=PEOPLE, part=PARTS)
    def edit(self, person, part):
        EDITS[part](Recipe.load(self.files[person]), next(self.numbers)).save(self.files[person])

    @rule(person=PEOPLE, part=PARTS)
    def edit_and_push(self, person, part):
        self.edit(person, part)
        copy = Recipe.load(self.files[person])
        base, mine = self.bases[person], parts(copy)
        own, others = changed(base, mine), changed(base, self.expected)
        try:
            getattr(self.rig, person).push(copy, copy=self.files[person])
        except StaleError:
            assert with_painting_tied_to_maps(own) & others, "refused, though nobody else had changed those parts"
            return
        assert not own & others & changed(mine, self.expected), "someone else's change was replaced"
        self.expect(self.expected | {name: mine[name] for name in own})
        self.bases[person] = mine

    @rule()
    def give_verdict(self):
        self.rig.teach()
        self.verdicts += 1

    @rule()
    def roll_back(self):
        try:
            self.rig.manager.roll_back(RollbackRequest(skip_learning=True), "Cleo")
        except OksaError as error:
            assert "nothing to roll back" in str(error) and not self.earlier
        else:
            self.expected = self.earlier.pop()

    @precondition(lambda self: changed(self.expected, parts(self.first)))
    @rule()
    def return_to_the_first_revision(self):
        self.rig.manager.roll_back(RollbackRequest(to=self.first.revision), "Cleo")
        self.expect(parts(self.first))

    @rule()
    def restart(self):
        self.rig.manager.reconcile()
        self.rig.start(self.rig.recipes)

    @rule()
    def set_rules_in_the_recipe_file_and_restart(self):
        file = EDITS["rules"](self.rig.recipes[1], next(self.numbers))
        self.rig.start({1: file})
        self.expect(self.expected | {"rules": parts(file)["rules"]})

    @invariant()
    def nothing_is_lost_or_changed_unasked(self):
        assert parts(self.rig.running) == self.expected
        assert self.rig.heard == self.verdicts
        if decision := self.rig.decision:
            assert decision.preprocessing.class_names[0] == self.expected["name"]


def test_no_order_of_events_loses_anyones_work(tmp_path_factory, recipe):
    run_state_machine_as_test(
        lambda: Mill(tmp_path_factory.mktemp("mill"), recipe),
        settings=settings(max_examples=20, stateful_step_count=25),
    )
