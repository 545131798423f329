from itertools import product

import numpy as np
import pytest

from oksa_fastpath.decision.classifier import logistic
from oksa_fastpath.decision.pieces.batch import NEIGHBOURS
from oksa_fastpath.storage import pack
from oksa_tools.decision.examples import PieceExamples
from oksa_tools.decision.generated.workpieces import generate_set
from oksa_tools.decision.preparation import PreparationOptions, prepare
from oksa_tools.decision.soft_rules import Minibatch, SoftRuleParameters, gradients
from oksa_tools.decision.thresholds import CRITERIA, adapt_thresholds, for_distance
from oksa_tools.decision.validation import cross_validate, small_fits
from tests.fastpath.grading.pieces import defect, face


@pytest.fixture(autouse=True)
def _quietly():
    with small_fits():
        yield


@pytest.fixture(scope="module")
def workpieces():
    faces, bad = zip(*generate_set(2, 600), strict=True)
    return [[each] for each in faces], np.array(bad)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_each_criterion_finds_the_thresholds_that_separate_the_classes(criterion):
    random, labels = np.random.default_rng(0), np.arange(600) % 2
    table = random.normal(size=(600, 3, 8))
    table[:, range(3), [5, 0, 2]] += 1.5 * labels[:, None]
    table[:, :, 7] = 4  # above every pixel
    assert adapt_thresholds(table, labels, criterion).tolist() == [5, 0, 2]


def test_only_the_linear_criterion_prefers_a_feature_that_cancels_noise():
    random, labels = np.random.default_rng(0), np.arange(900) % 2
    noise, table = random.normal(size=900), random.normal(size=(900, 2, 2))
    table[:, 0, 0], table[:, 1, 0] = labels + noise, noise
    table[:, 1, 1] += 0.5 * labels
    assert [adapt_thresholds(table, labels, name).tolist() for name in ("linear", "tree")] == [[0, 0], [0, 1]]


@pytest.mark.parametrize("seed", range(5))
def test_the_distance_criterion_reaches_the_minimum_of_an_exhaustive_search(seed):
    random = np.random.default_rng(seed)
    good, bad = (random.normal(random.normal(size=(4, 5)), random.uniform(1, 3, (4, 5)), (50, 4, 5)) for _ in range(2))

    def target(chosen):
        a, b = good[:, range(4), chosen], bad[:, range(4), chosen]
        return (a.var(axis=0) + b.var(axis=0)).sum() / np.square(a.mean(axis=0) - b.mean(axis=0)).sum()

    assert target(for_distance(good, bad)) == pytest.approx(min(map(target, product(range(5), repeat=4))))


def test_the_gradient_is_that_of_the_soft_rules_that_the_line_runs(workpieces):
    random, examples = (
        np.random.default_rng(0),
        PieceExamples(workpieces[0][:6], workpieces[1][:6], [1, 2, 0.5, 1, 1, 1]),
    )
    shapes = (5, examples.objects.shape[1]), (5, 1), (3, 5), (3, 1), (3, 11), (3, 1)
    parameters = SoftRuleParameters(*(random.normal(0, 0.2, shape) for shape in shapes), np.array([0.8, 1.5]))

    def loss(values):
        rules = SoftRuleParameters(*values).soft_rules()
        bad = logistic(np.sinh(examples.map(rules.features)[:, 0]))
        return -np.mean(examples.confidence * np.log(np.where(examples.labels, bad, 1 - bad)))

    objects = examples.objects.T.astype(float)
    minibatch = Minibatch(
        objects, examples.neighbours.T, objects[-NEIGHBOURS:], examples.counts, examples.labels, examples.confidence
    )
    for index, gradient in enumerate(gradients(parameters, minibatch)):
        step = 2e-4 * np.sign(gradient)
        moved = [
            [array + sign * step if n == index else array for n, array in enumerate(parameters)] for sign in (1, -1)
        ]
        assert (loss(moved[0]) - loss(moved[1])) / 2 == pytest.approx((gradient * step).sum(), rel=0.03)


def test_nothing_is_fitted_on_the_held_out_pieces(workpieces):
    pieces, bad = workpieces
    train, others = np.arange(150), [[face(defect(), width=16, length=16)]] * 50
    fitted = [
        prepare(examples, train, PreparationOptions(), 0)
        for examples in (
            PieceExamples(pieces[:200], bad[:200]),
            PieceExamples(pieces[:150] + others, [*bad[:150], *~bad[150:200]]),
        )
    ]
    assert pack(fitted[0].preprocessing) == pack(fitted[1].preprocessing)
    assert fitted[0].selection(fitted[0].features) == pytest.approx(fitted[1].selection(fitted[0].features), abs=1e-3)


def test_preprocessing_beats_the_aggregated_features(workpieces):
    examples = PieceExamples(*workpieces)
    plain, prepared = (
        cross_validate(examples, ["svm"], options, 0, lambda _: None)[0]
        for options in (PreparationOptions(objects=False), PreparationOptions())
    )
    assert prepared.error < min(plain.error - 0.03, 0.15)


def test_object_labels_give_a_count_of_each_class():
    random = np.random.default_rng(0)
    wide = random.random((60, 3)) < 0.4
    pieces = [
        [face(*(defect(width=random.uniform(30, 40) if each else random.uniform(5, 9)) for each in row))]
        for row in wide
    ]
    examples = PieceExamples(pieces, wide.any(axis=1), object_labels=wide.ravel().astype(int))
    prepared = prepare(examples, np.arange(40), PreparationOptions(), 0)
    counted = np.expm1(prepared.features[40:, prepared.preprocessing.names.index("count of object class 1")])
    assert counted.round().tolist() == wide[40:].sum(axis=1).tolist()


def test_pieces_with_no_defects_at_all_can_be_trained_on():
    examples = PieceExamples([[face()]] * 20, [True, False] * 10)
    assert cross_validate(examples, ["cart", "evq"], PreparationOptions(), 0, lambda _: None)[0].error == 0.5
