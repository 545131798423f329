"""The spaces that the two maps lie in. Suspicion counts most, then the class, then the look."""

import numpy as np

from oksa_fastpath.features.learned.inputs import APPEARANCE
from oksa_fastpath.features.learned_settings import CLASSES, DEFECT, LearnedSettings
from oksa_fastpath.networks.layers import Layer
from oksa_tools.training.distance import affine, plain_space

_CLASS_DIMENSIONS = 3  # on the detection map, where each dimension costs time for every block
_BLOCK_CLASS, _BLOCK_LOOKS = 0.4, np.array([0.35, 0.7, 1.0, 0.3])
_CERTAINTY, _CANDIDATE_CLASS, _CANDIDATE_LOOKS, _CANDIDATE_SIZE = 2.0, 0.3, 0.3 * _BLOCK_LOOKS, 0.02
_TOLERANCE, _EXCESS = 0.07, 12  # how far a look may leave its range in training, and its weight beyond that
_LOOK_DIMENSIONS, _LOOK_SPREAD = 6, 0.3
_SURE_AND_UNNAMED, _UNKNOWN_WEIGHT = 1.5, 1000


def detection_space(settings: LearnedSettings) -> list[Layer]:
    """Return the embedding of a block's suspicion, its likely class and its appearance."""
    assert settings.block_head
    count = len(settings.classes)
    # Classes that the detector scores alike lie near each other.
    scoring = settings.block_head.layers[-1].weights[:, CLASSES:].T.astype(float)
    axes, spreads, _ = np.linalg.svd(scoring - scoring.mean(axis=0), full_matrices=False)
    places = (axes * spreads)[:, : min(_CLASS_DIMENSIONS, count - 1)]
    weights = np.zeros((CLASSES + count + len(APPEARANCE), 1 + places.shape[1] + len(APPEARANCE)))
    weights[DEFECT, 0] = 1
    weights[CLASSES : -len(APPEARANCE), 1 : -len(APPEARANCE)] = places / (
        np.linalg.norm(places, axis=1, keepdims=True) + 1e-9
    )
    weights[CLASSES:] *= _BLOCK_CLASS
    weights[-len(APPEARANCE) :, -len(APPEARANCE) :] = np.diag(_BLOCK_LOOKS)
    return [affine(weights, np.zeros(weights.shape[1]))]


def recognition_space(settings: LearnedSettings, descriptions: np.ndarray, unnamed: int | None) -> list[Layer]:
    """Return the embedding of descriptions. Appearance counts little within their range, and much past it.

    With the number of the `unnamed` class, its `unknown_excess` counts so much that any of it is far from every node.
    """
    count, each = len(settings.classes), np.eye(descriptions.shape[1])
    own = [_CERTAINTY, *[_CANDIDATE_CLASS] * count, *_CANDIDATE_LOOKS, *[_CANDIDATE_SIZE] * 2]
    scaling = each[:, : len(own)] * own
    if settings.describes_look:  # It orders the defects that have no class, for painting.
        look = plain_space(descriptions[:, len(own) :], None, _LOOK_DIMENSIONS)[0].weights
        scaling = np.hstack([scaling, each[:, len(own) :] @ look * _LOOK_SPREAD / np.sqrt(len(look))])
    appearance = each[:, 1 + count : 1 + count + len(APPEARANCE)]
    seen = descriptions @ appearance
    # Negative values become 0 between the layers, which leaves each feature's two signs, and each excess.
    beyond = [appearance, -appearance]
    limits = [seen.max(axis=0) + _TOLERANCE, _TOLERANCE - seen.min(axis=0)]
    effects = [_EXCESS * appearance.T[:, : scaling.shape[1]], -_EXCESS * appearance.T[:, : scaling.shape[1]]]
    if unnamed is not None:
        beyond.append(each[:, :1] + each[:, 1 + unnamed, None])
        limits.append([_SURE_AND_UNNAMED])
        effects.append(_UNKNOWN_WEIGHT * each[:1, : scaling.shape[1]])
    signs = affine(np.hstack([each, -each, *beyond]), -np.concatenate([np.zeros(2 * len(each)), *limits]))
    return [signs, affine(np.vstack([scaling, -scaling, *effects]), np.zeros(scaling.shape[1]))]


def unknown_excess(descriptions: np.ndarray, unnamed: int) -> np.ndarray:
    """Return certainty + the share of the unnamed class - 1.5. With one class it is above 0 from a certainty of 0.5."""
    return np.asarray(descriptions[:, 0] + descriptions[:, 1 + unnamed] - _SURE_AND_UNNAMED)
