"""What learning on the line gains: Tables 8 and 9 of the paper, and a stream whose rule changes halfway."""

from collections.abc import Callable, Mapping

import numpy as np

from oksa_fastpath.decision.classifier import Classifier
from oksa_fastpath.decision.fusion import FUSIONS
from oksa_fastpath.decision.incremental import LEARNERS
from oksa_fastpath.decision.panel import Member, Panel
from oksa_tools.decision.examples import Examples
from oksa_tools.decision.families import FAMILIES
from oksa_tools.decision.generated.parts import contrast_image, draw_part, is_bad, part_rules, segment
from oksa_tools.decision.preparation import Preparation, prepare

OPERATORS, NOISE = 5, 0.1
Stages = dict[str, tuple[float, float]]  # accuracy before and after the incremental half


def compare_incremental(examples: Examples, count: int) -> Stages:
    """Three runs of `count` pieces: one to start from, one to go on learning from, and one to test on."""
    first, second, test = np.arange(3 * count).reshape(3, count)
    prepared, labels = prepare(examples, first, Preparation(), 0), examples.labels
    vectors = prepared.selection(prepared.features)
    members = [Member.new(name, name, vectors.shape[1]) for name in LEARNERS]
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

    return dict(
        zip([*LEARNERS, *FUSIONS], zip(accuracies_after(first), accuracies_after(second), strict=True), strict=True)
    )


def changing_stream(length: int, seed: int = 6) -> tuple[Examples, np.ndarray, np.ndarray]:
    """The pieces with one operator's noisy verdict on each, the operators, and the true labels.

    The rule changes after half of `length`. Another half follows the stream, to test on.
    """
    random, half = np.random.default_rng(seed), length // 2
    rules = [part_rules("stream-before"), part_rules("stream-after")]
    parts = [draw_part(random) for _ in range(3 * half)]
    truth = np.array([is_bad(part, rules[index >= half]) for index, part in enumerate(parts)])
    verdicts = truth ^ (random.random(len(parts)) < NOISE)
    examples = Examples([[segment(contrast_image(part, random))] for part in parts], verdicts.tolist())
    return examples, random.integers(OPERATORS, size=len(parts)), truth


def follow_changing_rule(
    examples: Examples, operators: np.ndarray, truth: np.ndarray, new_panels: Mapping[str, Callable[[], Panel]]
) -> Stages:
    """The accuracy under the new rule of each panel, frozen at the change and after learning on.

    As on a line, a model is trained in batch on the first half, and stays a member of the panel to the end.
    """
    first, second, test = np.arange(len(examples)).reshape(3, -1)
    prepared, family = prepare(examples, first, Preparation(), 0), FAMILIES["network"]
    chosen = prepared.selection(prepared.features)
    model: Classifier = family.fit(
        chosen[first], examples.labels[first], examples.weights(first), family.settings[1], 0
    )
    vectors, base = prepared.panel_selection(first)(prepared.features), model.confidences(chosen)

    def accuracy_after(panel: Panel, pieces: np.ndarray) -> float:
        for piece in pieces:
            panel.learn(vectors[piece], base[piece], f"operator {operators[piece]}", int(examples.labels[piece]))
        return _accuracy(np.array([panel.confidences(vectors[piece], base[piece]) for piece in test]), truth[test])

    panels = {name: new() for name, new in new_panels.items()}
    return {name: (accuracy_after(panel, first), accuracy_after(panel, second)) for name, panel in panels.items()}


def _accuracy(confidences: np.ndarray, labels: np.ndarray) -> float:
    return float((confidences.argmax(axis=1) == labels).mean())
