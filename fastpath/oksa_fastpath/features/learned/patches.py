"""Cuts the two views of a candidate that the patch classifier sees."""

import math
from typing import Any

import numpy as np

from oksa_fastpath.features.learned_settings import PATCH, VIEWS, WORKING_BLOCK
from oksa_fastpath.kernels.compiled import allocating_kernel, small_step, step
from oksa_fastpath.kernels.vectors import convert, gather_words, load, minimum, narrow_for, picking, splat, store

MOST_CONTEXT = 2.25 * WORKING_BLOCK  # working px beside a box, which stays within the rows that have arrived
_USUAL_SIDE = 24  # working px
_LANES = 16  # samples at a time, of the two views in turn
_WORD = 8  # bytes that are read for a sample's two neighbours in a row
_INT32 = np.empty(1, np.int32)

_by_view = picking(*[0, 1] * (_LANES // VIEWS))
_joined = picking(*range(2 * _LANES))
_interleaved = picking(*(lane + channel * _LANES for lane in range(_LANES) for channel in range(3)))


@allocating_kernel
def cut_patch(pixels: np.ndarray, box: tuple[float, ...], slant: float, patch: np.ndarray, size: np.ndarray) -> None:
    """Fill the patch of a box (x, y, width, height), and the logarithms of its `size`. A negative side mirrors it.

    `patch` is float32 [rows, columns, views, channels]. One view holds the box and its surroundings. The other
    magnifies its middle, where a hairline would otherwise fall between the samples. Outside the image it is black.
    """
    x, y, width, height = box
    size[0], size[1] = math.log(abs(width) / _USUAL_SIDE), math.log(abs(height) / _USUAL_SIDE)
    (rows, columns, channels), spare = pixels.shape, np.zeros(_WORD, np.uint8)
    for k in range(pixels.size if pixels.size < _WORD else 0):
        spare[k] = pixels.flat[k]
    levels = spare if pixels.size < _WORD else pixels.reshape(-1)
    # For each sample of a row: its left neighbour's byte and the bits to its right one; that one's share, and 1 inside.
    taps, shares = np.empty((2, PATCH * VIEWS), np.uint64), np.empty((2, PATCH * VIEWS), np.float32)
    for i in range(PATCH):
        down = i + 0.5 - PATCH / 2
        for n in range(PATCH * VIEWS if slant or not i else 0):
            across = n // VIEWS + 0.5 - PATCH / 2 + slant * down
            left, right, share, inside = _taps_at(x + width / 2 + across * _pitch(width, n % VIEWS), columns)
            taps[0, n], taps[1, n] = left * channels, 8 * (right - left) * channels
            shares[0, n], shares[1, n] = share, inside
        whole = _taps_at(y + height / 2 + down * _pitch(height, 0), rows)
        magnified = _taps_at(y + height / 2 + down * _pitch(height, 1), rows)
        above = _in_turn(np.uint64(whole[0] * columns * channels), np.uint64(magnified[0] * columns * channels))
        below = _in_turn(np.uint64(whole[1] * columns * channels), np.uint64(magnified[1] * columns * channels))
        lower, row_inside = _in_turn(whole[2], magnified[2]), _in_turn(whole[3], magnified[3])
        for n in range(0, PATCH * VIEWS, _LANES):
            offsets, shifts = load(taps, n, _LANES), load(taps, PATCH * VIEWS + n, _LANES)
            corners = _neighbours(levels, above + offsets, shifts) + _neighbours(levels, below + offsets, shifts)
            weights = load(shares, n, _LANES), lower, row_inside * load(shares, PATCH * VIEWS + n, _LANES)
            at, red = (i * PATCH * VIEWS + n) * channels, _blend(corners, 0, *weights)
            if channels == 1:
                store(patch, at, red)
            else:
                green, blue = _blend(corners, 1, *weights), _blend(corners, 2, *weights)
                store(patch, at, _interleaved(_joined(red, green), _joined(blue, blue)))


@step
def _pitch(side: float, view: int) -> float:
    whole = (abs(side) + 2 * min(10 + 0.2 * abs(side), MOST_CONTEXT)) / PATCH
    return math.copysign(max(0.4 * whole, 0.5) if view else whole, side)


@small_step
def _taps_at(at: float, count: int) -> tuple[int, int, np.float32, np.float32]:
    """Return the rows or columns before and after a sample, the second one's share, and 1 if it is in the image."""
    if not 0 <= at < count:
        return 0, 0, np.float32(0), np.float32(0)
    first = int(at + 0.5) - 1
    return max(first, 0), min(first + 1, count - 1), np.float32(at - 0.5 - first), np.float32(1)


@small_step
def _in_turn(whole: Any, magnified: Any) -> Any:
    return _by_view(splat(whole, 1), splat(magnified, 1))


@small_step
def _neighbours(levels: np.ndarray, offsets: Any, shifts: Any) -> tuple[Any, Any]:
    """Return the pixels at these bytes and those `shifts` bits on, as int32 with red in the lowest byte."""
    within = minimum(offsets, splat(np.uint64(len(levels) - _WORD), _LANES))
    words = gather_words(levels, within) >> (offsets - within) * splat(np.uint64(8), _LANES)
    return narrow_for(words, _INT32), narrow_for(words >> shifts, _INT32)


@small_step
def _blend(corners: tuple[Any, ...], channel: int, right: Any, lower: Any, inside: Any) -> Any:
    """Interpolate one channel bilinearly."""
    shift, byte = splat(np.int32(8 * channel), _LANES), splat(np.int32(255), _LANES)
    a, b = convert(corners[0] >> shift & byte, np.float32), convert(corners[1] >> shift & byte, np.float32)
    c, d = convert(corners[2] >> shift & byte, np.float32), convert(corners[3] >> shift & byte, np.float32)
    a, c = a + (b - a) * right, c + (d - c) * right
    return (a + (c - a) * lower) * inside
