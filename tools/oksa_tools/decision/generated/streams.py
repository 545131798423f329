"""Measures what learning on the line gains: as in Tables 8 and 9 of the paper, and on a stream whose rule changes."""

from collections.abc import Callable, Mapping

import numpy as np

from oksa_fastpath.decision.classifier import Classifier
from oksa_fastpath.decision.ensemble import OperatorEnsemble, PersonalClassifier
from oksa_fastpath.decision.fusion import FUSIONS
from oksa_fastpath.decision.incremental import LEARNERS
from oksa_tools.decision.examples import PieceExamples
from oksa_tools.decision.families import FAMILIES
from oksa_tools.decision.generated.workpieces import contrast_image, draw_workpiece, is_bad, labelling_rules, segment
from oksa_tools.decision.preparation import PreparationOptions, prepare

OPERATORS = 5  # as many as labelled the paper's prints
NOISE = 0.1  # the share of their verdicts that is wrong
Stages = dict[str, tuple[float, float]]  # accuracy before and after the incremental half


def compare_incremental(examples: PieceExamples, count: int) -> Stages:
    """Return each learner's and fusion's accuracy after one run of `count` pieces, and after a second.

    A third run is the test. The fusions combine the four learners.
    """
    first, second, test = np.arange(3 * count).reshape(3, count)
    prepared, labels = prepare(examples, first, PreparationOptions(), 0), examples.labels
    vectors = prepared.selection(prepared.features)
    members = [PersonalClassifier.new(name, name, vectors.shape[1]) for name in LEARNERS]
    fusions = {name: new(len(members), 2) for name, new in FUSIONS.items()}

    def accuracies_after(pieces: np.ndarray) -> list[float]:
        for vector, label in zip(vectors[pieces], labels[pieces].tolist(), strict=True):
            profile = np.array([member.confidences(vector) for member in members], np.float32)
            for fusion in fusions.values():
                fusion.learn(profile, label)
            for member, answer in zip(members, profile.argmax(axis=1), strict=True):
                member.learn(vector, label, 1.0, overruled=answer != label)
        profiles = np.stack([member.learner.confidences(vectors[test]) for member in members], axis=1)
        fused = [np.array([fusion.fuse(profile) for profile in profiles]) for fusion in fusions.values()]
        return [_accuracy(answers, labels[test]) for answers in [*profiles.swapaxes(0, 1), *fused]]

    before, after = accuracies_after(first), accuracies_after(second)
    return {name: (before[index], after[index]) for index, name in enumerate([*LEARNERS, *FUSIONS])}


def changing_stream(length: int, seed: int = 6) -> tuple[PieceExamples, np.ndarray, np.ndarray]:
    """Return the pieces with one operator's noisy verdict on each, the operators, and the true labels.

    The rule changes after half of `length`. Another half follows the stream, to test on.
    """
    random, half = np.random.default_rng(seed), length // 2
    rules = [labelling_rules("stream-before"), labelling_rules("stream-after")]
    workpieces = [draw_workpiece(random) for _ in range(3 * half)]
    truth = np.array([is_bad(spots, rules[index >= half]) for index, spots in enumerate(workpieces)])
    verdicts = truth ^ (random.random(len(workpieces)) < NOISE)
    examples = PieceExamples([[segment(contrast_image(spots, random))] for spots in workpieces], verdicts.tolist())
    return examples, random.integers(OPERATORS, size=len(workpieces)), truth


def follow_changing_rule(
    examples: PieceExamples,
    operators: np.ndarray,
    truth: np.ndarray,
    new_ensembles: Mapping[str, Callable[[], OperatorEnsemble]],
) -> Stages:
    """Return each ensemble's accuracy under the new rule, frozen at the change and after learning on.

    As on a line, a model is trained in batch on the first half, and stays a member of the ensemble to the end.
    """
    first, second, test = np.arange(len(examples)).reshape(3, -1)
    prepared, family = prepare(examples, first, PreparationOptions(), 0), FAMILIES["network"]
    chosen = prepared.selection(prepared.features)
    model: Classifier = family.fit(
        chosen[first], examples.labels[first], examples.weights(first), family.settings[1], 0
    )
    vectors, base = prepared.ensemble_selection(first)(prepared.features), model.confidences(chosen)

    def accuracy_after(ensemble: OperatorEnsemble, pieces: np.ndarray) -> float:
        for piece in pieces:
            ensemble.learn(vectors[piece], base[piece], f"operator {operators[piece]}", int(examples.labels[piece]))
        return _accuracy(np.array([ensemble.confidences(vectors[piece], base[piece]) for piece in test]), truth[test])

    ensembles = {name: new() for name, new in new_ensembles.items()}
    return {
        name: (accuracy_after(ensemble, first), accuracy_after(ensemble, second))
        for name, ensemble in ensembles.items()
    }


def _accuracy(confidences: np.ndarray, labels: np.ndarray) -> float:
    return float((confidences.argmax(axis=1) == labels).mean())
