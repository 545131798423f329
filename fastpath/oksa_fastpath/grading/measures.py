"""The measures that limits are set on. Each returns its value, and the defects that make it up."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from operator import attrgetter

import numpy as np
from msgspec import Struct

_CLUSTER_BATCH = 64  # defects whose neighbours are counted in one NumPy call; it changes the time, not the result


class DefectGeometry(Struct, gc=False):
    """The position and size of a defect as the rules see them, in mm."""

    index: int  # among the result's defects
    face: int
    x: float  # from the face's left edge to the defect's box
    y: float  # from the leading end to the box
    width: float  # across the piece
    length: float  # along the piece
    size: float  # the longer side of the box
    area: float  # of the outline, in mm2


Measured = tuple[float, Sequence[DefectGeometry]]


def largest(defects: Sequence[DefectGeometry], quantity: Callable[[DefectGeometry], float]) -> Measured:
    """Return the greatest `quantity` of any one defect."""
    worst = max(defects, key=quantity)
    return quantity(worst), [worst]


def worst_window(defects: Sequence[DefectGeometry], weights: Sequence[float], window_mm: float) -> Measured:
    """Return the greatest sum of weights over the defects that one stretch of `window_mm` touches.

    The window slides along the piece. A defect enters it when the window starts at `y - window_mm`, and leaves it when
    the window starts at `y + length`. So the sums are a running total over those events.
    """
    # The sort is stable, so at one position the defects leave before others enter.
    positions = [defect.y + defect.length for defect in defects] + [defect.y - window_mm for defect in defects]
    changes = [-weight for weight in weights] + list(weights)
    events = sorted(range(len(positions)), key=positions.__getitem__)
    sums = list(accumulate([changes[event] for event in events]))
    greatest = max(sums)
    start = positions[events[sums.index(greatest)]]
    return greatest, [defect for defect in defects if defect.y - window_mm <= start < defect.y + defect.length]


def worst_cluster(defects: Sequence[DefectGeometry], within_mm: float) -> Measured:
    """Return the most defects whose boxes lie within `within_mm` of one defect's box, that one included."""
    defects = sorted(defects, key=attrgetter("y"))
    starts = np.array([[defect.x for defect in defects], [defect.y for defect in defects]], float)
    extents = np.array([[defect.width for defect in defects], [defect.length for defect in defects]], float)
    ends = starts + extents
    tops, bottoms = starts[1], ends[1]
    worst = np.empty(0, np.intp)
    for first in range(0, len(defects), _CLUSTER_BATCH):
        batch = slice(first, first + _CLUSTER_BATCH)
        # A batch is compared only with the defects on its own stretch, so the time grows with the piece's length.
        others = np.flatnonzero((bottoms >= tops[first] - within_mm) & (tops <= bottoms[batch].max() + within_mm))
        ahead = starts[:, None, others] - ends[:, batch, None]  # [across and along, batch, others]
        behind = starts[:, batch, None] - ends[:, None, others]
        squared_gaps = np.square(np.maximum(np.maximum(ahead, behind), 0))
        near = squared_gaps[0] + squared_gaps[1] <= within_mm * within_mm
        cluster = others[near[near.sum(axis=1).argmax()]]
        if len(cluster) > len(worst):
            worst = cluster
    return len(worst), [defects[index] for index in worst.tolist()]
