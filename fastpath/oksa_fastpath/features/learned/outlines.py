"""A region's outlines. Each block says where its defect's sides lie; blocks that agree are one defect."""

import math
from typing import NamedTuple

import numpy as np
from msgspec import structs

from oksa_fastpath.features.learned.centres import boxes_by_centres
from oksa_fastpath.features.learned_settings import DEFECT, QUARTERS, SIDES, CentreDecoding, LearnedTuning
from oksa_fastpath.kernels.compiled import allocating_kernel, kernel, step
from oksa_fastpath.kernels.union_find import find_root
from oksa_fastpath.regions.region import BlockBounds, Region
from oksa_fastpath.regions.zones import Zone

_SUSPECT = int(Zone.SUSPECT)
_MASK_CELLS = 4  # along a block


class FoundBox(NamedTuple):
    """A suspected defect, as the detector sees it."""

    bounds: BlockBounds
    mask: np.ndarray | None = None  # only for whole blocks in which the detector sees nothing
    strength: float | None = None  # 0 to 1, where it is not the suspicion of the box's surest blocks


def find_boxes(
    features: np.ndarray, region: Region, tuning: LearnedTuning, centres: CentreDecoding | None = None
) -> list[FoundBox]:
    """Return the box of each defect in a region, and at least one.

    Suspect blocks in and beside which the detector sees nothing were painted so, or are unknown. They count whole.
    """
    voting = tuning.least_vote, tuning.agreement, tuning.agreement_range
    shaping = tuning.least_peak, tuning.merge_overlap, tuning.overhang, tuning.growth
    boxes, unseen = np.empty((region.zones.size, 4)), np.empty(region.zones.shape, np.bool_)
    count, any_unseen = _find_boxes(features, region.zones, region.row, region.column, voting, shaping, boxes, unseen)
    if centres and max(region.zones.shape) <= centres.longest:
        limits = structs.astuple(centres)[1:]
        centred = boxes_by_centres(features, region.zones, region.row, region.column, tuning.least_vote, limits)
        found = [FoundBox(tuple(box[:4]), None, box[4]) for box in centred.tolist()]
    else:
        found = [FoundBox(tuple(box)) for box in boxes[:count].tolist()]
    if not found or any_unseen:
        mask = unseen if found else region.zones > 0
        ys, xs = np.nonzero(mask)
        top, left, bottom, right = int(ys.min()), int(xs.min()), int(ys.max()) + 1, int(xs.max()) + 1
        x, y = float(region.column), float(region.row)
        box = x + left, y + top, x + right, y + bottom
        found.append(FoundBox(box, mask[top:bottom, left:right]))
    return found


@kernel
def peak_suspicion(features: np.ndarray, box: BlockBounds, count: int) -> float:
    """Return the suspicion at the mean logit of the `count` surest blocks in a box, or in and beside it if several."""
    rows, columns, _ = features.shape
    total, last, last_at, beside = 0.0, 2.0, -1, int(count > 1)
    for _ in range(count):
        best, best_at = 0.0, -1
        for row in range(max(int(box[1]) - beside, 0), min(math.ceil(box[3]) + beside, rows)):
            for column in range(max(int(box[0]) - beside, 0), min(math.ceil(box[2]) + beside, columns)):
                value, at = features[row, column, DEFECT], row * columns + column
                if value > best and (value < last or (value == last and at > last_at)):
                    best, best_at = value, at
        total, last, last_at = total + logit(best), best, best_at
    return 1 / (1 + math.exp(-total / count))


@step
def logit(chance: float) -> float:
    """Return log(chance / (1 - chance)), which stays finite at 0 and 1."""
    return math.log((chance + 1e-7) / (1 + 1e-7 - chance))


