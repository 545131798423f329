"""The measures that limits are set on. Each gives its value and the defects that make it up."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

import numpy as np


class Mark(NamedTuple):
    """A defect as the rules see it, in mm."""

    number: int  # its index in the result's defects
    face: int
    x: float
    y: float
    width: float
    length: float
    size: float  # the longer side
    area: float


Measured = tuple[float, Sequence[Mark]]


def largest(marks: Sequence[Mark], quantity: Callable[[Mark], float]) -> Measured:
    worst = max(marks, key=quantity)
    return quantity(worst), [worst]


def worst_window(marks: Sequence[Mark], weights: Sequence[float], window: float) -> Measured:
    """The greatest sum over the defects that any one stretch of the piece touches."""
    # A window that starts between y - window and y + length touches a defect. Leaving sorts before entering.
    places = [mark.y + mark.length for mark in marks] + [mark.y - window for mark in marks]
    steps = [-weight for weight in weights] + list(weights)
    order = sorted(range(len(places)), key=places.__getitem__)
    sums = list(accumulate(map(steps.__getitem__, order)))
    total = max(sums)
    start = places[order[sums.index(total)]]
    return total, [mark for mark in marks if mark.y - window <= start < mark.y + mark.length]


def worst_cluster(marks: Sequence[Mark], within: float) -> Measured:
    """The most defects whose boxes lie within a distance of one defect's box, that one included."""
    marks = sorted(marks, key=attrgetter("y"))
    _, top, _, bottom = boxes = np.array(list(zip(*marks, strict=True))[2:6], float)
    boxes[2:] += boxes[:2]
    most = np.empty(0, np.intp)
    for start in range(0, len(marks), 64):  # each batch meets only the defects on its own stretch of the piece
        own = boxes[:, start : start + 64, None]
        others = np.flatnonzero((bottom >= top[start] - within) & (top <= own[3].max() + within))
        theirs = boxes[:, None, others]
        gaps = np.maximum(np.maximum(theirs[:2] - own[2:], own[:2] - theirs[2:]), 0)
        gaps *= gaps
        near = gaps[0] + gaps[1] <= within * within
        most = max(most, others[near[near.sum(axis=1).argmax()]], key=len)
    return len(most), [marks[index] for index in most.tolist()]
