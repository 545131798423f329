import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oksa_fastpath.decision.ensemble import MAX_OPERATORS, OperatorEnsemble, PersonalClassifier
from oksa_fastpath.decision.fusion import FUSIONS, AnyFusion, DempsterShafer, Vote
from oksa_fastpath.decision.fusion.fuzzy_integral import solve_interaction
from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import pack, unpack

HALVES = np.float32([0.5, 0.5])


def profiles(count, accuracies, seed):
    random = np.random.default_rng(seed)
    for label in random.integers(2, size=count).tolist():
        answers = np.where(random.random(len(accuracies)) < accuracies, label, 1 - label)
        rejects = np.abs(answers - random.uniform(0, 0.2, len(accuracies)))
        yield np.float32([1 - rejects, rejects]).T.copy(), label


def accuracy_after_learning(fusion, accuracies, count=600):
    for profile, label in profiles(count, accuracies, 0):
        fusion.learn(profile, label)
    fusion = unpack(pack(fusion), AnyFusion)
    return np.mean([fusion.fuse(profile).argmax() == label for profile, label in profiles(400, accuracies, 1)])


@pytest.mark.parametrize("name", FUSIONS)
@pytest.mark.parametrize("count", [0, 600])
def test_equal_members_are_better_together(name, count):
    assert accuracy_after_learning(FUSIONS[name](5, 2), [0.8] * 5, count) > 0.85


@pytest.mark.parametrize("name", [name for name in FUSIONS if name != "vote"])
def test_it_finds_the_member_who_knows_and_then_the_next(name):
    fusion = FUSIONS[name](3, 2)
    assert accuracy_after_learning(fusion, [0.97, 0.5, 0.5]) > 0.9
    assert accuracy_after_learning(fusion, [0.5, 0.5, 0.97], count=1500) > 0.9


@pytest.mark.parametrize("name", FUSIONS)
@given(members=st.integers(1, 13), classes=st.integers(2, 4), seed=st.integers(0, 9))
def test_confidences_sum_to_one(name, members, classes, seed):
    fusion, random = FUSIONS[name](members, classes), np.random.default_rng(seed)
    for _ in range(3):
        profile = random.dirichlet(np.full(classes, 0.05), members).astype(np.float32)
        assert fusion.fuse(profile).sum() == pytest.approx(1, abs=1e-4) and fusion.fuse(profile).min() >= 0
        fusion.learn(profile, seed % classes)


def test_two_doubtful_votes_beat_one_sure_vote():
    assert Vote().fuse(np.float32([[0.51, 0.49], [0.51, 0.49], [0, 1]])).argmax() == 0


def test_dempster_shafer_gives_the_supports_of_rogovas_formula():
    profile, fusion = np.float32([[0.3, 0.7], [0.9, 0.1], [0.5, 0.5]]), DempsterShafer.new(3, 2)
    fusion.templates = np.float32([[[0.6, 0.4], [0.8, 0.2], [0.5, 0.5]], [[0.3, 0.7], [0.4, 0.6], [0.1, 0.9]]])
    support = [1.0, 1.0]
    for member in range(3):
        near = [1 / (1 + math.dist(fusion.templates[label, member], profile[member]) ** 2) for label in (0, 1)]
        for label in 0, 1:
            own, other = near[label] / sum(near), near[1 - label] / sum(near)
            support[label] *= own * (1 - other) / (1 - own * other)
    assert fusion.fuse(profile) == pytest.approx(np.array(support) / sum(support), abs=1e-5)


def test_the_fuzzy_measure_of_all_members_is_one():
    densities = [0.55, 0.4, 0.3]
    interaction = solve_interaction(densities)
    assert interaction < -0.1
    assert (math.prod(1 + interaction * each for each in densities) - 1) / interaction == pytest.approx(1)


@pytest.mark.parametrize(
    ("samples", "label", "overruled", "learned"),
    [([90, 10], 0, False, False), ([90, 10], 0, True, True), ([90, 10], 1, False, True), ([52, 48], 0, False, True)],
)
def test_the_update_policy(samples, label, overruled, learned):
    member = PersonalClassifier.new("anna", "knn", 2)
    member.samples[:] = samples
    member.learn(HALVES, label, 1.0, overruled)
    assert len(member.learner.points) == learned


def test_each_operator_has_a_classifier_of_their_own():
    ensemble = OperatorEnsemble.new()
    for value in np.random.default_rng(0).uniform(-2, 2, 200).astype(np.float32):
        ensemble.learn(value[None], HALVES, "strict", int(value > -1))
        ensemble.learn(value[None], HALVES, "lenient", int(value > 1))
    assert ensemble.profile(np.float32([0]), HALVES)[1:].argmax(axis=1).tolist() == [1, 0]


def test_the_operator_not_heard_from_for_longest_makes_way():
    ensemble = OperatorEnsemble.new()
    for operator in [*range(MAX_OPERATORS), 0, "new"]:
        ensemble.learn(HALVES, HALVES, str(operator), 0)
    assert [member.operator for member in ensemble.members] == ["0", *map(str, range(2, MAX_OPERATORS)), "new"]


def test_an_unknown_name_is_refused():
    with pytest.raises(OksaError, match="no fusion 'mean'; use one of vote"):
        OperatorEnsemble.new(fusion="mean")
