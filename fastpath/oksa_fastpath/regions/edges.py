"""A piece's own straight edges and ends, and the gaps by which its silhouette falls short of them.

A gap is a loss of width. So a piece that is bowed, or that wanders on the belt, has none.
"""

import numpy as np

from oksa_fastpath.kernels.compiled import allocating_kernel, allocating_step, step
from oksa_fastpath.regions.probes import PROBE_ROW, PROBE_ROWS, SHADE
from oksa_fastpath.regions.silhouette import piece_rows

_HELD_ROWS, _HELD_SHARE = 48, 0.06  # The full width holds over so many rows, which no chip on the belt does.
_END_SKEW = 0.1  # by which an end may be off square, beyond the piece's own skew
_SHORTEST_GAP = 10  # rows past the tolerated depth
_SHORTEST_SHADE = 8  # probes; sawdust on the belt lies in shorter streaks
_BRIDGE = 48  # rows between two gaps of one edge that make them one

# side (0 is left), first row, end row, left and right of its box, greatest depth, and area, all in px
RawGap = tuple[int, int, int, int, int, float, float]


@allocating_kernel
def fit_edges(
    spans: np.ndarray,
    edges: np.ndarray,
    inset: int,
    probes: np.ndarray,
    aspect: float,
    tolerance: float,
    ragged: float,
    widest_shade: float,
) -> tuple[tuple[float, float, float, float, float], list[RawGap]]:
    """Return the fit, and the gaps that are deeper than both the share `tolerance` of the width and `ragged` px.

    The fit is the full width, the left edge's column in row 0 and its gain in each row, and the rows at which the
    middles of the two ends lie. `aspect` is a pixel's length over its width. A shade over `widest_shade` px is a gap.
    `edges` are those of `FaceImage`, which lie `inset` px further out than the spans.
    """
    first, end = piece_rows(spans)
    gaps = [(0, 0, 0, 0, 0, 0.0, 0.0) for _ in range(0)]
    if first == end:
        return (0.0, 0.0, 0.0, 0.0, 0.0), gaps
    widest = _widest_held(spans, first, end)
    width, left, slope = _fit_full_rows(spans, first, end, widest - 2 - widest // 200, widest + 2 + widest // 200)
    longest_ramp = min(width * (abs(slope) / aspect + _END_SKEW) / aspect, (end - first) / 3)
    leading, begun = _find_end(spans, first, 1, width, longest_ramp)
    trailing, ended = _find_end(spans, end - 1, -1, width, longest_ramp)
    deepest, shallow = max(tolerance * width, ragged), 2 + width / 200
    y = begun
    while y <= ended:
        if spans[y, 1] - spans[y, 0] < width - deepest:
            start, stop = y, y
            while start > begun and width - (spans[start - 1, 1] - spans[start - 1, 0]) > shallow:
                start -= 1
            while stop <= ended and width - (spans[stop, 1] - spans[stop, 0]) > shallow:
                stop += 1
            reach = max(_BRIDGE, (stop - start) // 4)  # Long wane tapers out slowly.
            before = _left_beside(spans, start - 1, max(begun, start - reach) - 1, -1, width, slope)
            after = _left_beside(spans, stop, min(ended + 1, stop + reach), 1, width, slope)
            before, after = _or(before, _or(after, left)), _or(after, _or(before, left))
            for side in range(2):
                gap = _measure_gap(
                    spans, edges, inset, side, start, stop, width, before, after, slope, deepest, shallow
                )
                if gap[2] > gap[1]:
                    top, bottom = first if gap[1] == begun else gap[1], end if gap[2] > ended else gap[2]
                    _add_gap(gaps, (side, top, bottom, gap[3], gap[4], gap[5], gap[6]))
            y = stop
        y += _SHORTEST_GAP // 2
    for side in range(2):
        _add_shades(gaps, spans, probes, side, widest_shade)
    return (width, left, slope, leading, trailing + 1), gaps


@step
def _or(value: float, other: float) -> float:
    return other if np.isnan(value) else value


@step
def _left_beside(spans: np.ndarray, start: int, end: int, direction: int, width: float, slope: float) -> float:
    """Return the left edge, less the slope, in the row next to a gap that is nearest the full width; or NaN."""
    left, least = np.nan, np.inf
    for y in range(start, end, direction):
        off = abs(width - (spans[y, 1] - spans[y, 0]))
        if off < least:
            left, least = spans[y, 0] - slope * y, off
    return left


@allocating_step
def _widest_held(spans: np.ndarray, first: int, end: int) -> int:
    """Return the greatest width that enough rows reach."""
    stride, most = 1 + (end - first) // 1024, 0
    for y in range(first, end, stride):
        most = max(most, spans[y, 1] - spans[y, 0])
    histogram = np.zeros(most + 1, np.int32)
    for y in range(first, end, stride):
        histogram[spans[y, 1] - spans[y, 0]] += stride
    wanted = max(min(_HELD_ROWS, (end - first) // 3), _HELD_SHARE * (end - first), 1)
    seen = histogram[most]
    while seen < wanted and most:
        most -= 1
        seen += histogram[most]
    return most


@step
def _fit_full_rows(spans: np.ndarray, first: int, end: int, least: int, most: int) -> tuple[float, float, float]:
    """Return the mean width of the rows from `least` to `most` px wide, and a least-squares line for their left."""
    count = sum_y = sum_x = sum_yy = sum_xy = sum_width = 0.0
    for y in range(first, end, 1 + (end - first) // 1024):
        x, width = spans[y, 0], spans[y, 1] - spans[y, 0]
        if least <= width <= most:
            count, sum_y, sum_x, sum_width = count + 1, sum_y + y, sum_x + x, sum_width + width
            sum_yy, sum_xy = sum_yy + y * y, sum_xy + x * y
    spread = sum_yy - sum_y * sum_y / count
    slope = (sum_xy - sum_x * sum_y / count) / spread if spread > 0 else 0.0
    return sum_width / count, (sum_x - slope * sum_y) / count, slope


@step
def _find_end(spans: np.ndarray, outermost: int, inwards: int, width: float, longest_ramp: float) -> tuple[float, int]:
    """Return the row in the middle of an end, and the first row past the ramp in which a skewed end gains its width."""
    quarter = half = three_quarters = rows = 0
    while rows <= longest_ramp and 0 <= outermost + inwards * rows < len(spans):
        seen = spans[outermost + inwards * rows, 1] - spans[outermost + inwards * rows, 0]
        if 4 * seen >= 3 * width:
            break
        rows += 1
        quarter, half, three_quarters = quarter + (4 * seen < width), half + (2 * seen < width), rows
    ramp = min(three_quarters + (three_quarters - quarter + 1) // 2, int(longest_ramp))
    return outermost + inwards * half, outermost + inwards * ramp


@step
def _measure_gap(
    spans: np.ndarray,
    edges: np.ndarray,
    inset: int,
    side: int,
    start: int,
    stop: int,
    width: float,
    before: float,
    after: float,
    slope: float,
    deepest: float,
    shallow: float,
) -> RawGap:
    """Return one side's part in a loss of width. It has no rows if it is within the tolerance.

    The left edge runs from `before` to `after`, which are its columns next to the gap, less the slope.
    """
    top, bottom, left, right, depth, area, deep_rows = stop, start, np.inf, -np.inf, 0.0, 0.0, 0
    for y in range(start, stop):
        edge = before + (after - before) * (y - start + 1) / (stop - start + 1) + slope * y
        loss = width - (spans[y, 1] - spans[y, 0])
        on_the_left = min(max(spans[y, 0] - edge, 0), loss)
        own = loss - on_the_left if side else on_the_left
        if own > shallow:
            deep_rows += own > deepest / 2 and loss > deepest
            if edges[y, 0] < edges[y, 1]:  # The bottom of a gap was filled in, like a notch.
                own += max((spans[y, 1] - edges[y, 1] if side else edges[y, 0] - spans[y, 0]) + inset, 0)
            outer = edge + width - own if side else edge
            top, bottom, left, right = min(top, y), y + 1, min(left, outer), max(right, outer + own)
            depth, area = max(depth, own), area + own
    if deep_rows < _SHORTEST_GAP:
        return side, 0, 0, 0, 0, 0.0, 0.0
    return side, top, bottom, int(left), int(right + 1), depth, area


@allocating_step
def _add_shades(gaps: list[RawGap], spans: np.ndarray, probes: np.ndarray, side: int, widest: float) -> None:
    """Add each run of probes with a wide shade beside the piece, which is bark as dark as the belt."""
    start, end = _next_shade(probes, side, widest, 0)
    while start < end:
        for k in range(start, end):
            depth, edge, top = (
                int(probes[k, SHADE + side]),
                int(spans[k * PROBE_ROWS + PROBE_ROW, side]),
                k * PROBE_ROWS,
            )
            left, right = (edge, edge + depth) if side else (edge - depth, edge)
            if depth:
                _add_gap(gaps, (side, top, top + PROBE_ROWS, left, right, float(depth), float(depth * PROBE_ROWS)))
        start, end = _next_shade(probes, side, widest, end)


@step
def _next_shade(probes: np.ndarray, side: int, widest: float, first: int) -> tuple[int, int]:
    """Return the next long run of probes with a wide shade, or an empty one. It goes on past one probe without."""
    start = end = 0
    for number in range(first, len(probes)):
        if probes[number, SHADE + side] > widest:
            start, end = start if start < end else number, number + 1
        elif number > end:
            if end - start >= _SHORTEST_SHADE:
                break
            start = end
    return (start, end) if end - start >= _SHORTEST_SHADE else (0, 0)


@allocating_step
def _add_gap(gaps: list[RawGap], gap: RawGap) -> None:
    """Add a gap, joined with those of its side that it overlaps or nearly touches."""
    side, top, bottom, left, right, depth, area = gap
    for index in range(len(gaps) - 1, -1, -1):
        other = gaps[index]
        if other[0] == side and other[1] <= bottom + _BRIDGE and top <= other[2] + _BRIDGE:
            top, bottom, left, right = (
                min(top, other[1]),
                max(bottom, other[2]),
                min(left, other[3]),
                max(right, other[4]),
            )
            depth = max(depth, other[5])
            area = min(area + other[6], depth * (bottom - top))
            gaps.pop(index)
    gaps.append((side, top, bottom, left, right, depth, area))
