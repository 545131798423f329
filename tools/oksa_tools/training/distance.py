"""The space that a map lies in: principal axes without labels, a small perceptron's with them."""

import warnings
from collections.abc import Callable

import numpy as np

from oksa_fastpath.networks.dense import DenseNetwork
from oksa_fastpath.networks.layers import Layer

_BATCH = 256


def affine(weights: np.ndarray, bias: np.ndarray) -> Layer:
    """Return a dense layer in the types that a recipe stores."""
    return Layer(np.ascontiguousarray(weights, np.float32), np.ascontiguousarray(bias, np.float32))


def chain(first: Layer, second: Layer) -> Layer:
    """Return one layer that does both, with no ReLU between them."""
    return affine(first.weights @ second.weights, first.bias @ second.weights + second.bias)


def standardiser(features: np.ndarray, weights: np.ndarray | None = None) -> Layer:
    """Return a layer that gives each feature a mean of 0 and a spread of 1."""
    mean = np.average(features, 0, weights)
    spread = np.sqrt(np.average(np.square(features - mean), 0, weights))
    # A feature that hardly varies in training must not swamp the rest when it does.
    scale = 1 / np.maximum(spread, max(1e-3 * np.median(spread), 1e-6))
    return affine(np.diag(scale), -mean * scale)


def principal_axes(vectors: np.ndarray, weights: np.ndarray | None, dimensions: int) -> Layer:
    """Return a layer that projects on the leading principal axes of weighted vectors."""
    mean = np.average(vectors, 0, weights)
    _, axes = np.linalg.eigh(np.atleast_2d(np.cov(vectors.T, aweights=weights, ddof=0)))
    axes = axes[:, ::-1][:, :dimensions]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(axes.shape[1])])
    return affine(axes, -mean @ axes)


def plain_space(
    features: np.ndarray, weights: np.ndarray | None, dimensions: int, salience: np.ndarray | None = None
) -> list[Layer]:
    """Return the principal axes of the features, once these are scaled by their salience or else standardised."""
    scaling = (
        standardiser(features, weights) if salience is None else affine(np.diag(salience), np.zeros(len(salience)))
    )
    return [chain(scaling, principal_axes(DenseNetwork([scaling])(features), weights, dimensions))]


def whitened_space(features: np.ndarray, weights: np.ndarray) -> list[Layer]:
    """Every direction gets the same spread, so that one in which the samples hardly vary shows a change at once."""
    axes = principal_axes(features, weights, features.shape[1])
    variances = np.average(np.square(DenseNetwork([axes])(features)), 0, weights)
    scale = 1 / np.sqrt(variances + 1e-3 * variances.mean() + 1e-12)
    return [affine(axes.weights * scale, axes.bias * scale)]


def fit_perceptron(
    features: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None,
    hidden: tuple[int, ...],
    steps: int,
    decay: float,
    seed: int,
    progress: Callable[[float], None],
) -> list[Layer]:
    """Return layers from features to logits. `targets` holds class numbers, or one column of flags for each logit."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    scaling = standardiser(features)
    scaled = DenseNetwork([scaling])(features)
    rng = np.random.default_rng(seed)
    chances = None if weights is None else weights / weights.sum()
    network = MLPClassifier(hidden, alpha=decay, batch_size=_BATCH, random_state=seed, shuffle=False)
    network.set_params(warm_start=True, max_iter=1)
    one_of_each = np.unique(targets, axis=0, return_index=True)[1]  # each round must see every class
    rounds = 20
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for done in range(rounds):
            drawn = rng.choice(len(scaled), _BATCH * max(steps // rounds, 1), p=chances)
            network.learning_rate_init = 6e-3 * (1 + np.cos(np.pi * done / rounds)) / 2
            drawn[: len(one_of_each)] = one_of_each
            network.fit(scaled[drawn], targets[drawn])
            progress((done + 1) / rounds)
    first, *rest = (affine(*layer) for layer in zip(network.coefs_, network.intercepts_, strict=True))
    return [chain(scaling, first), *rest]
