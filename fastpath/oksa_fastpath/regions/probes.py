"""Probes: a few figures from every eighth row, which tell whether the lamps and the camera did their work."""

import numpy as np

from oksa_fastpath.kernels.compiled import small_step, step
from oksa_fastpath.kernels.vectors import convert, load, mask_bits, maximum, minimum, splat, total
from oksa_fastpath.regions.silhouette import is_belt

PROBE_ROWS = 8  # rows to a probe
PROBE_ROW = 3  # the one of them that is read; fine detail is measured 3 rows to either side
ZONES = 8  # equal parts of the piece's width
SPOT = 4  # px of a row that are averaged

# A probe is a float32 row with these fields. Levels and colours are in grey levels.
ON_PIECE = 0  # 1 if the row shows the piece
COLOURED = 1  # 1 if its channels differ anywhere that was read
REPEATED = 2  # 1 if the rows around it are the same, pixel for pixel
UNLIT = 3  # 1 if a row that counts as belt shows something dimly
SHADE = 4  # left and right: the px beside the piece that count as belt, but show something dimly
BELT_COLOUR = 6  # the sums of red, green and blue over some spots of belt, and their count
HAS_DETAIL = 10  # 1 if DETAIL was measured
DETAIL = 11  # across in the left and the right half of the piece, then along in each; see `_measure_detail`
ROUGHNESS = 15  # in grey: the steps from the px of the zones' spots to the next across and along, over their level
ZONE_COLOURS = 16  # red, green and blue of a spot in each zone
PROBE_FIELDS = ZONE_COLOURS + 3 * ZONES

# A stretch's light is a float32 row with these fields.
PIECE_LIGHT, BELT_LIGHT = 0, 3  # red, green and blue, in grey levels; 0 where there is no piece, or no belt
PIECE_PROBES = 6  # the probes that show the piece
PIECE_ROUGHNESS = 7  # the mean of their ROUGHNESS
LIGHT_FIELDS = 8

_LANES = 16
_DETAIL_VECTORS = 12  # in each half of a probe, at most
_FLAT = 8  # grey levels; rows with a smaller range may well be the same
_SHADE_RATIO, _SHADE_LEVELS = 1.6, 3.0  # What is lit more than this over the belt at the image's border is no belt.
_SHADE_EDGE = 1.4  # the drop in level at the end of a shade; without one it is uneven light on the belt


