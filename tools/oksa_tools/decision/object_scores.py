"""Learns from piece labels alone what each defect adds to the decision.

A small network scores every defect. The greatest and the sum of each score over a piece feed a logistic output, which
is the shape of most inspection rules: "no pore over 1.5 mm", "at most 3 scratches". The scores then serve as features.
scikit-learn has no learner for sets, so the gradient is written out here.
"""

import numpy as np

from oksa_fastpath.learners.classifier import logistic
from oksa_fastpath.learners.models.network import Network
from oksa_tools.decision.examples import Examples, at_most
from oksa_tools.decision.exports import make_network, with_scaling
from oksa_tools.decision.object_types import MIN_OBJECTS, object_scaling

HIDDEN, SCORES = 24, 6
_STEP_OBJECTS = 800
_EPOCHS, _MIN_STEPS, _MAX_STEPS = 20, 100, 3000
_RATE = 0.01
_DECAY = 20  # over the number of pieces: fewer pieces, simpler scores


def fit_object_scores(examples: Examples, pieces: np.ndarray, random: np.random.Generator) -> Network | None:
    seen = examples.counts[pieces] > 0
    pieces, weights = pieces[seen], examples.weights(pieces)[seen].astype(np.float32)
    if len(pieces) < MIN_OBJECTS or len(np.unique(examples.labels[pieces])) < 2:
        return None
    mean, gain = object_scaling(examples.objects[at_most(20_000, examples.objects_of(pieces), random)])
    shapes = (len(mean), HIDDEN), (HIDDEN,), (HIDDEN, SCORES), (SCORES,), (2, SCORES), (1,)
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    flat = np.zeros(ends[-1], np.float32)
    parameters = [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)]
    for matrix in parameters[0], parameters[2]:
        matrix[:] = random.normal(0, 0.5 / np.sqrt(len(matrix)), matrix.shape)
    parameters[3][:], parameters[4][0], parameters[4][1] = 0.1, 0.5, 0.1

    size = int(np.clip(_STEP_OBJECTS / examples.counts[pieces].mean(), 16, 128))
    steps = int(np.clip(_EPOCHS * len(pieces) / size, _MIN_STEPS, _MAX_STEPS))
    momentum, energy = np.zeros_like(flat), np.zeros_like(flat)
    for step in range(1, steps + 1):
        drawn = random.integers(len(pieces), size=size)
        objects = (examples.objects[examples.objects_of(pieces[drawn])] - mean) * gain
        counts, labels = examples.counts[pieces[drawn]], examples.labels[pieces[drawn]]
        gradient = np.concatenate(
            [part.ravel() for part in gradients(parameters, objects, counts, labels, weights[drawn])]
        )
        momentum += 0.1 * (gradient - momentum)  # AdamW
        energy += 0.01 * (gradient * gradient - energy)
        direction = momentum / (1 - 0.9**step) / (np.sqrt(energy / (1 - 0.99**step)) + 1e-8)
        flat -= _RATE * min(1.0, 2 * (1 - step / steps)) * (direction + _DECAY / len(pieces) ** 0.75 * flat)
    first, first_bias, second, second_bias, *_ = parameters
    return with_scaling(make_network([(first, first_bias), (second, second_bias)]), mean, gain)


def gradients(
    parameters: list[np.ndarray], objects: np.ndarray, counts: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> list[np.ndarray]:
    """Of the weighted mean log loss. The pieces' objects follow each other, `counts` of them each."""
    first, first_bias, second, second_bias, output, output_bias = parameters
    starts = counts.cumsum() - counts
    hidden = np.maximum(objects @ first + first_bias, 0)
    scores = np.maximum(hidden @ second + second_bias, 0)
    greatest, total = np.maximum.reduceat(scores, starts), np.add.reduceat(scores, starts)
    predicted = logistic(greatest @ output[0] + total @ output[1] + output_bias)
    error = (predicted - labels.astype(weights.dtype)) * weights / len(labels)

    wins = scores == greatest.repeat(counts, axis=0)
    at_scores = error.repeat(counts)[:, None] * (wins * output[0] + output[1]) * (scores > 0)
    at_hidden = (at_scores @ second.T) * (hidden > 0)
    at_output = np.array([error @ greatest, error @ total])
    return [
        objects.T @ at_hidden,
        at_hidden.sum(0),
        hidden.T @ at_scores,
        at_scores.sum(0),
        at_output,
        error.sum()[None],
    ]
