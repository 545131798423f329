"""17 shape and 40 histogram features of one defect. This is the only part of the decision that reads pixels."""

import math
from typing import Any

import numpy as np

from oksa_fastpath.decision.pieces.descriptor_names import DESCRIPTOR_NAMES, LEVEL_WIDTH, LEVELS, SHAPE_NAMES
from oksa_fastpath.kernels.compiled import allocating_kernel, allocating_step, small_step, step
from oksa_fastpath.kernels.vectors import greatest, load, maximum, minimum, splat, square_root, total
from oksa_fastpath.regions.region import Outline
from oksa_fastpath.result import PixelSize

_SAMPLES = 40  # along each side at most, so a large defect takes no longer than a small one
_RING = 4  # px from the box to where the sound surface is read
_SHAPES, _FEATURES = len(SHAPE_NAMES), len(DESCRIPTOR_NAMES)
_STEP = _TURNS = 8  # samples that are summed at a time; directions in which the extent is measured
_PITCH = 1 + _SAMPLES
_COLUMNS = np.arange(_SAMPLES, dtype=np.float64)
_COSINES, _SINES = np.cos(np.arange(_TURNS) * np.pi / _TURNS), np.sin(np.arange(_TURNS) * np.pi / _TURNS)


def describe_defect(pixels: np.ndarray, outline: Outline, pixel_size: PixelSize) -> bytes:
    """The value for `Defect.descriptors`. `pixels` is uint8 [rows, columns, channels] and is read 4 px past the box."""
    return describe_box(pixels, *outline.bbox, outline.mask, pixel_size.across, pixel_size.along, True).tobytes()