@allocating_kernel
def _find_boxes(
    features: np.ndarray,
    zones: np.ndarray,
    row: int,
    column: int,
    voting: tuple[float, float, float],
    shaping: tuple[float, float, float, float],
    votes: np.ndarray,
    unseen: np.ndarray,
) -> tuple[int, bool]:
    """Leave the boxes at the start of `votes`. Return their count, and whether any suspect block is `unseen`.

    side = sum(w * vote) / sum(w) over a group of agreeing blocks, with w = suspicion ** 4 * exp(blocks outwards)
    """
    least_vote, agreement, agreement_range = voting
    least_peak, merge_overlap, overhang, growth = shaping
    rows, columns = zones.shape
    suspicion = np.zeros(rows * columns)  # 0 for a block that has no vote
    owner = np.empty(rows * columns, np.int64)
    highest = 0.0
    for i in range(rows):
        for j in range(columns):
            n, vector = i * columns + j, features[row + i, column + j]
            owner[n], unseen[i, j] = n, zones[i, j] == _SUSPECT and vector[DEFECT] < least_vote / 4
            if not zones[i, j] or vector[DEFECT] < least_vote:
                continue
            suspicion[n], highest = vector[DEFECT], max(highest, vector[DEFECT])
            for side in range(4):
                votes[n, side] = (i if side % 2 else j) + 0.5 + (1 if side > 1 else -1) * vector[SIDES + side]
            for y, x in (i, j - 1), (i - 1, j - 1), (i - 1, j), (i - 1, j + 1):
                m = y * columns + x
                if (
                    y >= 0
                    and 0 <= x < columns
                    and suspicion[m]
                    and _agree(votes[n], votes[m], j + x, i + y, agreement, agreement_range)
                ):
                    owner[find_root(owner, n)] = find_root(owner, m)
    peaks, sums, weights = np.zeros(len(owner)), np.zeros(votes.shape), np.zeros(votes.shape)
    nearest = np.full(votes.shape, -1e9)
    for n in range(len(owner)):
        if suspicion[n]:
            for i in range(max(n // columns - 1, 0), min(n // columns + 2, rows)):
                for j in range(max(n % columns - 1, 0), min(n % columns + 2, columns)):
                    unseen[i, j] = False
            group = find_root(owner, n)
            peaks[group] = max(peaks[group], suspicion[n])
            sureness = 4 * math.log(suspicion[n])
            for side in range(4):
                outward = (n // columns if side % 2 else n % columns) * (1 if side > 1 else -1)
                score, before = outward + sureness, nearest[group, side]
                best, lesser = max(before, score), math.exp(-abs(score - before))
                kept, weight = (lesser, 1.0) if score > before else (1.0, lesser)
                sums[group, side] = sums[group, side] * kept + votes[n, side] * weight
                weights[group, side] = weights[group, side] * kept + weight
                nearest[group, side] = best
    count = 0
    for group in range(len(owner)):
        if peaks[group] and peaks[group] >= least_peak * highest:
            for side in range(4):
                at = sums[group, side] / weights[group, side] + (growth if side > 1 else -growth)
                at = min(max(at, -overhang), (rows if side % 2 else columns) + overhang)
                votes[count, side] = at + (row if side % 2 else column)
            count = _join_last(votes, count, merge_overlap)
    return count, bool(unseen.any())


@step
def _agree(a: np.ndarray, b: np.ndarray, columns_sum: int, rows_sum: int, agreement: float, extent: float) -> bool:
    """Return whether the IoU of two neighbours' boxes, cut to `extent` blocks around them, is above `agreement`."""
    shared = area_a = area_b = 1.0
    for axis in range(2):
        low = ((rows_sum if axis else columns_sum) + 1) / 2 - extent
        high = low + 2 * extent
        a0, a1, b0, b1 = max(a[axis], low), min(a[axis + 2], high), max(b[axis], low), min(b[axis + 2], high)
        shared *= max(min(a1, b1) - max(a0, b0), 0.0)
        area_a, area_b = area_a * (a1 - a0), area_b * (b1 - b0)
    return shared > agreement * (area_a + area_b - shared)


@step
def _join_last(boxes: np.ndarray, last: int, merge_overlap: float) -> int:
    """Join box `last` to an earlier one that it overlaps enough, and return the count of boxes."""
    a = boxes[last]
    for b in boxes[:last]:
        shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0.0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0.0)
        if shared >= merge_overlap * min((a[2] - a[0]) * (a[3] - a[1]), (b[2] - b[0]) * (b[3] - b[1])):
            b[0], b[1], b[2], b[3] = min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])
            return last
    return last + 1


@allocating_kernel
def mask_of(features: np.ndarray, box: BlockBounds, by_quarters: bool) -> np.ndarray:
    """Return a bool grid over the box, set in the cells that the detector takes for part of a defect."""
    x, y, width, height = box[0], box[1], box[2] - box[0], box[3] - box[1]
    rows, columns = math.ceil(height * _MASK_CELLS), math.ceil(width * _MASK_CELLS)
    scores, highest = np.zeros((rows, columns)), -1e9
    for i in range(rows):
        down = int(2 * (y + (i + 0.5) * height / rows))
        for j in range(columns):
            across = int(2 * (x + (j + 0.5) * width / columns))
            vector = features[down // 2, across // 2]
            scores[i, j] = vector[QUARTERS + down % 2 * 2 + across % 2] if by_quarters else logit(vector[DEFECT])
            highest = max(highest, scores[i, j])
    mask = np.empty((rows, columns), np.bool_)
    for i in range(rows):
        for j in range(columns):
            mask[i, j] = scores[i, j] > min(0.0, highest - 1)  # a faint defect keeps its likeliest cells
    return mask
