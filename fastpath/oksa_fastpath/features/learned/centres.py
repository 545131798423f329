"""The outlines of large defects. A block near a defect's centre sees all of it, so such blocks decide its box.

This is the decoding of FCOS (Tian and others, 2019), with each box averaged over the blocks that agree on it.
"""

import math

import numpy as np

from oksa_fastpath.features.learned_settings import DEFECT, QUARTERS, SIDES
from oksa_fastpath.kernels.compiled import allocating_kernel, step


@allocating_kernel
def boxes_by_centres(
    features: np.ndarray, zones: np.ndarray, row: int, column: int, least_vote: float, limits: tuple[float, ...]
) -> np.ndarray:
    """Return [boxes, 5]: left, top, right and bottom in blocks, and the strength, 0 to 1.

    A block's weight is suspicion * centredness ** 2, and a box's strength is its best block's suspicion *
    centredness ** power. Boxes stay within half a block of the region. `limits` are those of `CentreDecoding`.
    """
    agreement, same_iou, within, least_centredness, least_support, power = limits
    rows, columns = zones.shape
    votes, count = np.empty((rows * columns, 7)), 0  # the box; suspicion, centredness and weight
    for i in range(rows):
        for j in range(columns):
            vector = features[row + i, column + j]
            if zones[i, j] and vector[DEFECT] >= least_vote:
                for side in range(4):
                    at = (i if side % 2 else j) + 0.5 + (1 if side > 1 else -1) * max(vector[SIDES + side], 0.1)
                    votes[count, side] = min(max(at, -0.5), (rows if side % 2 else columns) + 0.5)
                centredness = 1 / (1 + math.exp(min(-vector[QUARTERS], 40.0)))
                votes[count, 4], votes[count, 5] = vector[DEFECT], centredness
                votes[count, 6] = vector[DEFECT] * centredness**2
                count += 1
    boxes, found, waiting = np.zeros((count, 5)), 0, np.ones(count, np.bool_)
    while True:
        best = -1
        for n in range(count):
            if waiting[n] and (best < 0 or votes[n, 6] > votes[best, 6]):
                best = n
        if best < 0 or (found and votes[best, 5] < least_centredness):
            return boxes[:found]
        box = boxes[found]
        _average(votes[:count], best, agreement, box)
        support = 0.0
        for n in range(count):
            shared = _shared(votes[n], box)
            same = shared > same_iou * (_area(votes[n]) + _area(box) - shared) or shared > within * _area(votes[n])
            if waiting[n] and (same or n == best):
                waiting[n], support = False, support + votes[n, 4]
        if not found or support >= least_support * _area(box) * votes[best, 4]:
            for side in range(4):
                box[side] += row if side % 2 else column
            box[4] = votes[best, 4] * votes[best, 5] ** power
            found += 1


@step
def _average(votes: np.ndarray, best: int, agreement: float, box: np.ndarray) -> None:
    """Set `box` to the weighted mean of the votes that agree with the best."""
    box[0], box[1], box[2], box[3], weight = 0, 0, 0, 0, 1e-300
    for vote in votes:
        shared = _shared(vote, votes[best])
        if shared > agreement * (_area(vote) + _area(votes[best]) - shared):
            weight += vote[6]
            for side in range(4):
                box[side] += vote[6] * vote[side]
    for side in range(4):
        box[side] /= weight


@step
def _area(box: np.ndarray) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


@step
def _shared(a: np.ndarray, b: np.ndarray) -> float:
    return max(min(a[2], b[2]) - max(a[0], b[0]), 0.0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0.0)