@step
def measure_probe(pixels: np.ndarray, spans: np.ndarray, belt: np.ndarray, number: int, probe: np.ndarray) -> None:
    """Fill a face's probe of this number. `belt` is from `belt_pattern`."""
    _, width, channels = pixels.shape
    y = number * PROBE_ROWS + PROBE_ROW
    left, right = spans[y, 0], spans[y, 1]
    for field in range(PROBE_FIELDS):
        probe[field] = 0
    has_dark_belt = len(belt) > 0 and belt[channels // 2] == 0
    if right - left < ZONES * SPOT:
        probe[UNLIT] = has_dark_belt and right == 0 and _shows_something(pixels, y)
        return
    probe[ON_PIECE] = 1
    for zone in range(ZONES):
        within = (number * 5 + zone * 3) % 8  # Each probe reads other columns, so that a streak does not count often.
        x = left + (8 * zone + within) * (right - left - SPOT - 1) // (8 * ZONES - 1)
        red, green, blue = _spot(pixels, y, x)
        for k in range(x, x + SPOT if channels == 1 else x):
            own = np.int64(pixels[y, k, 0])
            steps = abs(own - pixels[y, k + 1, 0]) + abs(own - pixels[y + 1, k, 0])
            probe[ROUGHNESS] += steps / (ZONES * (SPOT * green + 16))
        at = ZONE_COLOURS + 3 * zone
        probe[at], probe[at + 1], probe[at + 2] = red, green, blue
        probe[COLOURED] = max(probe[COLOURED], red != green or green != blue)
    if len(belt):
        _measure_belt(pixels, y, left, right, belt, probe)
    if has_dark_belt:
        probe[SHADE], probe[SHADE + 1] = _shade(pixels, y, left - 2 * SPOT, -1), _shade(pixels, y, right + SPOT, 1)
    for other in y - PROBE_ROW, y + PROBE_ROW:
        left, right = max(left, spans[other, 0]), min(right, spans[other, 1])
    if right - left >= 2 * _LANES + 4 * PROBE_ROW:
        start, end = (y * width + left) * channels, (y * width + right) * channels
        probe[REPEATED] = _repeats(pixels, start, end, width * channels)
        if number % 2:
            _measure_detail(pixels, start, end, probe)


@small_step
def _spot(pixels: np.ndarray, y: int, x: int) -> tuple[float, float, float]:
    """Return the mean red, green and blue of the SPOT px from (x, y) on. They are equal in a grey image."""
    _, width, channels = pixels.shape
    flat, at = pixels.flat, (y * width + x) * channels
    red = green = blue = 0
    for _ in range(SPOT):
        red += flat[np.uint64(at)]
        green += flat[np.uint64(at + channels // 2)]
        blue += flat[np.uint64(at + channels - 1)]
        at += channels
    return red / SPOT, green / SPOT, blue / SPOT


@small_step
def _exceeds(spot: tuple[float, float, float], other: tuple[float, float, float], ratio: float, more: float) -> bool:
    return spot[0] > ratio * other[0] + more or spot[1] > ratio * other[1] + more or spot[2] > ratio * other[2] + more


@step
def _measure_belt(pixels: np.ndarray, y: int, left: int, right: int, belt: np.ndarray, probe: np.ndarray) -> None:
    """Add a spot from the outer part of each margin to BELT_COLOUR."""
    _, width, channels = pixels.shape
    for x in left // 4, width - SPOT - (width - right) // 4:
        if (x + 3 * SPOT <= left or x >= right + 2 * SPOT) and is_belt(pixels.flat, channels, y * width + x, belt):
            red, green, blue = _spot(pixels, y, x)
            probe[BELT_COLOUR] += red
            probe[BELT_COLOUR + 1] += green
            probe[BELT_COLOUR + 2] += blue
            probe[BELT_COLOUR + 3] += 1


@step
def _shade(pixels: np.ndarray, y: int, start: int, direction: int) -> int:
    """Return how many px from column `start` outwards are brighter than the belt at the image's border.

    That is dark bark, or a part of the piece whose lamp has failed. A dark knot in it does not end it.
    """
    last = pixels.shape[1] - SPOT
    border = last if direction > 0 else 0
    spots = (border - start) * direction // SPOT
    if spots < 4:
        return 0
    belt = _spot(pixels, y, border)
    lit = count = 0
    for k in range(spots):
        if _exceeds(_spot(pixels, y, start + direction * k * SPOT), belt, _SHADE_RATIO, _SHADE_LEVELS):
            count += 1
            lit = k + 1 if 4 * count >= 3 * (k + 1) else lit
        elif k > 2 + 2 * count:
            break
    if lit < 2:
        return 0
    inner = _spot(pixels, y, start + direction * max(lit - 3, 0) * SPOT)
    outer = _spot(pixels, y, start + direction * min(lit + 1, spots) * SPOT)
    return (lit + 1) * SPOT if _exceeds(inner, outer, _SHADE_EDGE, 1) else 0


@step
def _shows_something(pixels: np.ndarray, y: int) -> bool:
    """Tell whether most of a row is brighter than the belt at both of its borders."""
    last = pixels.shape[1] - SPOT
    left, right, count = _spot(pixels, y, 0), _spot(pixels, y, last), 0
    belt = max(left[0], right[0]), max(left[1], right[1]), max(left[2], right[2])
    for zone in range(ZONES):
        count += _exceeds(_spot(pixels, y, (2 * zone + 1) * last // (2 * ZONES)), belt, _SHADE_RATIO, _SHADE_LEVELS)
    return 4 * count >= 3 * ZONES


@step
def _repeats(pixels: np.ndarray, start: int, end: int, stride: int) -> bool:
    """Tell whether the bytes from `start` to `end` vary, and are the same from 3 rows before to 3 rows after."""
    low = high = load(pixels, start, _LANES)
    for at in range(start, end - _LANES + 1, _LANES):
        own = least = most = load(pixels, at, _LANES)
        for rows in -PROBE_ROW, -1, 1, PROBE_ROW:
            other = load(pixels, at + rows * stride, _LANES)
            least, most = minimum(least, other), maximum(most, other)
        if mask_bits(most > least):
            return False
        if (at - start) % 3 == 0:  # so that a lane keeps its channel
            low, high = minimum(low, own), maximum(high, own)
    return mask_bits(high - low > splat(np.uint8(_FLAT), _LANES)) != 0


@small_step
def _curvature(pixels: np.ndarray, at: int, lag: int, own: np.ndarray) -> np.ndarray:
    around = convert(load(pixels, at - lag, _LANES), np.int16) + convert(load(pixels, at + lag, _LANES), np.int16)
    return maximum(around - own - own, own + own - around)


@small_step
def _sum(lanes: np.ndarray) -> float:
    return total(convert(lanes, np.float32))


@step
def _measure_detail(pixels: np.ndarray, start: int, end: int, probe: np.ndarray) -> None:
    """detail = (C(3) ** 2 - C(1) ** 2) / (2 level) ** 2, with C(lag) = mean(|p[x - lag] - 2 p[x] + p[x + lag]|)

    The sensor's noise adds the same to both terms, and gradual shading nothing. What is left is the surface's own fine
    contrast, which blur takes away.
    """
    _, width, channels = pixels.shape
    start, half = start + PROBE_ROW * channels, (end - start) // 2 - PROBE_ROW * channels
    count = min(half // _LANES, _DETAIL_VECTORS)
    for side in range(2):
        levels = near_across = far_across = near_along = far_along = splat(np.int16(0), _LANES)
        for k in range(count):
            at = start + side * half + k * (half // count)
            own = convert(load(pixels, at, _LANES), np.int16)
            levels += own
            near_across += _curvature(pixels, at, channels, own)
            far_across += _curvature(pixels, at, 3 * channels, own)
            near_along += _curvature(pixels, at, width * channels, own)
            far_along += _curvature(pixels, at, 3 * width * channels, own)
        scale = 0.5 / (_sum(levels) + 8 * count * _LANES)
        probe[DETAIL + side] = (scale * _sum(far_across)) ** 2 - (scale * _sum(near_across)) ** 2
        probe[DETAIL + 2 + side] = (scale * _sum(far_along)) ** 2 - (scale * _sum(near_along)) ** 2
    probe[HAS_DETAIL] = 1
