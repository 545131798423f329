"""Connected cells that stand out are blobs, and blobs that lie close together are one defect."""

import numpy as np

from oksa_fastpath.kernels.compiled import allocating_step, step
from oksa_fastpath.kernels.vectors import (
    greatest,
    highest_bit,
    load,
    lowest_bit,
    mask_bits,
    maximum,
    minimum,
    picking,
    splat,
)
from oksa_fastpath.regions.cells import LEVEL, ROW, bit_run

ContrastLimits = tuple[float, float, float]  # the fields of a ContrastTuning, in their order

_to_the_left = picking(ROW, *range(ROW - 1))


@allocating_step
def find_blobs(
    contrast: np.ndarray, gap_y: int, gap_x: int, limits: ContrastLimits
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the cells' blob labels, each label's owner, and (owner, top, left, bottom, right) of each defect.

    Specks are dropped. Blobs whose boxes lie within the gap of each other are one defect; others stay apart.
    """
    threshold, noise_levels, least_blob = limits
    labels, boxes, weights = _label(contrast, int(max(threshold * _peak(contrast), noise_levels * LEVEL)))
    owner, heaviest = np.zeros(len(boxes), np.int32), 0
    for blob in range(1, len(boxes)):
        heaviest = max(heaviest, weights[blob])
    for blob in range(1, len(boxes)):
        if weights[blob] < least_blob * heaviest:
            continue
        owner[blob], box = blob, boxes[blob]
        for earlier in range(1, blob):
            other = boxes[earlier]
            apart_y, apart_x = max(box[1] - other[3], other[1] - box[3]), max(box[2] - other[4], other[2] - box[4])
            if owner[earlier] == earlier and apart_y <= gap_y and apart_x <= gap_x:
                box[1], box[2] = min(box[1], other[1]), min(box[2], other[2])
                box[3], box[4] = max(box[3], other[3]), max(box[4], other[4])
                for member in range(1, blob):
                    if owner[member] == earlier:
                        owner[member] = blob
    kept = 0
    for blob in range(1, len(boxes)):
        if owner[blob] == blob:
            for field in range(5):
                boxes[kept, field] = boxes[blob, field]
            kept += 1
    return labels, owner, boxes[:kept]


@step
def _peak(contrast: np.ndarray) -> int:
    """Return the highest contrast that two neighbours reach, so that one noisy cell does not set the threshold."""
    none = above = peaks = splat(np.int16(0), ROW)
    for row in range(len(contrast)):
        own = load(contrast, row * ROW, ROW)
        peaks, above = maximum(peaks, minimum(own, maximum(above, _to_the_left(own, none)))), own
    return greatest(peaks)


@allocating_step
def _label(contrast: np.ndarray, threshold: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Label connected cells over the threshold, from 1. Return the labels, their boxes and their squared contrast."""
    rows, most = len(contrast), len(contrast) * ROW // 2 + 1
    left_over, level = np.empty(rows, np.int64), splat(np.int16(threshold), ROW)
    for row in range(rows):
        left_over[row] = mask_bits(load(contrast, row * ROW, ROW) > level)
    labels, boxes, weights = (
        np.zeros(contrast.shape, np.uint16),
        np.empty((most, 5), np.int32),
        np.empty(most, np.int64),
    )
    stack, count = np.empty((2 * most, 2), np.int64), 0  # a row, and its cells that touch the blob
    for top in range(rows):
        while left_over[top]:
            count += 1
            left, bottom, right, weight = ROW, top, 0, 0
            stack[0, 0], stack[0, 1], depth = top, left_over[top] & -left_over[top], 1
            while depth:
                row, touching = stack[depth - 1, 0], stack[depth - 1, 1]
                if not left_over[row] & touching:
                    depth -= 1
                    continue
                seed = lowest_bit(left_over[row] & touching)
                start = highest_bit((~left_over[row] & bit_run(0, seed)) << 1 | 1)
                end = seed + lowest_bit(~left_over[row] >> seed)
                left_over[row] &= ~bit_run(start, end)
                left, bottom, right = min(left, start), max(bottom, row), max(right, end)
                for column in range(np.uint64(start), np.uint64(end)):
                    labels[row, column] = count
                    weight += np.int64(contrast[row, column]) * contrast[row, column]
                for beside in row - 1, row + 1:
                    if 0 <= beside < rows and left_over[beside] & bit_run(start, end):
                        stack[depth, 0], stack[depth, 1] = beside, bit_run(start, end)
                        depth += 1
            box = boxes[count]
            box[0], box[1], box[2], box[3], box[4] = count, top, left, bottom + 1, right
            weights[count] = weight
    return labels, boxes[: count + 1], weights
