"""Trains `SoftRules` from the verdicts on whole pieces, by gradient descent.

A piece is bad if any soft rule says so: P(bad) = odds / (1 + odds), with the odds summed over the rules. scikit-learn
has no learner for sets, so the gradient is written out here. Arrays have a column for each defect or piece, which is
quicker in NumPy.

The method was developed on the generated workpieces, and its sizes and rates are our own. A larger model can express
more rules, and needs more verdicts and more time.
"""

from typing import NamedTuple

import numpy as np
from msgspec import structs

from oksa_fastpath.decision.classifier import logistic
from oksa_fastpath.decision.pieces.batch import NEIGHBOURS
from oksa_fastpath.decision.pieces.soft_rules import SHARPNESS, SoftRules
from oksa_tools.decision.examples import PieceExamples, at_most
from oksa_tools.decision.exports import make_network, with_scaling
from oksa_tools.decision.object_types import MIN_OBJECTS, object_scaling

HIDDEN = 32  # units of the perceptron that scores a defect
SCORES = 8  # of each defect
CLUSTERS = 2  # of the scores are also pooled as clusters
RULES = 8
KEPT_FEATURES = 16  # the object features that the second round uses
_SCALING_OBJECTS = 20_000  # the defects that the features are standardised on
_STEP_OBJECTS = 800  # the defects in one minibatch, roughly
_EPOCHS, _MIN_STEPS, _MAX_STEPS = 20, 100, 3000
_RATE = 0.03  # the learning rate, which falls to 0 over the last two thirds of the steps
_DECAY = 2  # The weight decay is this over pieces^0.75, so that fewer pieces give simpler scores.
_SPARSITY = 0.15  # the group lasso's weight in the first round


class SoftRuleParameters(NamedTuple):
    """What gradient descent changes, and also the shape of its gradient."""

    hidden_weights: np.ndarray  # [HIDDEN, features]
    hidden_bias: np.ndarray  # [HIDDEN, 1]
    score_weights: np.ndarray  # [SCORES, HIDDEN]
    score_bias: np.ndarray  # [SCORES, 1]
    rule_weights: np.ndarray  # [RULES, 3 SCORES + CLUSTERS]
    rule_bias: np.ndarray  # [RULES, 1]
    radii: np.ndarray  # [CLUSTERS], as log(1 + mm)

    def soft_rules(self) -> SoftRules:
        """Return the parameters in the form that the line runs."""
        hidden = self.hidden_weights.T, self.hidden_bias[:, 0]
        scores = self.score_weights.T, self.score_bias[:, 0]
        rules = self.rule_weights.T, self.rule_bias[:, 0]
        return SoftRules(scores=make_network([hidden, scores]), radii=self.radii.copy(), rules=make_network([rules]))


class Minibatch(NamedTuple):
    """The pieces of one step. Their defects follow each other, and each piece has at least one."""

    objects: np.ndarray  # [features, defects]
    neighbours: np.ndarray  # [NEIGHBOURS, defects], counted within the piece
    gaps: np.ndarray  # [NEIGHBOURS, defects]: to those neighbours, as log(1 + mm)
    counts: np.ndarray  # [pieces]: the defects of each
    labels: np.ndarray  # [pieces]: 1 for bad
    weights: np.ndarray  # [pieces]


def fit_soft_rules(examples: PieceExamples, pieces: np.ndarray, random: np.random.Generator) -> SoftRules | None:
    """Train on the examples with the indices `pieces`. Returns None if too few have defects, or those are of one class.

    Most of a defect's features have nothing to do with the verdict. A first round finds the few that a second uses.
    """
    has_defects = examples.counts[pieces] > 0
    weights = examples.weights(pieces)[has_defects].astype(np.float32)
    pieces = pieces[has_defects]
    if len(pieces) < MIN_OBJECTS or len(np.unique(examples.labels[pieces])) < 2:
        return None
    rows = examples.objects_of(pieces)
    mean, gain = object_scaling(examples.objects[at_most(_SCALING_OBJECTS, rows, random)])
    objects = (examples.objects - mean) * gain

    parameters = _first_guess(len(mean), examples.objects[rows, -NEIGHBOURS], random)
    parameters = _descend(parameters, examples, objects, pieces, weights, _SPARSITY, random)
    kept = (-np.square(parameters.hidden_weights).sum(axis=0)).argsort()[:KEPT_FEATURES]
    parameters = parameters._replace(hidden_weights=parameters.hidden_weights[:, kept])
    parameters = _descend(parameters, examples, objects.take(kept, axis=1), pieces, weights, 0, random)

    # The line gives it all of the features, unscaled.
    fitted = parameters._replace(hidden_weights=parameters.hidden_weights @ np.eye(len(mean))[kept]).soft_rules()
    return structs.replace(fitted, scores=with_scaling(fitted.scores, mean, gain))


def _first_guess(features: int, nearest_gaps: np.ndarray, random: np.random.Generator) -> SoftRuleParameters:
    """Return small random weights, rules that are seldom broken, and radii that take in some of the nearest defects."""
    return SoftRuleParameters(
        hidden_weights=random.normal(0, 0.5 / np.sqrt(features), (HIDDEN, features)),
        hidden_bias=np.zeros((HIDDEN, 1)),
        score_weights=random.normal(0, 0.5 / np.sqrt(HIDDEN), (SCORES, HIDDEN)),
        score_bias=np.zeros((SCORES, 1)),
        rule_weights=random.normal(0.05, 0.2, (RULES, 3 * SCORES + CLUSTERS)),
        rule_bias=np.full((RULES, 1), -2),
        radii=np.quantile(nearest_gaps, np.linspace(0.25, 0.5, CLUSTERS)),
    )


