"""The recognition map, and the class of each of its nodes."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from oksa_fastpath.networks.dense import DenseNetwork
from oksa_fastpath.networks.layers import Layer
from oksa_fastpath.recipe.maps import Map
from oksa_fastpath.regions.region import PixelBox
from oksa_tools.training.blocks import SOUND
from oksa_tools.training.candidates import Candidates
from oksa_tools.training.distance import affine, chain, fit_perceptron, plain_space, principal_axes
from oksa_tools.training.mapping import Layout
from oksa_tools.training.passes import Passes, TrainingImage
from oksa_tools.training.thumbnails import RECOGNITION_SIDE, around_defect, with_thumbnails

_HIDDEN = (64,)
_DIMENSIONS = 12
_LOOKS, _LOOKS_SPREAD = 4, 0.7  # dimensions that order the samples within a class, and their spread in logits


def plain_candidate_space(candidates: Candidates) -> list[Layer]:
    """Return an embedding that needs no labels: the descriptions' principal axes."""
    return plain_space(candidates.features, None, _DIMENSIONS)


def learn_candidate_space(
    candidates: Candidates, class_count: int, seed: int, progress: Callable[[float], None]
) -> tuple[list[Layer], np.ndarray]:
    """Return layers for the map, and each candidate's membership [candidates, classes] to name the nodes by."""
    membership = np.eye(class_count, dtype=np.float32)[candidates.truth]
    present = np.unique(candidates.truth)
    if len(present) < 2:
        return plain_candidate_space(candidates), membership
    steps = int(np.clip(len(candidates.truth) // 4, 400, 4000))
    decay = float(np.clip(5000 / len(candidates.truth), 0.3, 3))
    *inner, last = fit_perceptron(candidates.features, candidates.truth, None, _HIDDEN, steps, decay, seed, progress)
    if len(present) == 2:  # one logit: give each class its half
        last = chain(last, affine(np.array([[-0.5, 0.5]]), np.zeros(2)))
    opinion = softmax(DenseNetwork([*inner, last])(candidates.features), axis=1)
    # The perceptron's opinion steadies the vote of a node with few samples.
    membership[:, present] += opinion
    # Only the likely classes' logits should count in a distance, so those well below the mean are cut off at 0.
    classes = chain(last, affine(np.eye(len(present)) - opinion.mean(axis=0)[:, None], np.ones(len(present))))
    hidden = np.maximum(DenseNetwork(inner)(candidates.features), 0)
    looks = principal_axes(hidden, None, _LOOKS)
    scale = _LOOKS_SPREAD / np.sqrt((hidden @ looks.weights).var(axis=0).sum() + 1e-9)
    lifted = scale * looks.bias + 10 * _LOOKS_SPREAD  # clear of the cut
    both = affine(np.hstack([classes.weights, scale * looks.weights]), np.append(classes.bias, lifted))
    return [*inner, both, affine(np.eye(len(both.bias)), np.zeros(len(both.bias)))], membership / 2


def balancing_weights(classes: np.ndarray) -> np.ndarray:
    """A rare class gets more of the map than its number would give it, though less than a common one."""
    return np.asarray(np.bincount(classes)[classes] ** -0.5)


def name_nodes(shares: np.ndarray, threshold: float) -> bytes:
    """Return each node's likeliest defect class, or sound where defects are less than `threshold` of its samples."""
    defect = 1 + shares[:, 1:].argmax(axis=1)
    return np.where(1 - shares[:, SOUND] >= threshold, defect, SOUND).astype(np.uint8).tobytes()


def with_defect_thumbnails(trained: Map, layout: Layout, candidates: Candidates, block: int, passes: Passes) -> Map:
    """Return the recognition map with pictures of each node's candidates."""

    def locate(index: int) -> tuple[TrainingImage, PixelBox]:
        image, bbox = candidates.places[index]
        return image, around_defect(bbox, block)

    return with_thumbnails(trained, layout, locate, RECOGNITION_SIDE, passes)
