"""Sums a face's probes up into the figures by which its image is judged."""

from typing import NamedTuple

import numpy as np

from oksa_fastpath.kernels.compiled import allocating_kernel, step
from oksa_fastpath.regions.probes import (
    COLOURED,
    DETAIL,
    HAS_DETAIL,
    ON_PIECE,
    REPEATED,
    SHADE,
    UNLIT,
    ZONE_COLOURS,
    ZONES,
)

_GROUP = 8  # probes of the piece that are summed together, which is 64 rows
_WINDOW = 3  # groups in a row
# Detail along the grain is faint, and in a few of a long, narrow face's many windows the noise would cancel it.
_LONG_WINDOW = 24
_LONE_GROUP = 2  # A single group varies more than a window, so its detail must be this many times lower to count.
_LIT_SIDE = 0.25  # Where both sides are dimmer than this, the piece lies on a dark ground, and no lamp has failed.
_FEWEST_DETAILS = 3  # probes, for their detail to tell anything
# A group's sums are the zones' levels, and then these.
_DETAILS, _DETAIL_COUNT, _WHITES, _COUNT, _SHADES, _SUMS = (ZONES + offset for offset in (0, 4, 5, 6, 7, 9))


class ImageFigures(NamedTuple):
    """What a face's probes say. Those of a window are from the face's worst; a least one is infinite without any."""

    grey: bool  # The piece was probed, and no two channels differ.
    repeats: int  # the most probes in a row whose rows repeat
    unlit: int  # the most probes in a row that show something dimly, and no piece
    shade: float  # px: the widest shade beside the piece, as the mean of a group
    white: float  # in a window: the share of the piece whose green is at the end of its range
    balance: float  # the level of the piece's dimmer outer quarter, over that of its brightest
    evenness: float  # the greatest level from an edge up to some zone, over that a quarter of the width further in
    detail_across: float
    detail_along: float


def image_figures(probes: np.ndarray) -> ImageFigures:
    """Return the figures of float32 [probes, PROBE_FIELDS]."""
    return ImageFigures(*_figures(probes))


@allocating_kernel
def _figures(probes: np.ndarray) -> tuple[bool, int, int, float, float, float, float, float, float]:
    on_piece = 0
    for number in range(len(probes)):
        on_piece += probes[number, ON_PIECE] > 0
    groups = np.zeros((max(on_piece // _GROUP, min(on_piece, 1)), _SUMS), np.float32)
    grey = _sum_groups(probes, groups)
    shade, white, balance, evenness, across, along = 0.0, 0.0, np.inf, np.inf, np.inf, np.inf
    for group in groups:
        shade = max(shade, max(group[_SHADES], group[_SHADES + 1]) / group[_COUNT])
        if group[_DETAIL_COUNT] >= _FEWEST_DETAILS:  # A belt that slips smears both halves.
            either = max(abs(group[_DETAILS + 2]), abs(group[_DETAILS + 3]))
            along = min(along, _LONE_GROUP * either / group[_DETAIL_COUNT])
    along = min(along, _least_detail_along(groups))
    for first in range(max(len(groups) - _WINDOW + 1, min(len(groups), 1))):
        window = groups[first]
        for later in range(first + 1, min(first + _WINDOW, len(groups))):
            for k in range(_SHADES):
                window[k] += groups[later, k]
        across = min(across, _detail(window, 0))
        white = max(white, window[_WHITES] / (ZONES * window[_COUNT]))
        brightest, left, right = 1.0, window[0], window[ZONES - 1]
        for zone in range(ZONES - 1):
            brightest = max(brightest, window[zone] + window[zone + 1])
        quarters = window[0] + window[1], window[ZONES - 2] + window[ZONES - 1]
        if max(quarters) < _LIT_SIDE * brightest:
            continue
        balance = min(balance, min(quarters) / brightest)
        for zone in range(1, ZONES - 3):
            left, right = max(left, window[zone]), max(right, window[ZONES - 1 - zone])
            evenness = min(evenness, left / (window[zone + 2] + 1), right / (window[ZONES - 3 - zone] + 1))
    repeats, unlit = _longest_run(probes, REPEATED), _longest_run(probes, UNLIT)
    return grey, repeats, unlit, shade, white, balance, evenness, across, along


@step
def _sum_groups(probes: np.ndarray, groups: np.ndarray) -> bool:
    """Add the probes of the piece to their groups, of which the last takes those left over. True if they are grey."""
    grey, seen = len(groups) > 0, 0
    for probe in probes:
        if probe[ON_PIECE]:
            group = groups[min(seen // _GROUP, len(groups) - 1)]
            for zone in range(ZONES):
                group[zone] += probe[ZONE_COLOURS + 3 * zone + 1]
                group[_WHITES] += probe[ZONE_COLOURS + 3 * zone + 1] >= 254
            for k in range(4):
                group[_DETAILS + k] += probe[DETAIL + k]
            for side in range(2):
                group[_SHADES + side] += probe[SHADE + side]
            group[_DETAIL_COUNT] += probe[HAS_DETAIL]
            group[_COUNT] += 1
            grey, seen = grey and not probe[COLOURED], seen + 1
    return grey


@step
def _detail(sums: np.ndarray, first: int) -> float:
    """Return the mean detail in the worse half of the piece: across if `first` is 0, and along if it is 2."""
    least = min(sums[_DETAILS + first], sums[_DETAILS + first + 1])
    return least / sums[_DETAIL_COUNT] if sums[_DETAIL_COUNT] >= _FEWEST_DETAILS else np.inf


@step
def _least_detail_along(groups: np.ndarray) -> float:
    """Return the least mean detail along a half of the piece, in a long window or else over the whole face."""
    least, left, right, count = np.inf, 0.0, 0.0, 0.0
    for last in range(len(groups)):
        left, right = left + groups[last, _DETAILS + 2], right + groups[last, _DETAILS + 3]
        count += groups[last, _DETAIL_COUNT]
        if last >= _LONG_WINDOW:
            gone = last - _LONG_WINDOW
            left, right = left - groups[gone, _DETAILS + 2], right - groups[gone, _DETAILS + 3]
            count -= groups[gone, _DETAIL_COUNT]
        if last + 1 >= min(_LONG_WINDOW, len(groups)) and count >= _FEWEST_DETAILS:
            least = min(least, min(left, right) / count)
    return least


@step
def _longest_run(probes: np.ndarray, field: int) -> int:
    longest = run = 0
    for probe in probes:
        run = run + 1 if probe[field] else 0
        longest = max(longest, run)
    return longest
