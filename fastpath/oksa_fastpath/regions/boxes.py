"""Plain geometry of boxes in px, and of the masks that are stretched over them."""

import numpy as np

from oksa_fastpath.regions.region import Finding, PixelBox
from oksa_fastpath.result import Defect

REACH = 8  # px by which two boxes of one thing may differ
MOSTLY = 0.7  # of a box, that must lie within another for the two to be of one thing


def share_within(box: PixelBox, other: PixelBox) -> float:
    """Return the share of a box that lies within REACH of another."""
    length = min(box[1] + box[3], other[1] + other[3] + REACH) - max(box[1], other[1] - REACH)
    if length <= 0:
        return 0
    width = min(box[0] + box[2], other[0] + other[2] + REACH) - max(box[0], other[0] - REACH)
    return max(width, 0) * length / (box[2] * box[3])


def near(box: PixelBox, defects: list[Defect]) -> list[Defect]:
    """Return the defects that may lie within REACH of a box, as their rows do."""
    top, bottom = box[1] - REACH, box[1] + box[3] + REACH
    return [each for each in defects if (own := each.bbox)[1] < bottom and own[1] + own[3] > top]


def finding_of_mask(name: str, box: PixelBox, mask: np.ndarray) -> Finding:
    """Return the finding that a bool mask over a box shows, in a box of its own. The mask must not be empty."""
    (rows, columns), (x, y, width, length) = mask.shape, box
    down, across = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    top, bottom, left, right = int(down[0]), int(down[-1]) + 1, int(across[0]), int(across[-1]) + 1
    start_x, start_y = left * width // columns, top * length // rows
    own = x + start_x, y + start_y, right * width // columns - start_x, max(bottom * length // rows - start_y, 1)
    area = int(np.count_nonzero(mask)) / mask.size * width * length
    return Finding(name, own, mask[top:bottom, left:right].copy(), area)