@allocating_kernel
def describe_box(
    pixels: np.ndarray,
    x: int,
    y: int,
    width: int,
    height: int,
    mask: np.ndarray,
    across: float,
    along: float,
    relative: bool,
) -> np.ndarray:
    """contrast = 255 |grey - surround| / surround if `relative`; otherwise the pixels are a contrast image already."""
    rows, columns = min(height, _SAMPLES), min(width, _SAMPLES)
    surround, surround_red = _surround(pixels, x, y, width, height) if relative else (0.0, 0.0)
    gain = 255 / max(surround, 16.0) if relative else 1.0
    features = np.zeros(_FEATURES, np.float32)
    contrast = np.full((rows + 1, _PITCH), -1.0)  # -1 outside the defect, and in a border above and to the left
    places, levels = np.empty((columns, 2), np.uint64), np.zeros(LEVELS, np.int32)
    for column in range(columns):
        u = (2 * column + 1) * width // (2 * columns)
        places[column, 0], places[column, 1] = _clamp(x + u, pixels.shape[1]), u * mask.shape[1] // width
    count, brightness, redness = 0, 0.0, 0.0
    for row in range(rows):
        v = (2 * row + 1) * height // (2 * rows)
        line, masked = _clamp(y + v, len(pixels)), np.uint64(v * len(mask) // height)
        for column in range(columns):
            if mask[masked, places[column, 1]]:
                grey, red = _read(pixels, places[column, 0], line)
                contrast[row + 1, column + 1] = value = np.float32(min(255.0, abs(grey - surround) * gain))
                levels[np.uint32(value) // np.uint32(LEVEL_WIDTH)] += 1
                brightness += (grey - surround) * gain
                redness += red - surround_red
                count += 1
    if count:
        peak = _histogram(contrast, columns, levels, count, features[_SHAPES:])
        features[_SHAPES + 6], features[_SHAPES + 7] = brightness / count, 255 * redness / count
        _shape(contrast, columns, peak, width * across / columns, height * along / rows, features)
    return features


@small_step
def _clamp(index: int, length: int) -> np.uint64:
    return np.uint64(min(max(index, 0), length - 1))


@small_step
def _read(pixels: np.ndarray, x: np.uint64, y: np.uint64) -> tuple[float, float]:
    """Grey level, and (red - blue) / (red + blue)."""
    middle, last = np.uint64(pixels.shape[2] // 2), np.uint64(pixels.shape[2] - 1)
    red, green, blue = float(pixels[y, x, 0]), float(pixels[y, x, middle]), float(pixels[y, x, last])
    return (red + green + blue) / 3, (red - blue) / (red + blue + 1)


@small_step
def _weights(contrast: np.ndarray, at: int, low: float, scale: float) -> Any:
    """Of _STEP samples: 0 up to `low`, rising to 1. With -1 and 1, that is the mask."""
    rising = (load(contrast, at, _STEP) - splat(low, _STEP)) * splat(scale, _STEP)
    return minimum(maximum(rising, splat(0.0, _STEP)), splat(1.0, _STEP))


@allocating_step
def _surround(pixels: np.ndarray, x: int, y: int, width: int, height: int) -> tuple[float, float]:
    """The median grey and the mean redness of 64 points around the box."""
    counts = np.zeros(256, np.float32)
    redness = 0.0
    for point in range(64):
        step, side = point // 4, point % 4
        u = x + width * step // 16 if side < 2 else x - _RING if side == 2 else x + width - 1 + _RING
        v = y + height * step // 16 if side >= 2 else y - _RING if side == 0 else y + height - 1 + _RING
        grey, red = _read(pixels, _clamp(u, pixels.shape[1]), _clamp(v, len(pixels)))
        counts[int(grey)] += 1
        redness += red / 64
    median, seen = 0, counts[0]
    while seen < 32:
        median += 1
        seen += counts[median]
    return float(median), redness


@step
def _histogram(contrast: np.ndarray, columns: int, levels: np.ndarray, count: int, features: np.ndarray) -> float:
    zero = sums = highest = squares = cubes = fourths = splat(0.0, _STEP)
    for row in range(1, len(contrast)):
        for column in range(1, columns + 1, _STEP):
            values = maximum(load(contrast, row * _PITCH + column, _STEP), zero)
            sums, highest = sums + values, maximum(highest, values)
    mean, peak, entropy = total(sums) / count, greatest(highest), 0.0
    for row in range(1, len(contrast)):
        for column in range(1, columns + 1, _STEP):
            at = row * _PITCH + column
            off = (load(contrast, at, _STEP) - splat(mean, _STEP)) * _weights(contrast, at, -1.0, 1.0)
            square = off * off
            squares, cubes, fourths = squares + square, cubes + square * off, fourths + square * square
    second, third, fourth = total(squares), total(cubes), total(fourths)
    for level in range(LEVELS):
        features[8 + level] = share = levels[level] / count
        if share > 0:
            entropy -= share * math.log2(share)
    deviation = math.sqrt(second / count)
    if deviation > 1e-3:
        features[2], features[3] = third / (second * deviation), fourth / (second * deviation * deviation)
    features[0], features[1], features[4], features[5] = mean, deviation, peak, entropy
    return peak


@step
def _ellipse(contrast: np.ndarray, columns: int, low: float, high: float, dx: float, dy: float) -> tuple[float, ...]:
    """Area, axes, width and length by second moments. A pixel's weight rises from `low` to `high`."""
    mass = sx = sy = sxx = syy = sxy = 0.0
    for column in range(0, columns, _STEP):
        plain = by_row = by_square = splat(0.0, _STEP)
        for row in range(len(contrast) - 1):
            weights, v = (
                _weights(contrast, (row + 1) * _PITCH + column + 1, low, 1 / (high - low)),
                splat(float(row), _STEP),
            )
            plain, by_row, by_square = plain + weights, by_row + weights * v, by_square + weights * v * v
        u = load(_COLUMNS, column, _STEP)
        mass, sx, sy = mass + total(plain), sx + total(plain * u), sy + total(by_row)
        sxx, syy, sxy = sxx + total(plain * u * u), syy + total(by_square), sxy + total(by_row * u)
    if mass == 0:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    xx = ((sxx - sx * sx / mass) / mass + 1 / 12) * dx * dx
    yy = ((syy - sy * sy / mass) / mass + 1 / 12) * dy * dy
    xy = (sxy - sx * sy / mass) / mass * dx * dy
    gap = math.sqrt((xx - yy) * (xx - yy) + 4 * xy * xy)
    major, minor = math.sqrt(8 * (xx + yy + gap)), math.sqrt(max(0.0, 8 * (xx + yy - gap)))
    return mass * dx * dy, major, minor, 4 * math.sqrt(xx), 4 * math.sqrt(yy)


@step
def _perimeter(contrast: np.ndarray, columns: int, dx: float, dy: float) -> float:
    """Each sample has four sides, less two for each pair that touches."""
    sides = ends = splat(0.0, _STEP)
    for row in range(1, len(contrast)):
        for column in range(1, columns + 1, _STEP):
            at = row * _PITCH + column
            inside = _weights(contrast, at, -1.0, 1.0)
            sides += inside - inside * _weights(contrast, at - 1, -1.0, 1.0)
            ends += inside - inside * _weights(contrast, at - _PITCH, -1.0, 1.0)
    return 2 * (total(sides) * dy + total(ends) * dx)


@step
def _calipers(contrast: np.ndarray, columns: int, dx: float, dy: float) -> tuple[float, float]:
    """The longest and the shortest extent among eight directions. Only the ends of a row can be extremes."""
    across, along = load(_COSINES, 0, _TURNS) * splat(dx, _TURNS), load(_SINES, 0, _TURNS) * splat(dy, _TURNS)
    low, high = splat(np.inf, _TURNS), splat(-np.inf, _TURNS)
    for row in range(1, len(contrast)):
        first, last = 1, columns
        while first <= last and contrast[row, first] < 0:
            first += 1
        while first < last and contrast[row, last] < 0:
            last -= 1
        if first <= last:
            down = along * splat(float(row), _TURNS)
            a, b = across * splat(float(first), _TURNS) + down, across * splat(float(last), _TURNS) + down
            low, high = minimum(low, minimum(a, b)), maximum(high, maximum(a, b))
    extents = high - low + square_root(across * across + along * along)
    return greatest(extents), -greatest(splat(0.0, _TURNS) - extents)


@step
def _shape(contrast: np.ndarray, columns: int, peak: float, dx: float, dy: float, features: np.ndarray) -> None:
    rows, perimeter = len(contrast) - 1, _perimeter(contrast, columns, dx, dy)
    longest, shortest = _calipers(contrast, columns, dx, dy)
    area, major, minor, width, length = _ellipse(contrast, columns, -1.0, 0.0, dx, dy)
    core_area, core_major, core_minor, core_width, core_length = _ellipse(
        contrast, columns, 0.4 * peak, 0.6 * peak + 1e-3, dx, dy
    )
    elongation = max(major * major - minor * minor, 1e-6 * major * major)
    shape = (
        area,
        perimeter,
        longest,
        shortest,
        major,
        minor,
        math.sqrt(elongation) / major,
        (length * length - width * width) / elongation,  # cos(2 angle to the belt)
        4 * math.pi * area / (perimeter * perimeter),
        area / (columns * dx * rows * dy),
        4 * area / (math.pi * major * minor + 1e-12),
        core_area,
        core_major,
        core_minor,
        core_width,
        core_length,
        max(core_width, core_length),
    )
    for index in range(_SHAPES):
        features[index] = shape[index]
