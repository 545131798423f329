"""17 shape and 40 histogram features of one defect. This is the only part of the decision that reads pixels."""

import math

import numpy as np
from numba import njit

from oksa_fastpath.learners.pieces.descriptor_names import DESCRIPTOR_NAMES, LEVEL_WIDTH, LEVELS, SHAPE_NAMES
from oksa_fastpath.regions.region import Outline
from oksa_fastpath.result import PixelSize

_SAMPLES = 40  # along each side at most, so a large defect takes no longer than a small one
_RING = 4  # px from the box to where the sound surface is read
_SHAPES, _FEATURES = len(SHAPE_NAMES), len(DESCRIPTOR_NAMES)
_DIRECTIONS = np.array([(math.cos(turn * math.pi / 8), math.sin(turn * math.pi / 8)) for turn in range(8)])


def describe_defect(pixels: np.ndarray, outline: Outline, pixel_size: PixelSize) -> bytes:
    """The value for `Defect.descriptors`. `pixels` is uint8 [rows, columns, channels] and is read 4 px past the box."""
    return describe_box(pixels, *outline.bbox, outline.mask, pixel_size.across, pixel_size.along, True).tobytes()


@njit(cache=True, nogil=True)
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
    contrast = np.empty((rows, columns), np.float32)  # -1 outside the defect
    count, brightness, redness = 0, 0.0, 0.0
    for row in range(rows):
        v = (2 * row + 1) * height // (2 * rows)
        mask_row = v * mask.shape[0] // height
        for column in range(columns):
            u = (2 * column + 1) * width // (2 * columns)
            contrast[row, column] = -1
            if mask[mask_row, u * mask.shape[1] // width]:
                grey, red = _read(pixels, x + u, y + v)
                contrast[row, column] = min(255.0, abs(grey - surround) * gain)
                brightness += (grey - surround) * gain
                redness += red - surround_red
                count += 1
    if count:
        peak = _histogram(contrast, count, features[_SHAPES:])
        features[_SHAPES + 6], features[_SHAPES + 7] = brightness / count, 255 * redness / count
        _shape(contrast, peak, width * across / columns, height * along / rows, features)
    return features


@njit(cache=True)
def _read(pixels: np.ndarray, x: int, y: int) -> tuple[float, float]:
    """Grey level, and (red - blue) / (red + blue)."""
    x, y, last = min(max(x, 0), pixels.shape[1] - 1), min(max(y, 0), pixels.shape[0] - 1), pixels.shape[2] - 1
    red, green, blue = float(pixels[y, x, 0]), float(pixels[y, x, last // 2]), float(pixels[y, x, last])
    return (red + green + blue) / 3, (red - blue) / (red + blue + 1)


@njit(cache=True)
def _surround(pixels: np.ndarray, x: int, y: int, width: int, height: int) -> tuple[float, float]:
    """The median grey and the mean redness of 64 points around the box."""
    counts = np.zeros(256, np.float32)
    redness = 0.0
    for point in range(64):
        step, side = point // 4, point % 4
        u = x + width * step // 16 if side < 2 else x - _RING if side == 2 else x + width - 1 + _RING
        v = y + height * step // 16 if side >= 2 else y - _RING if side == 0 else y + height - 1 + _RING
        grey, red = _read(pixels, u, v)
        counts[int(grey)] += 1
        redness += red / 64
    median, seen = 0, counts[0]
    while seen < 32:
        median += 1
        seen += counts[median]
    return float(median), redness


@njit(cache=True)
def _histogram(contrast: np.ndarray, count: int, features: np.ndarray) -> float:
    mean = peak = 0.0
    for value in contrast.flat:
        if value >= 0:
            features[8 + int(value) // LEVEL_WIDTH] += 1
            mean += value
            peak = max(peak, value)
    mean /= count
    second = third = fourth = entropy = 0.0
    for value in contrast.flat:
        if value >= 0:
            off = value - mean
            second, third, fourth = second + off * off, third + off * off * off, fourth + off * off * off * off
    for level in range(8, 8 + LEVELS):
        features[level] /= count
        if features[level] > 0:
            entropy -= features[level] * math.log2(features[level])
    deviation = math.sqrt(second / count)
    if deviation > 1e-3:
        features[2], features[3] = third / (second * deviation), fourth / (second * deviation * deviation)
    features[0], features[1], features[4], features[5] = mean, deviation, peak, entropy
    return peak


@njit(cache=True)
def _ellipse(contrast: np.ndarray, low: float, high: float, dx: float, dy: float) -> tuple[float, ...]:
    """Area, axes, width and length by second moments. A pixel's weight rises from `low` to `high`."""
    total = sx = sy = sxx = syy = sxy = 0.0
    for row in range(contrast.shape[0]):
        for column in range(contrast.shape[1]):
            weight = min(1.0, (contrast[row, column] - low) / (high - low))
            if weight > 0:
                u, v = column * dx, row * dy
                total, sx, sy = total + weight, sx + weight * u, sy + weight * v
                sxx, syy, sxy = sxx + weight * u * u, syy + weight * v * v, sxy + weight * u * v
    if total == 0:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    xx = (sxx - sx * sx / total) / total + dx * dx / 12
    yy = (syy - sy * sy / total) / total + dy * dy / 12
    xy = (sxy - sx * sy / total) / total
    gap = math.sqrt((xx - yy) * (xx - yy) + 4 * xy * xy)
    major, minor = math.sqrt(8 * (xx + yy + gap)), math.sqrt(max(0.0, 8 * (xx + yy - gap)))
    return total * dx * dy, major, minor, 4 * math.sqrt(xx), 4 * math.sqrt(yy)


@njit(cache=True)
def _shape(contrast: np.ndarray, peak: float, dx: float, dy: float, features: np.ndarray) -> None:
    rows, columns = contrast.shape
    reach = np.empty((8, 2), np.float32)
    for turn in range(8):
        reach[turn, 0], reach[turn, 1] = np.inf, -np.inf
    perimeter = 0.0
    for row in range(rows):
        for column in range(columns):
            if contrast[row, column] < 0:
                continue
            sides = int(column == 0 or contrast[row, column - 1] < 0)
            sides += int(column == columns - 1 or contrast[row, column + 1] < 0)
            ends = int(row == 0 or contrast[row - 1, column] < 0)
            ends += int(row == rows - 1 or contrast[row + 1, column] < 0)
            perimeter += sides * dy + ends * dx
            for turn in range(8 if sides else 0):
                place = column * dx * _DIRECTIONS[turn, 0] + row * dy * _DIRECTIONS[turn, 1]
                reach[turn, 0], reach[turn, 1] = min(reach[turn, 0], place), max(reach[turn, 1], place)
    longest, shortest = 0.0, np.inf
    for turn in range(8):
        caliper = reach[turn, 1] - reach[turn, 0] + math.hypot(dx * _DIRECTIONS[turn, 0], dy * _DIRECTIONS[turn, 1])
        longest, shortest = max(longest, caliper), min(shortest, caliper)
    area, major, minor, width, length = _ellipse(contrast, -1.0, 0.0, dx, dy)
    core_area, core_major, core_minor, core_width, core_length = _ellipse(
        contrast, 0.4 * peak, 0.6 * peak + 1e-3, dx, dy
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
