import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from oksa_fastpath.decision.incremental import LEARNERS, AnyLearner, FlexfisClass, NaiveBayes, Neighbours
from oksa_fastpath.storage import pack, unpack

CENTRES = np.float32([[-1, -1, 0, 0], [1, 1, 0, 0], [-1, 1, 2, 0]])
each_learner = pytest.mark.parametrize("name", LEARNERS)


def blobs(count, classes=2, seed=0):
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=count)
    return (CENTRES[labels] + random.normal(0, 0.5, (count, 4))).astype(np.float32), labels


def taught(learner, vectors, labels, weight=1.0):
    for vector, label in zip(vectors, labels.tolist(), strict=True):
        learner.learn(vector, label, weight)
    return learner


def accuracy(learner, vectors, labels):
    return (learner.confidences(vectors).argmax(axis=1) == labels).mean()


@each_learner
def test_it_has_no_opinion_at_first(name):
    assert LEARNERS[name](4).confidences(CENTRES) == pytest.approx(np.full((3, 2), 0.5))


@each_learner
def test_it_takes_on_a_new_class(name):
    learner = taught(LEARNERS[name](4), *blobs(200))
    assert accuracy(learner, *blobs(300, seed=1)) > 0.97
    taught(learner, *blobs(200, classes=3, seed=2))
    assert accuracy(learner, *blobs(300, classes=3, seed=3)) > 0.95
    assert learner.confidences(CENTRES).sum(axis=1) == pytest.approx(1, abs=1e-5)


@each_learner
def test_it_follows_a_rule_that_turns_round(name):
    vectors, labels = blobs(2500)
    learner = taught(taught(LEARNERS[name](4), vectors[:1000], labels[:1000]), vectors[1000:], 1 - labels[1000:])
    vectors, labels = blobs(300, seed=1)
    assert accuracy(learner, vectors, 1 - labels) > 0.9


@each_learner
def test_its_memory_is_bounded_and_its_numbers_stay_finite(name):
    vectors = np.random.default_rng(0).normal(0, 30, (2000, 4)).astype(np.float32) * np.float32([1, 1, 1, 0])
    labels = np.arange(2000) % 2
    learner = taught(LEARNERS[name](4), vectors[:1000], labels[:1000])
    size = len(pack(learner))
    assert len(pack(taught(learner, vectors[1000:], labels[1000:]))) == size
    assert np.isfinite(learner.confidences(vectors[:50] * 100)).all()


@each_learner
def test_it_goes_on_from_its_stored_form_as_if_never_stored(name):
    learner = taught(LEARNERS[name](4), *blobs(60))
    restored = unpack(pack(learner), AnyLearner)
    assert pack(taught(restored, *blobs(40, seed=1))) == pack(taught(learner, *blobs(40, seed=1)))


@each_learner
def test_a_sure_verdict_outweighs_a_doubtful_one(name):
    learner = LEARNERS[name](4)
    for _ in range(4):
        learner.learn(CENTRES[0], 1, 1.0)
        learner.learn(CENTRES[0], 0, 0.2)
    assert learner.confidences(CENTRES[:1])[0, 1] > 0.7


def test_naive_bayes_has_the_moments_of_scikit_learn():
    vectors, labels = blobs(300)
    ours, theirs = taught(NaiveBayes.new(4, memory=10**12), vectors, labels), GaussianNB().fit(vectors, labels)
    assert ours.means == pytest.approx(theirs.theta_, abs=1e-4)
    assert ours.variances == pytest.approx(theirs.var_, abs=1e-4)


def test_neighbours_agree_with_scikit_learn():
    vectors, labels = blobs(300)[0], np.arange(300) % 2
    theirs = KNeighborsClassifier(9, weights=lambda distance: 1 / (distance + 0.05)).fit(vectors, labels)
    others = blobs(50, seed=1)[0]
    assert taught(Neighbours.new(4), vectors, labels).confidences(others) == pytest.approx(
        theirs.predict_proba(others), abs=1e-3
    )


def test_flexfis_with_one_rule_is_least_squares():
    vectors, labels = blobs(1000)
    learner = taught(FlexfisClass.new(4, vigilance=99, memory=10**12), vectors, labels)
    solution = np.linalg.lstsq(np.column_stack([vectors, np.ones(1000)]), np.eye(2)[labels])[0]
    assert learner.consequents[0] == pytest.approx(solution, abs=0.01)


def test_flexfis_bends_where_one_line_cannot():
    vectors = np.random.default_rng(0).uniform(-2, 2, (1500, 2)).astype(np.float32)
    labels = (vectors.prod(axis=1) > 0).astype(int)
    assert (
        accuracy(
            taught(FlexfisClass.new(2, vigilance=0.9), vectors[:1000], labels[:1000]), vectors[1000:], labels[1000:]
        )
        > 0.85
    )
