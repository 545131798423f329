"""The look of each spot of a face: its level, its colour and its contrast, as one number that indexes a table.

A spot is SPOT px of every second row. All is measured against the piece's own light and roughness, so that tint and
exposure cancel. Recipes store tables of looks, so the steps and sizes here belong to the format and are never retuned.
"""

import numpy as np

from oksa_fastpath.kernels.compiled import kernel, small_step, step
from oksa_fastpath.kernels.prefetch import prefetch
from oksa_fastpath.kernels.vectors import (
    as_words,
    convert,
    load,
    maximum,
    minimum,
    picking,
    reinterpret,
    splat,
    store,
)
from oksa_fastpath.regions.look_axes import ACROSS_STEP, ALONG_STEP, CLIPPED, LOOKS
from oksa_fastpath.regions.probes import PIECE_ROUGHNESS, SPOT

SPOT_ROWS = 2

_LANES = 16
_GREY_BYTES, _COLOUR_BYTES = SPOT * _LANES, 3 * SPOT * _LANES
_ROWS_AHEAD = 8
_HALO = 2  # rows of spots on either side that a spot's contrast reads
_OCTAVE = 1 << 23  # `_log` of 2
_LIT, _OFFSET = 168.5, 12.5  # The light becomes their sum, in the middle of an octave. The offset calms dark noise.
_UNIT = int(np.float32(_LIT + _OFFSET).view(np.int32))
_NEARLY_WHITE, _PALE = 250, 240  # grey levels: of a clipped channel, and of all three in a spot that counts as white


def _steps_of(share: float) -> int:
    """Return the factor with which `_quantise` counts in steps of this share."""
    return round(2 * np.log(2) / share)


_LEVEL_STEPS, _RED_STEPS, _BLUE_STEPS = _steps_of(0.23), _steps_of(0.04), _steps_of(0.07)
_CONTRAST_STEPS, _ACROSS_STEPS, _ALONG_STEPS = _steps_of(0.7), _steps_of(ACROSS_STEP), _steps_of(ALONG_STEP)
_ROUGHNESS_STEPS = 1  # for the sum over six spots, which makes a step of 0.23

_first_words, _second_words, _third_words = (picking(*range(start, 3 * _LANES, 3)) for start in range(3))


@small_step
def _all(value: int) -> np.ndarray:
    return splat(np.int32(value), _LANES)


@small_step
def _log(sums: np.ndarray, gain: float, offset: float) -> np.ndarray:
    """Return about _OCTAVE * log2(sums * gain + offset) and a constant, which is the bits of that float."""
    scaled = convert(sums, np.float32) * splat(np.float32(gain), _LANES) + splat(np.float32(offset), _LANES)
    return reinterpret(scaled, np.int32)


@small_step
def _quantise(logarithm: np.ndarray, steps: int, zero: float, low: int, high: int) -> np.ndarray:
    """Return the step that a difference of logarithms lies in, from `low` to `high`. No difference lies at `zero`."""
    bias = 64 * _OCTAVE
    scaled = ((logarithm + _all(bias)) >> _all(12)) * _all(steps) + _all(int(4096 * zero) - (bias >> 12) * steps)
    return minimum(maximum(scaled, _all(low << 12)) >> _all(12), _all(high))


@small_step
def _distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return maximum(a, b) - minimum(a, b)


@small_step
def _sum_bytes(words: np.ndarray) -> np.ndarray:
    pairs = (words & _all(0xFF00FF)) + ((words >> _all(8)) & _all(0xFF00FF))
    return (pairs & _all(0xFFFF)) + (pairs >> _all(16))


@small_step
def _level(logarithm: np.ndarray, clipped: np.ndarray) -> np.ndarray:
    level = _quantise(logarithm - _all(_UNIT), _LEVEL_STEPS, 10.5, 1, CLIPPED - 1)
    return maximum(level, convert(clipped, np.int32) & _all(CLIPPED))


