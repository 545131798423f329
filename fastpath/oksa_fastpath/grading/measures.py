"""What a limit measures. Grading and cutting both take it from here.

A check picks its defects and puts them into groups: each alone, all together, those in one window, or those around
one defect. Its value is the greatest sum of weights in one group. Cutting a piece only takes defects out of the groups,
since defects that share a window or a cluster still do when they are cut short.

`part` is the length of a part in mm, or WHOLE. The tables are those of `layout`, and the defects are sorted by `y`.
"""

import math

import numpy as np

from oksa_fastpath.grading.amounts import ROUNDING
from oksa_fastpath.grading.layout import (
    ACROSS,
    ALONG,
    AREA,
    CLUSTER,
    LARGEST,
    LENGTH,
    LONGEST,
    NOMINAL_THICKNESS,
    NONE,
    OF_PIECE,
    PIECE_THICKNESS,
    PIECE_WIDTH,
    SHORTEST,
    SIZE,
    TOTAL,
    WIDTH,
    WINDOW,
)
from oksa_fastpath.kernels.compiled import kernel, small_step, step

WHOLE = 0.0  # stands for the uncut piece, on which each face has its own length
_SHORTEST_WINDOW = 1e-3  # mm


@small_step
def _amount(terms: np.ndarray, width: float, length: float, area: float, piece: np.ndarray) -> float:
    """Return offset + the shares of the width, length, area and thickness. It is NaN if it needs an unknown size."""
    amount = terms[0] + terms[1] * width + terms[2] * length + terms[3] * area
    if terms[4]:
        amount += terms[4] * piece[NOMINAL_THICKNESS]
    return 0.0 if amount < 0 else amount


@step
def window_and_allowed(
    check: np.record, on_face: np.ndarray, faces: np.ndarray, piece: np.ndarray, part: float
) -> tuple[float, float]:
    """Return the check's window, which may be endless, and its limit.

    A share is of the greatest width and length among the faces and of the sum of their areas, within one window.
    """
    width = 0.0
    for number in range(len(faces)):
        if on_face[number]:
            width = max(width, faces[number].nominal_width)
    window = math.inf
    if check.pooling == WINDOW:
        window = max(_amount(check.window, width, 0.0, 0.0, piece), _SHORTEST_WINDOW)
    length = area = 0.0
    for number in range(len(faces)):
        if on_face[number]:
            in_window = min(faces[number].length if part == WHOLE else part, window)
            length = max(length, in_window)
            area += faces[number].nominal_width * in_window
    allowed = _amount(check.max, width, length, area, piece)
    return window, -allowed if check.least else allowed


@small_step
def own_size(check: np.record, piece: np.ndarray, part: float) -> float:
    """Return the value of a check on the piece's own size."""
    if check.quantity == LENGTH:
        size = piece[SHORTEST if check.least else LONGEST] if part == WHOLE else part
    else:
        size = piece[PIECE_WIDTH if check.quantity == WIDTH else PIECE_THICKNESS]
    return -size if check.least else size


@small_step
def holds(value: float, allowed: float) -> bool:
    """Tell whether a value is within its limit. An unknown value or limit never is."""
    return value <= allowed + ROUNDING


@small_step
def zone_bounds(between: bool, start: float, end: float, extent: float, depth: float) -> tuple[float, float]:
    """Return (low, high) for a defect from `start` to `end`, and a stretch of length `extent` that begins at s.

    The defect overlaps the zone between the stretch's ends if low < s < high, and the ends unless low <= s <= high.
    """
    if not between:
        return end - (extent - depth), start - depth
    if depth < extent - depth:
        return start - (extent - depth), end - depth
    return 0.0, 0.0


@small_step
def _in_zone(between: bool, start: float, end: float, extent: float, depth: float) -> bool:
    low, high = zone_bounds(between, start, end, extent, depth)
    return low < 0 < high if between else not low <= 0 <= high


@small_step
def _weight(quantity: int, defect: np.record) -> float:
    if quantity == SIZE:
        return defect.size
    if quantity == WIDTH:
        return defect.width
    if quantity == LENGTH:
        return defect.length
    return defect.area if quantity == AREA else 1.0


