"""Learns from piece labels alone what each defect adds to the decision.

It has the shape of inspection rules. A small network scores every defect. Over a piece each score has its greatest
value, its sum, a count of the defects that have it, and the densest cluster of them. Each of a few soft rules weighs
those, and the piece is bad if any rule says so. The rules' outputs then serve as features. scikit-learn has no learner
for sets, so the gradient is written out here. Arrays have a column for each defect or piece, which is quicker in NumPy.
"""

from typing import NamedTuple

import numpy as np

from oksa_fastpath.decision.classifier import logistic
from oksa_fastpath.decision.pieces.batch import NEIGHBOURS
from oksa_fastpath.decision.pieces.soft_rules import SHARPNESS, SoftRules
from oksa_tools.decision.examples import Examples, at_most
from oksa_tools.decision.exports import make_network, with_scaling
from oksa_tools.decision.object_types import MIN_OBJECTS, object_scaling

HIDDEN, SCORES, CLUSTERS, RULES = 32, 8, 2, 8
KEPT_FEATURES = 16
_STEP_OBJECTS = 800
_EPOCHS, _MIN_STEPS, _MAX_STEPS = 20, 100, 3000
_RATE = 0.03
_DECAY = 2  # over a power of the number of pieces: fewer pieces, simpler scores
_SPARSITY = 0.15


class Draw(NamedTuple):
    """Some pieces. Their defects follow each other, `counts` of them each."""

    objects: np.ndarray  # [features, defects]
    neighbours: np.ndarray  # [NEIGHBOURS, defects], counted within the piece
    gaps: np.ndarray
    counts: np.ndarray
    labels: np.ndarray
    weights: np.ndarray


def fit_soft_rules(examples: Examples, pieces: np.ndarray, random: np.random.Generator) -> SoftRules | None:
    """Most of a defect's features have nothing to do with the rule. A first round finds the few that a second uses."""
    seen = examples.counts[pieces] > 0
    pieces, weights = pieces[seen], examples.weights(pieces)[seen].astype(np.float32)
    if len(pieces) < MIN_OBJECTS or len(np.unique(examples.labels[pieces])) < 2:
        return None
    mean, gain = object_scaling(examples.objects[at_most(20_000, examples.objects_of(pieces), random)])
    objects = (examples.objects - mean) * gain
    parameters = [
        random.normal(0, 0.5 / np.sqrt(len(mean)), (HIDDEN, len(mean))),
        np.zeros((HIDDEN, 1)),
        random.normal(0, 0.5 / np.sqrt(HIDDEN), (SCORES, HIDDEN)),
        np.zeros((SCORES, 1)),
        random.normal(0.05, 0.2, (RULES, 3 * SCORES + CLUSTERS)),
        np.full((RULES, 1), -2),
        np.quantile(examples.objects[examples.objects_of(pieces), -NEIGHBOURS], np.linspace(0.25, 0.5, CLUSTERS)),
    ]
    parameters = _descend(parameters, examples, objects, pieces, weights, _SPARSITY, random)
    kept = (-np.square(parameters[0]).sum(axis=0)).argsort()[:KEPT_FEATURES]
    parameters[0] = parameters[0][:, kept]
    parameters = _descend(parameters, examples, objects.take(kept, axis=1), pieces, weights, 0, random)
    parameters[0] = parameters[0] @ np.eye(len(mean))[kept]
    reaches = parameters.pop().copy()
    *scores, rules = [(matrix.T, bias[:, 0]) for matrix, bias in zip(parameters[::2], parameters[1::2], strict=True)]
    return SoftRules(
        scores=with_scaling(make_network(scores), mean, gain), reaches=reaches, rules=make_network([rules])
    )