@small_step
def _colour_spots(pixels: np.ndarray, at: int, gains: tuple[float, float, float]) -> tuple[np.ndarray, np.ndarray]:
    """Return the greatest of the channels' logarithms, and the look without its contrast, for spots from byte `at`."""
    words, pair, low, high = as_words(load(pixels, at, _COLOUR_BYTES)), _all(0xFF00FF), _all(0xFFFF), _all(16)
    a, b, c = _first_words(words, words), _second_words(words, words), _third_words(words, words)  # RGBR GBRG BRGB
    red_blue = (a & pair) + ((c >> _all(8)) & pair)
    green_red = (b & pair) + ((a >> _all(8)) & pair)
    blue_green = (c & pair) + ((b >> _all(8)) & pair)
    red = (red_blue & low) + (green_red >> high)
    green = (green_red & low) + (blue_green >> high)
    blue = (blue_green & low) + (red_blue >> high)
    of_red, logarithm, of_blue = (
        _log(red, gains[0], _OFFSET),
        _log(green, gains[1], _OFFSET),
        _log(blue, gains[2], _OFFSET),
    )
    # For glare to keep its colour, a clipped green counts as the brightest, and a clipped red or blue as green.
    brightest, white = maximum(of_red, maximum(logarithm, of_blue)), _all(_NEARLY_WHITE * SPOT)
    logarithm = maximum(logarithm, brightest & convert(green > white, np.int32))
    of_red = maximum(of_red, logarithm & convert(red > white, np.int32))
    of_blue = maximum(of_blue, logarithm & convert(blue > white, np.int32))
    redness = _quantise(of_red - logarithm, _RED_STEPS, 8.0, 0, 15)
    blueness = _quantise(of_blue - logarithm, _BLUE_STEPS, 8.0, 0, 15)
    level = _level(logarithm, minimum(red, minimum(green, blue)) > _all(_PALE * SPOT))
    return brightest, level * _all(2048) + redness * _all(128) + blueness * _all(8)


