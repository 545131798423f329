"""What the detector should answer for each block of a batch of crops."""

from typing import NamedTuple

import numpy as np
import torch

from oksa_fastpath.features.learned_settings import WORKING_BLOCK
from oksa_fastpath.kernels.compiled import allocating_kernel
from oksa_tools.training.learned.pictures import FIRST_DEFECT, NO_CLASS, Picture


class Targets(NamedTuple):
    """Each tensor is [crops, block rows, block columns, ...]."""

    cover: torch.Tensor  # the share of each quarter that is defect
    sides: torch.Tensor  # blocks from its centre to its defect's left, top, right and bottom
    classes: torch.Tensor  # of its defect, or NO_CLASS
    weights: torch.Tensor  # 0 without a defect; a defect's blocks sum to about 1, whatever its size
    owners: torch.Tensor  # as in `Picture.owners`: its smallest defect, or else what its middle pixel is

    def class_counts(self, class_count: int) -> np.ndarray:
        """Return about how many defects of each class the batch shows."""
        named = ((self.owners >= FIRST_DEFECT) & (self.classes != NO_CLASS)).numpy()
        return np.bincount(self.classes.numpy()[named], self.weights.numpy()[named], class_count)


def make_targets(crops: list[Picture], whole_boxes: bool) -> Targets:
    """With `whole_boxes` the sides are those of each mark's box, and else of its pixels that no other one hides."""
    grid = len(crops), *(side // WORKING_BLOCK for side in crops[0].owners.shape)
    cover, sides = np.zeros((2, *grid, 4), np.float32)
    classes, weights, owners = np.zeros(grid, np.int64), np.zeros(grid, np.float32), np.zeros(grid, np.int64)
    for n, crop in enumerate(crops):
        marks = np.array([(*mark.box, mark.area, mark.number) for mark in crop.marks], float).reshape(-1, 6)
        _fill_targets(crop.owners, marks, whole_boxes, cover[n], sides[n], classes[n], weights[n], owners[n])
    return Targets(*map(torch.from_numpy, (cover, sides, classes, weights, owners)))


@allocating_kernel
def _fill_targets(
    pixel_owners: np.ndarray,
    marks: np.ndarray,
    whole_boxes: bool,
    cover: np.ndarray,
    sides: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    owners: np.ndarray,
) -> None:
    """`marks` holds x, y, width, height, area and class. Bounds count outwards: -left, -top, right and bottom."""
    bounds, (rows, columns), half = np.full((len(marks), 4), -1e9), pixel_owners.shape, WORKING_BLOCK // 2
    for y in range(rows if len(marks) else 0):
        for x in range(columns):
            owner = np.int64(pixel_owners[y, x])
            if owner >= FIRST_DEFECT:
                for side, outward in enumerate((-x, -y, x + 1, y + 1)):
                    bounds[owner - FIRST_DEFECT, side] = max(bounds[owner - FIRST_DEFECT, side], outward)
                row, column = y // WORKING_BLOCK, x // WORKING_BLOCK
                cover[row, column, y // half % 2 * 2 + x // half % 2] += 1 / half**2
                owners[row, column] = max(owners[row, column], owner)
    for index in range(len(marks) if whole_boxes else 0):
        for axis in range(2):
            bounds[index, axis] = -max(marks[index, axis], 0)
            bounds[index, axis + 2] = min(marks[index, axis] + marks[index, axis + 2], rows if axis else columns)
    for row in range(owners.shape[0]):
        for column in range(owners.shape[1]):
            index = owners[row, column] - FIRST_DEFECT
            if index < 0:
                owners[row, column] = pixel_owners[row * WORKING_BLOCK + half, column * WORKING_BLOCK + half]
                continue
            classes[row, column] = marks[index, 5]
            weights[row, column] = WORKING_BLOCK**2 / (marks[index, 4] + WORKING_BLOCK**2)
            for side, centre in enumerate((-column - 0.5, -row - 0.5, column + 0.5, row + 0.5)):
                sides[row, column, side] = bounds[index, side] / WORKING_BLOCK - centre
