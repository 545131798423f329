"""The detection map, and the boundaries proposed for it."""

from collections.abc import Callable

import numpy as np

from oksa_fastpath.networks.dense import DenseNetwork
from oksa_fastpath.networks.layers import Layer
from oksa_fastpath.recipe.maps import Map
from oksa_fastpath.regions.region import PixelBox
from oksa_tools.datasets import Sample
from oksa_tools.training.blocks import SOUND, UNSURE, Blocks
from oksa_tools.training.distance import affine, fit_perceptron, plain_space, principal_axes, whitened_space
from oksa_tools.training.mapping import Layout, share_with_the_rare
from oksa_tools.training.passes import Passes, TrainingImage
from oksa_tools.training.thumbnails import DETECTION_SIDE, around_block, with_thumbnails

_LEARNED_DIMENSIONS, _PLAIN_DIMENSIONS = 8, 16
_LOOKS = 0.45  # the spread of the looks on a learned map, against that of the suspicion
_UNUSUAL_SHARE = 0.019  # of the surface is proposed as suspect when there are no labels
UNUSUAL_THRESHOLD = 0.5


def learn_space(
    blocks: Blocks, hidden_units: tuple[int, ...], seed: int, progress: Callable[[float], None]
) -> tuple[list[Layer], np.ndarray]:
    """Return layers whose first output is a defect's logit and the rest the appearance, and each block's logit."""
    sure = blocks[blocks.truth != UNSURE]
    flags = np.column_stack([sure.truth > SOUND, *(sure.truth == c for c in np.unique(sure.truth[sure.truth > SOUND]))])
    # Sound blocks count as they were drawn, which favours the hard ones.
    weights = np.where(sure.truth > SOUND, sure.importance, 1).astype(np.float64)
    steps = int(np.clip(2 * (sure.truth > SOUND).sum(), 1000, 12_000))
    *inner, last = fit_perceptron(sure.features, flags, weights, hidden_units, steps, 0.01, seed, progress)
    hidden = np.maximum(DenseNetwork(inner)(blocks.features), 0)
    logit = hidden @ last.weights[:, 0] + last.bias[0]
    weights = share_with_the_rare(logit, blocks.stands_for)
    # The looks are what is left of the last hidden layer once the logit is known.
    covariance = np.cov(np.column_stack([hidden, logit]).T, aweights=weights)
    without_logit = np.eye(hidden.shape[1]) - np.outer(
        last.weights[:, 0], covariance[-1, :-1] / (covariance[-1, -1] + 1e-9)
    )
    rest = hidden @ without_logit.astype(np.float32)
    looks = principal_axes(rest, weights, _LEARNED_DIMENSIONS - 1)
    spread = np.average(np.square(rest @ looks.weights + looks.bias).sum(axis=1), weights=weights)
    scale = _LOOKS * np.sqrt(covariance[-1, -1] / (spread + 1e-9))
    output = affine(
        np.column_stack([last.weights[:, 0], scale * without_logit @ looks.weights]),
        np.append(last.bias[0], scale * looks.bias),
    )
    return [*inner, output], logit


def plain_block_space(blocks: Blocks, salience: np.ndarray | None) -> tuple[list[Layer], np.ndarray]:
    """Return layers that need no labels, and how unusual each block is."""
    usual = plain_space(blocks.features, blocks.stands_for, _PLAIN_DIMENSIONS, salience)
    weights = share_with_the_rare(_unusualness(DenseNetwork(usual)(blocks.features), blocks), blocks.stands_for)
    embedding = plain_space(blocks.features, weights, _PLAIN_DIMENSIONS, salience)
    return embedding, _unusualness(DenseNetwork(embedding)(blocks.features), blocks)


def good_block_space(blocks: Blocks) -> tuple[list[Layer], np.ndarray]:
    """The same for good pieces alone: what a defect will look like is not known, so no direction is dropped."""
    embedding = whitened_space(blocks.features, blocks.stands_for)
    return embedding, _unusualness(DenseNetwork(embedding)(blocks.features), blocks)


def _unusualness(vectors: np.ndarray, blocks: Blocks) -> np.ndarray:
    centre = np.average(vectors, 0, blocks.stands_for)
    return np.asarray(np.linalg.norm(vectors - centre, axis=1))


def labelled_suspicion(layout: Layout, blocks: Blocks) -> np.ndarray:
    """Return the share of defects among each node's blocks."""
    weights = blocks.importance * (blocks.truth != UNSURE)
    return layout.means((blocks.truth > SOUND)[:, None], weights, borrowed=3)[:, 0]


def unusual_suspicion(layout: Layout, blocks: Blocks, unusualness: np.ndarray) -> np.ndarray:
    """Return 1 / (1 + rarer / _UNUSUAL_SHARE), where `rarer` is the share of the surface on more unusual nodes."""
    order = np.argsort(-layout.means(unusualness[:, None], blocks.stands_for)[:, 0], kind="stable")
    hits = np.bincount(layout.nodes, blocks.stands_for, len(order))[order]
    rarer = np.empty(len(order))
    rarer[order] = (np.cumsum(hits) - hits / 2) / hits.sum()
    return 1 / (1 + rarer / _UNUSUAL_SHARE)


def with_block_thumbnails(
    trained: Map, layout: Layout, blocks: Blocks, samples: list[Sample], block: int, passes: Passes
) -> Map:
    """Return the detection map with pictures of each node's blocks."""

    def locate(index: int) -> tuple[TrainingImage, PixelBox]:
        image, row, column = blocks.places[index].tolist()
        return TrainingImage(samples[image]), around_block(row, column, block)

    return with_thumbnails(trained, layout, locate, DETECTION_SIDE, passes)