@small_step
def _grey_spots(
    pixels: np.ndarray, at: int, stride: int, gain: float, calm: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the level's logarithm, its part of the look, and that of the roughness, for _LANES spots from `at` on."""
    own = load(pixels, at, _GREY_BYTES)
    sums = _sum_bytes(as_words(own))
    steps = _sum_bytes(as_words(_distance(own, load(pixels, at + 1, _GREY_BYTES))))
    steps += _sum_bytes(as_words(_distance(own, load(pixels, at + stride, _GREY_BYTES))))
    roughness = _log(steps, calm, calm) - _log(sums, 1.0, 16.0)
    logarithm = _log(sums, gain, _OFFSET)
    white = splat(np.uint8(254), _GREY_BYTES)
    clipped = as_words(maximum(own, white) - white) > _all(0)  # One such pixel makes a rough spot seem smoother.
    return logarithm, _level(logarithm, clipped) * _all(2048), roughness


@small_step
def _spots_within(spans: np.ndarray, y: int, inset: int) -> tuple[int, int]:
    return (spans[y, 0] + inset + SPOT - 1) // SPOT, (spans[y, 1] - inset) // SPOT


@small_step
def _between(columns: np.ndarray, first: int, end: int) -> np.ndarray:
    return convert(columns > _all(first - 1), np.int32) & convert(_all(end) > columns, np.int32)


_COLUMNS = np.arange(_LANES, dtype=np.int32)


@kernel
def rim_of(width: int, has_belt: bool) -> int:
    """Return the px along a piece's edges that have looks of their own. They are more where no belt bounds it."""
    return min(max(width // (20 if has_belt else 12), 28), 200)


@step
def spots_across(width: int) -> int:
    """Return the length of a row of looks, which is filled up with OFF_PIECE to whole vectors."""
    return -(-width // (SPOT * _LANES)) * _LANES


@step
def room_for_looks(rows: int, width: int) -> int:
    """Return the size of the int32 working memory that `fill_looks` needs for so many rows of pixels."""
    return 3 * (rows // SPOT_ROWS + 1 + 2 * _HALO) * (spots_across(width) + _LANES) + _LANES


@step
def fill_looks(
    pixels: np.ndarray,
    spans: np.ndarray,
    light: np.ndarray,
    has_belt: bool,
    window: tuple[int, int, int, int],
    room: np.ndarray,
    looks: np.ndarray,
) -> None:
    """Fill int32 `looks` [rows of spots, `spots_across`] in a window: its left, top, right and bottom in px.

    Its top is even, and is the first row of `looks`. Columns outside it may be left as they are.

    `light` is a stretch's, from `readings`. The image's first and last rows count as the piece's ends unless there
    is a belt, which would show them.
    """
    (rows, width, channels), (_, first, _, last) = pixels.shape, window
    start = max(window[0] // SPOT - 1, 0) // _LANES * _LANES
    end = min(window[2] // SPOT + 1, spots_across(width))
    count, across, stride = -((first - last) // SPOT_ROWS), spots_across(width), width * channels
    pitch, rim = across + _LANES, rim_of(width, has_belt)
    plane = (count + 2 * _HALO) * pitch  # `room` has three: the logarithms, the partial looks and the roughness
    gains = _LIT / SPOT / max(light[0], 4), _LIT / SPOT / max(light[1], 4), _LIT / SPOT / max(light[2], 4)
    calm = 1 / max(light[PIECE_ROUGHNESS], 0.002)
    last_safe = rows - 2 - SPOT * _LANES // width - 1  # A vector reads past its row's end, and the next row too.
    for row in range(count + 2 * _HALO):
        y, to = min(max(first + (row - _HALO) * SPOT_ROWS, 0), last_safe), _LANES + row * pitch
        for column in range(start, end, _LANES):
            at = y * stride + column * SPOT * channels
            for line in range(channels):
                prefetch(np.int64(pixels.ctypes.data) + at + _ROWS_AHEAD * stride + line * _GREY_BYTES)
            if channels == 3:
                logarithm, look = _colour_spots(pixels, at, gains)
            else:
                logarithm, look, roughness = _grey_spots(pixels, at, stride, gains[1], calm)
                store(room, to + 2 * plane + column, roughness)
            store(room, to + column, logarithm - _all(_UNIT))
            store(room, to + plane + column, look)
        for at in to, to + 2 * plane:
            room[at - 1], room[at + width // SPOT] = room[at], room[at + width // SPOT - 1]
    for row in range(count):
        y = first + row * SPOT_ROWS
        left, right = _spots_within(spans, y, 0)
        inner_left, inner_right = _spots_within(spans, y, rim)
        for other in y - rim, y + rim:
            there = _spots_within(spans, min(max(other, 0), rows - 1), rim)
            inner_left, inner_right = max(inner_left, there[0]), min(inner_right, there[1])
            inner_right = inner_right if has_belt or 0 <= other < rows else 0
        for column in range(start, end, _LANES):
            at = _LANES + (row + _HALO) * pitch + column
            look = load(room, at + plane, _LANES) + _texture(room, at, pitch, plane, channels)
            columns = load(_COLUMNS, 0, _LANES) + _all(column)
            look += (_between(columns, inner_left, inner_right) ^ _all(-1)) & _all(LOOKS // 2)
            store(looks, row * across + column, look & _between(columns, left, right))


@small_step
def _column(room: np.ndarray, at: int, pitch: int) -> np.ndarray:
    return load(room, at - pitch, _LANES) + load(room, at, _LANES) + load(room, at + pitch, _LANES)


@small_step
def _texture(room: np.ndarray, at: int, pitch: int, plane: int, channels: int) -> np.ndarray:
    """Return the part of the looks that reads the neighbours. A contrast is the step over a spot, summed over three."""
    across = _distance(_column(room, at - 1, pitch), _column(room, at + 1, pitch))
    along = _distance(_column(room, at - pitch, pitch), _column(room, at + pitch, pitch))
    if channels == 3:
        return _quantise(maximum(across, along), _CONTRAST_STEPS, 0.0, 0, 7)
    roughness = _column(room, at + 2 * plane - 1, pitch) + _column(room, at + 2 * plane + 1, pitch)
    look = _quantise(roughness, _ROUGHNESS_STEPS, 10.0, 0, 15) * _all(128)
    return look + _quantise(along, _ALONG_STEPS, 0.0, 0, 15) * _all(8) + _quantise(across, _ACROSS_STEPS, 0.0, 0, 7)