def _descend(
    start: list[np.ndarray],
    examples: Examples,
    objects: np.ndarray,
    pieces: np.ndarray,
    weights: np.ndarray,
    sparsity: float,
    random: np.random.Generator,
) -> list[np.ndarray]:
    """AdamW, with a group lasso on each feature's weights."""
    flat = np.concatenate([part.ravel() for part in start], dtype=np.float32)
    views = np.split(flat, np.cumsum([part.size for part in start])[:-1])
    parameters = [view.reshape(part.shape) for view, part in zip(views, start, strict=True)]
    size = int(np.clip(_STEP_OBJECTS / examples.counts[pieces].mean(), 16, 128))
    steps = int(np.clip(_EPOCHS * len(pieces) / size, _MIN_STEPS, _MAX_STEPS))
    neighbours, gaps = examples.neighbours.T.copy(), examples.objects[:, -NEIGHBOURS:].T.copy()
    momentum, energy = np.zeros_like(flat), np.zeros_like(flat)
    for step, drawn in enumerate(random.integers(len(pieces), size=(steps, size)), 1):
        own = pieces[drawn]
        rows = examples.objects_of(own)
        defects = objects.take(rows, axis=0).T, neighbours.take(rows, axis=1), gaps.take(rows, axis=1)
        parts = gradients(parameters, Draw(*defects, examples.counts[own], examples.labels[own], weights[drawn]))
        gradient = np.concatenate([part.ravel() for part in parts]) + np.float32(1e-12)  # denormals would be slow
        momentum += 0.1 * (gradient - momentum)
        energy += 0.01 * (gradient * gradient - energy)
        direction = momentum / (1 - 0.9**step) / (np.sqrt(energy / (1 - 0.99**step)) + 1e-8)
        rate = _RATE * min(1.0, 1.5 * (1 - step / steps))
        flat -= rate * (direction + _DECAY / len(pieces) ** 0.75 * flat)
        parameters[0] *= np.maximum(0, 1 - rate * sparsity / (np.sqrt(np.square(parameters[0]).sum(axis=0)) + 1e-9))
    return parameters


def gradients(parameters: list[np.ndarray], draw: Draw) -> list[np.ndarray]:
    """Of the weighted mean log loss."""
    first, first_bias, second, second_bias, rules, rules_bias, reaches = parameters
    objects, neighbours, gaps, counts, labels, weights = draw
    starts, size, clustered = counts.cumsum() - counts, len(second), len(reaches)
    hidden = np.maximum(first @ objects + first_bias, 0)
    raw = second @ hidden + second_bias
    scores, marks = np.maximum(raw, 0), logistic(raw)
    neighbours = neighbours + starts.repeat(counts)
    near, theirs = logistic(SHARPNESS * (reaches[:, None, None] - gaps)), marks[:clustered].take(neighbours, axis=1)
    company = (near * theirs).sum(axis=1)
    contenders = np.concatenate([scores, marks[:clustered] * company])
    greatest = np.maximum.reduceat(contenders, starts, axis=1)
    sums = np.add.reduceat(np.concatenate([scores, marks]), starts, axis=1)
    pooled = np.concatenate([greatest[:size], sums, greatest[size:]])
    odds = np.exp((rules @ pooled + rules_bias).clip(-20, 60))
    total = odds.sum(axis=0)

    at_outputs = (total / (1 + total) - labels.astype(weights.dtype)) * weights / len(labels) * (odds / total)
    at_greatest, at_sum, at_marks, at_cluster = np.split(
        (rules.T @ at_outputs).repeat(counts, axis=1), [size, 2 * size, 3 * size]
    )
    wins = contenders == greatest.repeat(counts, axis=1)
    at_cluster *= wins[size:]
    at_theirs = (at_cluster * marks[:clustered])[:, None] * near
    at_marks[:clustered] += at_cluster * company
    at_marks[:clustered] += [np.bincount(neighbours.ravel(), each.ravel(), raw.shape[1]) for each in at_theirs]
    at_raw = (wins[:size] * at_greatest + at_sum) * (raw > 0) + at_marks * marks * (1 - marks)
    at_hidden = (second.T @ at_raw) * (hidden > 0)
    layers = (objects, at_hidden), (hidden, at_raw), (pooled, at_outputs)
    of_layers = [part for inputs, slope in layers for part in (slope @ inputs.T, slope.sum(axis=1, keepdims=True))]
    return [*of_layers, SHARPNESS * (at_theirs * theirs * (1 - near)).sum(axis=(1, 2))]
