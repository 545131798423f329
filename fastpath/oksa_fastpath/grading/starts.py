"""Finds the places, in whole mm, at which a part of one length may start if it is to hold a grade's limits.

As the start moves along the piece, defects enter and leave the part and its zones. So the sum of each group of defects
is linear in the start between a few events, and one sweep over them rules out all starts at which it is too great.
`starts` is a uint8 for each mm: 1 where a part may still start. Only those from `first` to `last` can be 1.
"""

import math

import numpy as np

from oksa_fastpath.grading.layout import ALONG, CLUSTER, LENGTH, NONE, OF_PIECE, TOTAL, WINDOW
from oksa_fastpath.grading.measures import group_sum, holds, next_group, own_size, pick, window_and_allowed, zone_bounds
from oksa_fastpath.kernels.compiled import small_step, step
from oksa_fastpath.kernels.vectors import lowest_bit

# The changes of a sum at each start, as float64 [starts, 2] of intercept and slope; and a bit for each start that has
# one, as int64 [starts / 64]. Both are all zeros between sweeps.
Events = tuple[np.ndarray, np.ndarray]
# The checks, their classes and faces, which of them are active, the defects, the faces, the piece, and `picked`.
Tables = tuple[np.ndarray, ...]


@step
def keep_grade(
    grade: int,
    part: float,
    tables: Tables,
    events: Events,
    starts: np.ndarray,
    spare: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Rule out the starts at which the part misses the grade. `spare` is uint8 [2, starts]."""
    checks, faces = tables[0], tables[5]
    first, last = _keep_checks(grade, NONE, part, tables, events, starts, first, last)
    has_best_face = False
    for index in range(len(checks)):
        has_best_face |= checks[index].grade == grade and checks[index].best_face != NONE
    if first > last or not has_best_face:
        return
    # Each part may turn either wide face up, but that one face must hold all of the limits for the best face.
    before, trial = spare[0], spare[1]
    for start in range(first, last + 1):
        before[start], starts[start] = starts[start], 0
    for face in range(len(faces)):
        if faces[face].wide:
            for start in range(first, last + 1):
                trial[start] = before[start] & ~starts[start]
            _keep_checks(grade, face, part, tables, events, trial, first, last)
            for start in range(first, last + 1):
                starts[start] |= trial[start]


@step
def _keep_checks(
    grade: int, best_face: int, part: float, tables: Tables, events: Events, starts: np.ndarray, first: int, last: int
) -> tuple[int, int]:
    """Rule out the starts at which one of these checks is broken. Returns the first and the last that are left."""
    checks, on_class, on_face, active, defects, faces, piece, picked = tables
    first, last = _narrowed(starts, first, last)
    for index in range(len(checks)):
        check = checks[index]
        if first > last or check.grade != grade or check.best_face != best_face or not active[index]:
            continue
        window, allowed = window_and_allowed(check, on_face[index], faces, piece, part)
        if check.pooling == OF_PIECE:
            if not holds(own_size(check, piece, part), allowed):
                _rule_out(starts, first, last)
                first = last + 1
            continue
        count, total = pick(check, on_class[index], on_face[index], defects, faces, piece, part, picked)
        if holds(total, allowed):
            continue
        pooling = TOTAL if check.pooling == WINDOW and window >= part else check.pooling
        reach = check.within if pooling == CLUSTER else window
        done = members = 0
        while done < count and first <= last:
            done, members = next_group(pooling, reach, defects, picked, count, done, members)
            if holds(group_sum(picked, members), allowed):
                continue
            low, high = _touching(picked, members, part, first, last)
            if not _any_left(starts, low, high):
                continue
            # A cluster counts only while its centre is in the part, so the centre outweighs all the others.
            extra = float(members) if pooling == CLUSTER else 0.0
            for member in range(members):
                entry = picked[picked[member].member]
                _add_defect(check, entry, entry.weight + (0.0 if member else extra), part, events, low, high)
            _sweep(events, allowed + extra, starts, low, high)
            first, last = _narrowed(starts, first, last)
    return first, last


@small_step
def _touching(picked: np.ndarray, members: int, part: float, first: int, last: int) -> tuple[int, int]:
    """Return the first and the last of these starts at which the part can touch the group."""
    low, high = math.inf, -math.inf
    for member in range(members):
        entry = picked[picked[member].member]
        low, high = min(low, entry.start), max(high, entry.end)
    return max(first, math.floor(low - part)), min(last, math.ceil(high))


@small_step
def _any_left(starts: np.ndarray, first: int, last: int) -> bool:
    left = np.uint8(0)
    for start in range(np.uint64(first), np.uint64(max(last + 1, 0))):
        left |= starts[start]
    return bool(left)


@small_step
def _add_defect(
    check: np.record, entry: np.record, weight: float, part: float, events: Events, first: int, last: int
) -> None:
    """Add what a defect weighs, at each start at which it overlaps the part and the check's zone."""
    first, last = max(first, math.floor(entry.start - part) + 1), min(last, math.ceil(entry.end) - 1)
    if check.zone == ALONG:
        low, high = zone_bounds(check.between, entry.start, entry.end, part, entry.depth)
        low, high = min(max(low, first - 1.0), last + 1.0), min(max(high, first - 1.0), last + 1.0)
        if check.between:
            first, last = math.floor(low) + 1, math.ceil(high) - 1
        elif math.ceil(low) <= math.floor(high):
            _add_weight(check, entry, weight, part, events, first, math.ceil(low) - 1)
            first = math.floor(high) + 1
    _add_weight(check, entry, weight, part, events, first, last)


@step
def _add_weight(
    check: np.record, entry: np.record, weight: float, part: float, events: Events, first: int, last: int
) -> None:
    """Add the weight at these starts. A length loses what lies before the part's start, and after its end."""
    _add_line(events, first, last, weight, 0.0)
    if check.quantity == LENGTH:
        _add_line(events, max(first, math.ceil(entry.start)), last, entry.start, -1.0)
        _add_line(events, first, min(last, math.floor(entry.end - part)), part - entry.end, 1.0)


@small_step
def _add_line(events: Events, first: int, last: int, intercept: float, slope: float) -> None:
    changes, marks = events
    if first <= last:
        changes[first, 0] += intercept
        changes[first, 1] += slope
        changes[last + 1, 0] -= intercept
        changes[last + 1, 1] -= slope
        marks[first >> 6] |= 1 << (first & 63)
        marks[(last + 1) >> 6] |= 1 << ((last + 1) & 63)


@step
def _sweep(events: Events, allowed: float, starts: np.ndarray, first: int, last: int) -> None:
    """Rule out the starts at which the sum of the events is over the limit, and clear the events."""
    changes, marks = events
    intercept, slope, since = 0.0, 0.0, first
    for word in range(first >> 6, ((last + 1) >> 6) + 1):
        bits = marks[word]
        while bits:
            event = (word << 6) + lowest_bit(bits)
            bits &= bits - 1
            at_first, at_last = intercept + slope * since, intercept + slope * (event - 1)
            if not holds(min(at_first, at_last), allowed):
                _rule_out(starts, since, event - 1)
            elif not holds(max(at_first, at_last), allowed):
                for start in range(since, event):
                    starts[start] &= holds(intercept + slope * start, allowed)
            intercept, slope, since = intercept + changes[event, 0], slope + changes[event, 1], event
            changes[event, 0] = changes[event, 1] = marks[word] = 0


@small_step
def _rule_out(starts: np.ndarray, first: int, last: int) -> None:
    for start in range(np.uint64(first), np.uint64(last + 1)):  # An unsigned index lets the loop be one memset.
        starts[start] = 0


@small_step
def _narrowed(starts: np.ndarray, first: int, last: int) -> tuple[int, int]:
    while first <= last and not starts[first]:
        first += 1
    while first <= last and not starts[last]:
        last -= 1
    return first, last