def _descend(
    start: SoftRuleParameters,
    examples: PieceExamples,
    objects: np.ndarray,
    pieces: np.ndarray,
    weights: np.ndarray,
    sparsity: float,
    random: np.random.Generator,
) -> SoftRuleParameters:
    """Run AdamW with the betas 0.9 and 0.99, and with a group lasso on each feature's weights."""
    # The parameters are views of one flat array, so that a step is a few NumPy calls.
    flat = np.concatenate([array.ravel() for array in start], dtype=np.float32)
    views = np.split(flat, np.cumsum([array.size for array in start])[:-1])
    parameters = SoftRuleParameters(*(view.reshape(array.shape) for view, array in zip(views, start, strict=True)))
    size = int(np.clip(_STEP_OBJECTS / examples.counts[pieces].mean(), 16, 128))
    steps = int(np.clip(_EPOCHS * len(pieces) / size, _MIN_STEPS, _MAX_STEPS))
    neighbours, gaps = examples.neighbours.T.copy(), examples.objects[:, -NEIGHBOURS:].T.copy()
    first_moment, second_moment = np.zeros_like(flat), np.zeros_like(flat)
    for step, drawn in enumerate(random.integers(len(pieces), size=(steps, size)), 1):
        chosen = pieces[drawn]
        rows = examples.objects_of(chosen)
        minibatch = Minibatch(
            objects=objects.take(rows, axis=0).T,
            neighbours=neighbours.take(rows, axis=1),
            gaps=gaps.take(rows, axis=1),
            counts=examples.counts[chosen],
            labels=examples.labels[chosen],
            weights=weights[drawn],
        )
        gradient = np.concatenate([array.ravel() for array in gradients(parameters, minibatch)])
        gradient = gradient + np.float32(1e-12)  # Subnormal numbers would be slow.
        first_moment += 0.1 * (gradient - first_moment)
        second_moment += 0.01 * (gradient * gradient - second_moment)
        direction = first_moment / (1 - 0.9**step) / (np.sqrt(second_moment / (1 - 0.99**step)) + 1e-8)
        rate = _RATE * min(1.0, 1.5 * (1 - step / steps))
        flat -= rate * (direction + _DECAY / len(pieces) ** 0.75 * flat)
        norms = np.sqrt(np.square(parameters.hidden_weights).sum(axis=0))
        parameters.hidden_weights[...] *= np.maximum(0, 1 - rate * sparsity / (norms + 1e-9))
    return parameters


def gradients(parameters: SoftRuleParameters, minibatch: Minibatch) -> SoftRuleParameters:
    """Return the gradient of the weighted mean log loss. A variable `d_x` is the derivative of the loss by `x`."""
    objects, neighbours, gaps, counts, labels, weights = minibatch
    starts = counts.cumsum() - counts
    neighbours = neighbours + starts.repeat(counts)
    scores, clustered = len(parameters.score_weights), len(parameters.radii)

    # Forwards, as `SoftRules.features` does.
    hidden = np.maximum(parameters.hidden_weights @ objects + parameters.hidden_bias, 0)
    raw = parameters.score_weights @ hidden + parameters.score_bias
    amounts, memberships = np.maximum(raw, 0), logistic(raw)
    near = logistic(SHARPNESS * (parameters.radii[:, None, None] - gaps))
    of_neighbours = memberships[:clustered].take(neighbours, axis=1)
    near_members = (near * of_neighbours).sum(axis=1)
    contenders = np.concatenate([amounts, memberships[:clustered] * near_members])  # for the two kinds of maximum
    greatest = np.maximum.reduceat(contenders, starts, axis=1)
    sums = np.add.reduceat(np.concatenate([amounts, memberships]), starts, axis=1)
    pools = np.concatenate([greatest[:scores], sums, greatest[scores:]])
    odds = np.exp((parameters.rule_weights @ pools + parameters.rule_bias).clip(-20, 60))  # within float32
    total = odds.sum(axis=0)

    # Backwards. Each defect gets its piece's derivatives, but for a maximum only the defect that won it.
    d_log_odds = (total / (1 + total) - labels.astype(weights.dtype)) * weights / len(labels) * (odds / total)
    d_pools = (parameters.rule_weights.T @ d_log_odds).repeat(counts, axis=1)
    d_greatest, d_sum, d_memberships, d_cluster = np.split(d_pools, [scores, 2 * scores, 3 * scores])
    wins = contenders == greatest.repeat(counts, axis=1)
    d_cluster *= wins[scores:]
    d_of_neighbours = (d_cluster * memberships[:clustered])[:, None] * near
    d_memberships[:clustered] += d_cluster * near_members
    d_memberships[:clustered] += [
        np.bincount(neighbours.ravel(), each.ravel(), raw.shape[1]) for each in d_of_neighbours
    ]
    d_raw = (wins[:scores] * d_greatest + d_sum) * (raw > 0) + d_memberships * memberships * (1 - memberships)
    d_hidden = (parameters.score_weights.T @ d_raw) * (hidden > 0)
    return SoftRuleParameters(
        hidden_weights=d_hidden @ objects.T,
        hidden_bias=d_hidden.sum(axis=1, keepdims=True),
        score_weights=d_raw @ hidden.T,
        score_bias=d_raw.sum(axis=1, keepdims=True),
        rule_weights=d_log_odds @ pools.T,
        rule_bias=d_log_odds.sum(axis=1, keepdims=True),
        radii=SHARPNESS * (d_of_neighbours * of_neighbours * (1 - near)).sum(axis=(1, 2)),
    )
