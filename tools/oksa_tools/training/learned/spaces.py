"""The spaces that the two maps lie in. Suspicion counts most, then the class, then the look."""

import numpy as np

from oksa_fastpath.features.learned.detector import APPEARANCE
from oksa_fastpath.features.learned_settings import CLASSES, DEFECT, LearnedSettings
from oksa_fastpath.networks.layers import Layer
from oksa_tools.training.distance import affine

_CLASS_DIMENSIONS = 3  # on the detection map, where each dimension costs time for every block
_BLOCK_CLASS, _BLOCK_LOOKS = 0.4, np.array([0.35, 0.7, 1.0, 0.3])
_CERTAINTY, _CANDIDATE_CLASS, _CANDIDATE_LOOKS, _CANDIDATE_SIZE = 2.0, 0.3, 0.3 * _BLOCK_LOOKS, 0.02
_TOLERANCE, _EXCESS = 0.07, 12  # how far a look may leave its range in training, and its weight beyond that


def detection_space(settings: LearnedSettings) -> list[Layer]:
    """Return the embedding of a block's suspicion, its likely class and its appearance."""
    count = len(settings.classes)
    # Classes that the detector scores alike lie near each other.
    scoring = settings.detector[-1].weights[0, 0, :, CLASSES : CLASSES + count].T.astype(float)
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


def recognition_space(class_count: int, descriptions: np.ndarray) -> list[Layer]:
    """Return the embedding of descriptions. Appearance counts little within their range, and much past it."""
    classes, sizes = [_CANDIDATE_CLASS] * class_count, [_CANDIDATE_SIZE] * 2
    scaling = np.diag([_CERTAINTY, *classes, *_CANDIDATE_LOOKS, *sizes])
    each = np.eye(len(scaling))
    looks = each[:, 1 + len(classes) : -len(sizes)]
    seen = descriptions @ looks
    # Negative values become 0 between the layers, which leaves each feature's two signs, and each look's excess.
    bias = np.concatenate([np.zeros(2 * len(each)), -seen.max(axis=0) - _TOLERANCE, seen.min(axis=0) - _TOLERANCE])
    parts = affine(np.hstack([each, -each, looks, -looks]), bias)
    return [parts, affine(np.vstack([scaling, -scaling, _EXCESS * looks.T, -_EXCESS * looks.T]), np.zeros(len(each)))]
