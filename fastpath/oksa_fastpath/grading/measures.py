"""The measures that limits are set on. Each gives its value and the defects that make it up."""

from collections.abc import Callable, Sequence
from itertools import accumulate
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
    _, _, x, y, width, length, _, _ = zip(*marks, strict=True)
    left, top, right, bottom = boxes = np.array([x, y, width, length])
    boxes[2:] += boxes[:2]
    most = np.empty(0, np.intp)
    for start in range(0, len(marks), 256):  # in batches, so that memory stays linear
        batch = slice(start, start + 256)
        across = np.maximum(left - right[batch, None], left[batch, None] - right).clip(0)
        along = np.maximum(top - bottom[batch, None], top[batch, None] - bottom).clip(0)
        near = across * across + along * along <= within * within
        found = np.flatnonzero(near[near.sum(axis=1).argmax()])
        most = max(most, found, key=len)
    return len(most), [marks[index] for index in most.tolist()]