@step
def pick(
    check: np.record,
    on_class: np.ndarray,
    on_face: np.ndarray,
    defects: np.ndarray,
    faces: np.ndarray,
    piece: np.ndarray,
    part: float,
    picked: np.ndarray,
) -> tuple[int, float]:
    """Fill `picked` with the check's defects. Returns their number and the sum of their weights.

    Where a part's ends lie is not known yet, so its defects are picked whatever their place along it.
    """
    candidates = 0
    for row in range(len(defects)):
        picked[candidates].member = row
        candidates += on_class[defects[row].class_number] & on_face[defects[row].face]

    count = 0
    for candidate in range(candidates):
        row = picked[candidate].member
        defect = defects[row]
        face = faces[defect.face]
        width, length = face.nominal_width, face.length if part == WHOLE else part
        if defect.joined & check.joined != check.joined:
            continue
        if check.sized and holds(defect.size, _amount(check.over, width, length, 0.0, piece)):
            continue
        depth = _amount(check.depth, width, length, 0.0, piece) if check.zone else 0.0
        if check.zone == ACROSS and not _in_zone(check.between, defect.x, defect.x + defect.width, face.width, depth):
            continue
        if check.once and defect.knot != NONE:
            earlier = picked[defect.knot].of_knot  # It may be left over from another check.
            if 0 <= earlier < count and defects[picked[earlier].row].knot == defect.knot:
                entry = picked[earlier]  # It grows to cover both, and takes the larger of their faces' zones.
                entry.end = max(entry.end, defect.y + defect.length)
                entry.depth = min(entry.depth, depth) if check.between else max(entry.depth, depth)
                continue
            picked[defect.knot].of_knot = count
        entry = picked[count]
        entry.row, entry.start, entry.end = row, defect.y, defect.y + defect.length
        entry.weight, entry.depth, entry.extent = _weight(check.quantity, defect), depth, length
        count += 1

    kept, total, furthest = 0, 0.0, -math.inf
    for index in range(count):
        entry, to = picked[index], picked[kept]
        if check.zone == ALONG and part == WHOLE:
            if not _in_zone(check.between, entry.start, entry.end, entry.extent, entry.depth):
                continue
            to.row, to.start, to.end, to.weight = entry.row, entry.start, entry.end, entry.weight
        furthest = to.furthest = max(furthest, entry.end)
        total += entry.weight
        kept += 1
    return kept, total


@small_step
def next_group(
    pooling: int, reach: float, defects: np.ndarray, picked: np.ndarray, count: int, done: int, members: int
) -> tuple[int, int]:
    """Write the next group into `picked.member`. `reach` is the window's length or the cluster's gap.

    Returns `done` and `members`, the group's size, to pass to the next call. Both start at 0, and the last group has
    been given when `done` is `count`. A cluster's first member is its centre.
    """
    if pooling == LARGEST:
        picked[0].member = done
        return done + 1, 1
    if pooling == CLUSTER:
        return done + 1, _cluster(reach, defects, picked, count, done)
    return _window(math.inf if pooling == TOTAL else reach, picked, count, done, members)


@step
def _window(window: float, picked: np.ndarray, count: int, done: int, members: int) -> tuple[int, int]:
    """Slide the window until it touches one more defect, and on for as long as it loses none."""
    kept, first_end = 0, math.inf
    for index in range(members):
        member = picked[index].member
        if picked[member].end > picked[done].start - window:
            picked[kept].member = member
            first_end = min(first_end, picked[member].end)
            kept += 1
    while True:
        picked[kept].member = done
        first_end = min(first_end, picked[done].end)
        kept, done = kept + 1, done + 1
        if done == count or not first_end > picked[done].start - window:
            return done, kept


@step
def _cluster(within: float, defects: np.ndarray, picked: np.ndarray, count: int, centre: int) -> int:
    """Gather the defects whose boxes lie within a gap of the centre's box."""
    a, first = defects[picked[centre].row], centre
    while first and picked[first - 1].furthest >= a.y - within:
        first -= 1
    picked[0].member, members = centre, 1
    for other in range(first, count):
        b = defects[picked[other].row]
        along = max(b.y - (a.y + a.length), a.y - (b.y + b.length), 0.0)
        if along > within and other > centre:
            break
        across = max(b.x - (a.x + a.width), a.x - (b.x + b.width), 0.0)
        if other != centre and across * across + along * along <= within * within:
            picked[members].member = other
            members += 1
    return members


@small_step
def group_sum(picked: np.ndarray, members: int) -> float:
    """Return the sum of the weights in the current group."""
    total = 0.0
    for index in range(members):
        total += picked[picked[index].member].weight
    return total


@kernel
def measure_checks(
    checks: np.ndarray,
    on_class: np.ndarray,
    on_face: np.ndarray,
    defects: np.ndarray,
    faces: np.ndarray,
    piece: np.ndarray,
    picked: np.ndarray,
    readings: np.ndarray,
    worst_rows: np.ndarray,
) -> int:
    """Write each check's value, limit and whether it is broken into `readings` [3, checks], for the uncut piece.

    If a check's defects hold its limit all together, their total stands for its worst window or cluster. For the last
    check, `worst_rows` gets the defects that make up the value, and their number is returned.
    """
    worst_members = 0
    for index in range(len(checks)):
        check = checks[index]
        window, allowed = window_and_allowed(check, on_face[index], faces, piece, WHOLE)
        worst_members = 0
        if check.pooling == OF_PIECE:
            value = own_size(check, piece, WHOLE)
        else:
            count, value = pick(check, on_class[index], on_face[index], defects, faces, piece, WHOLE, picked)
            if check.pooling == LARGEST or value > allowed:
                reach = check.within if check.pooling == CLUSTER else window
                done = members = 0
                value = 0.0
                while done < count:
                    done, members = next_group(check.pooling, reach, defects, picked, count, done, members)
                    total = group_sum(picked, members)
                    if total > value:
                        value, worst_members = total, members
                        for member in range(members):
                            worst_rows[member] = picked[picked[member].member].row
        readings[0, index], readings[1, index], readings[2, index] = value, allowed, not holds(value, allowed)
    return worst_members
