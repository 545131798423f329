import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, HistGradientBoostingClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from oksa_fastpath.decision.decision import AnyClassifier
from oksa_fastpath.storage import pack, unpack
from oksa_tools.decision import exports
from oksa_tools.decision.examples import at_most_evenly
from oksa_tools.decision.families import FAMILIES
from oksa_tools.decision.tabu import fit_nearest_ensemble
from oksa_tools.decision.validation import small_fits


@pytest.fixture(autouse=True)
def _quietly():
    with small_fits():
        yield


def samples(count, seed, features=5):
    vectors = np.random.default_rng(seed).normal(size=(count, features)).astype(np.float32)
    return vectors, ((vectors[:, 1] > 0.6) | (vectors[:, 2] + vectors[:, 1] < -1)).astype(int)


@pytest.mark.parametrize(
    ("classifier", "export"),
    [
        (DecisionTreeClassifier(max_depth=4), exports.export_tree),
        (BaggingClassifier(max_features=0.6), exports.export_bagging),
        (AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=9), exports.export_adaboost),
        (AdaBoostClassifier(DecisionTreeClassifier(), n_estimators=9), exports.export_adaboost),
        (HistGradientBoostingClassifier(max_iter=9), exports.export_gradient_boosting),
        (MLPClassifier((8, 4), max_iter=30), exports.export_network),
    ],
)
def test_the_stored_arrays_answer_as_scikit_learn_does(classifier, export):
    classifier.set_params(random_state=0).fit(*samples(300, 0))
    stored, others = unpack(pack(export(classifier)), AnyClassifier), samples(200, 1)[0]
    assert stored.confidences(others) == pytest.approx(classifier.predict_proba(others), abs=1e-5)


def test_the_stored_support_vectors_give_scikit_learns_scores():
    svm, others = SVC(gamma=0.2).fit(*samples(300, 0)), samples(200, 1)[0]
    expected = 1 / (1 + np.exp(-2 * svm.decision_function(others)))
    assert exports.export_svm(svm).confidences(others)[:, 1] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_learns_and_survives_storing(name):
    family, vectors = FAMILIES[name], samples(700, 0)[0]
    labels = (vectors[:, 1] - vectors[:, 3] > 0.3).astype(int)
    classifier = family.fit(vectors[:400], labels[:400], np.ones(400), family.settings[0], seed=0)
    stored = unpack(pack(classifier), AnyClassifier)
    assert pack(stored) == pack(classifier)
    assert (stored.confidences(vectors[400:]).argmax(axis=1) == labels[400:]).mean() > 0.8


@pytest.mark.parametrize("name", [name for name in FAMILIES if name != "nearest-ensemble"])
def test_sure_verdicts_outweigh_more_doubtful_ones(name):
    vectors, labels = samples(400, 0)
    doubtful = np.arange(400) % 5 < 3
    weights = np.where(doubtful, 0.05, 2.4)
    classifier = FAMILIES[name].fit(vectors, labels ^ doubtful, weights, FAMILIES[name].settings[-1], seed=0)
    others, truth = samples(300, 1)
    assert (classifier.confidences(others).argmax(axis=1) == truth).mean() > 0.6


def test_the_tabu_search_drops_features_that_are_noise():
    (vectors, labels), (others, truth) = samples(250, 0, features=12), samples(400, 1, features=12)
    before, after = (fit_nearest_ensemble(vectors, labels, np.ones(250), 0, steps) for steps in (0, 60))
    accuracies = [(each.confidences(others).argmax(axis=1) == truth).mean() for each in (before, after)]
    assert accuracies[1] > max(0.88, accuracies[0] + 0.05)


def test_sampling_keeps_the_rare_class_whole():
    labels = np.repeat([0, 1, 2], [1000, 10, 200])
    assert np.bincount(labels[at_most_evenly(110, labels, np.random.default_rng(0))]).tolist() == [50, 10, 50]
