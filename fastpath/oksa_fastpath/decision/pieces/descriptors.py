"""Measures the 17 shape and 40 histogram features of one defect. Nothing else in the decision reads pixels.

Records and feedback store these descriptors, and a decision of any revision may learn from them. So the numbers here
belong to their definition, and are never retuned. All are our own choices.
"""

import math
from typing import Any

import numpy as np

from oksa_fastpath.decision.pieces.descriptor_names import DESCRIPTOR_NAMES, LEVEL_WIDTH, LEVELS, SHAPE_NAMES
from oksa_fastpath.kernels.compiled import allocating_kernel, allocating_step, small_step, step
from oksa_fastpath.kernels.vectors import greatest, load, maximum, minimum, splat, square_root, total
from oksa_fastpath.regions.region import Outline
from oksa_fastpath.result import PixelSize

_SAMPLES = 40  # along each side at most, so that a large defect takes no longer, and is seen more coarsely
_RING = 4  # px from the box to where the sound surface is read: past a blurred border, but in the same light
_LEAST_SURROUND = 16.0  # A darker surround counts as this grey level, or its noise would make a high contrast.
_CORE_FROM, _CORE_TO = 0.4, 0.6  # the shares of the peak contrast over which a pixel's weight in the core rises to 1
_SHAPES, _FEATURES = len(SHAPE_NAMES), len(DESCRIPTOR_NAMES)
_MEAN, _DEVIATION, _SKEWNESS, _KURTOSIS, _PEAK, _ENTROPY, _BRIGHTNESS, _REDNESS, _BINS = range(9)  # HISTOGRAM_NAMES
_STEP = 8  # samples that are summed at a time
_TURNS = 8  # directions in which the calipers are measured
_PITCH = 1 + _SAMPLES  # from one row of the contrast table to the next
_COLUMNS = np.arange(_SAMPLES, dtype=np.float64)
_COSINES, _SINES = np.cos(np.arange(_TURNS) * np.pi / _TURNS), np.sin(np.arange(_TURNS) * np.pi / _TURNS)


def describe_defect(pixels: np.ndarray, outline: Outline, pixel_size: PixelSize) -> bytes:
    """Return `Defect.descriptors`. `pixels` is uint8 [rows, columns, channels], and is read up to 4 px past the box."""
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
    """Return the descriptors, float32 [DESCRIPTOR_NAMES], of the defect in a box of the image.

        contrast = min(255, 255 |grey - surround| / surround)

    If not `relative`, the pixels are a contrast image already. The box is in px, and the bool `mask` is stretched over
    it. `across` and `along` are mm per pixel.
    """
    rows, columns = min(height, _SAMPLES), min(width, _SAMPLES)
    surround, surround_red = _surround(pixels, x, y, width, height) if relative else (0.0, 0.0)
    gain = 255 / max(surround, _LEAST_SURROUND) if relative else 1.0
    features = np.zeros(_FEATURES, np.float32)
    contrast = np.full((rows + 1, _PITCH), -1.0)  # -1 outside the defect, and in a border above and to the left
    places = np.empty((columns, 2), np.uint64)  # each sample's column in the image, and in the mask
    levels = np.zeros(LEVELS, np.int32)
    for column in range(columns):
        u = (2 * column + 1) * width // (2 * columns)
        places[column, 0] = _clamp(x + u, pixels.shape[1])
        places[column, 1] = u * mask.shape[1] // width
    count, brightness, redness = 0, 0.0, 0.0
    for row in range(rows):
        v = (2 * row + 1) * height // (2 * rows)
        image_row, mask_row = _clamp(y + v, len(pixels)), np.uint64(v * len(mask) // height)
        for column in range(columns):
            if mask[mask_row, places[column, 1]]:
                grey, red = _read(pixels, places[column, 0], image_row)
                contrast[row + 1, column + 1] = value = np.float32(min(255.0, abs(grey - surround) * gain))
                levels[np.uint32(value) // np.uint32(LEVEL_WIDTH)] += 1
                brightness += (grey - surround) * gain
                redness += red - surround_red
                count += 1
    if count:
        peak = _histogram(contrast, columns, levels, count, features[_SHAPES:])
        features[_SHAPES + _BRIGHTNESS] = brightness / count
        features[_SHAPES + _REDNESS] = 255 * redness / count
        _shape(contrast, columns, peak, width * across / columns, height * along / rows, features)
    return features


@small_step
def _clamp(index: int, length: int) -> np.uint64:
    return np.uint64(min(max(index, 0), length - 1))


@small_step
def _read(pixels: np.ndarray, x: np.uint64, y: np.uint64) -> tuple[float, float]:
    """Return a pixel's grey level, and its redness (red - blue) / (red + blue + 1)."""
    middle, last = np.uint64(pixels.shape[2] // 2), np.uint64(pixels.shape[2] - 1)
    red, green, blue = float(pixels[y, x, 0]), float(pixels[y, x, middle]), float(pixels[y, x, last])
    return (red + green + blue) / 3, (red - blue) / (red + blue + 1)


@small_step
def _weights(contrast: np.ndarray, at: int, low: float, scale: float) -> Any:
    """Return clip((contrast - low) * scale, 0, 1) for _STEP samples. With -1 and 1, that is the mask."""
    rising = (load(contrast, at, _STEP) - splat(low, _STEP)) * splat(scale, _STEP)
    return minimum(maximum(rising, splat(0.0, _STEP)), splat(1.0, _STEP))


@allocating_step
def _surround(pixels: np.ndarray, x: int, y: int, width: int, height: int) -> tuple[float, float]:
    """Return the median grey level and the mean redness of 64 points, 16 on each side of the box."""
    counts = np.zeros(256, np.float32)
    redness = 0.0
    for point in range(64):
        step, side = point // 4, point % 4
        if side < 2:  # above and below
            u = x + width * step // 16
            v = y - _RING if side == 0 else y + height - 1 + _RING
        else:
            u = x - _RING if side == 2 else x + width - 1 + _RING
            v = y + height * step // 16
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
    """Fill in the histogram features but for brightness and redness, and return the peak contrast.

    With m_k the mean of (contrast - mean)^k: deviation = sqrt(m_2), skewness = m_3 / m_2^1.5, kurtosis = m_4 / m_2^2.
    The entropy is -sum of share log2(share) over the bins.
    """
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
            squares += square
            cubes += square * off
            fourths += square * square
    second, third, fourth = total(squares), total(cubes), total(fourths)
    for level in range(LEVELS):
        features[_BINS + level] = share = levels[level] / count
        if share > 0:
            entropy -= share * math.log2(share)
    deviation = math.sqrt(second / count)
    if deviation > 1e-3:
        features[_SKEWNESS] = third / (second * deviation)
        features[_KURTOSIS] = fourth / (second * deviation * deviation)
    features[_MEAN] = mean
    features[_DEVIATION] = deviation
    features[_PEAK] = peak
    features[_ENTROPY] = entropy
    return peak


@step
def _ellipse(contrast: np.ndarray, columns: int, low: float, high: float, dx: float, dy: float) -> tuple[float, ...]:
    """Return the area, major axis, minor axis, width and length in mm of the ellipse with the same second moments.

        axes^2 = 8 (xx + yy +- sqrt((xx - yy)^2 + 4 xy^2)),  width = 4 sqrt(xx),  length = 4 sqrt(yy)

    A sample's weight rises from 0 at the contrast `low` to 1 at `high`. It covers `dx` by `dy` mm, which adds 1/12 of a
    square to each variance.
    """
    mass = sx = sy = sxx = syy = sxy = 0.0
    for column in range(0, columns, _STEP):
        plain = by_row = by_square = splat(0.0, _STEP)
        for row in range(len(contrast) - 1):
            weights = _weights(contrast, (row + 1) * _PITCH + column + 1, low, 1 / (high - low))
            v = splat(float(row), _STEP)
            plain += weights
            by_row += weights * v
            by_square += weights * v * v
        u = load(_COLUMNS, column, _STEP)
        mass += total(plain)
        sx += total(plain * u)
        sy += total(by_row)
        sxx += total(plain * u * u)
        syy += total(by_square)
        sxy += total(by_row * u)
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
    """Return the perimeter in mm: four sides for each sample, less two for each pair of samples that touch."""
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
    """Return the longest and the shortest extent in mm among _TURNS directions, with a direction in each lane.

        extent = max(x cos + y sin) - min(x cos + y sin) + the size of one sample

    Only the first and the last sample of a row can be extremes.
    """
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
    """Fill in the shape features, in the order of SHAPE_NAMES."""
    rows, perimeter = len(contrast) - 1, _perimeter(contrast, columns, dx, dy)
    longest, shortest = _calipers(contrast, columns, dx, dy)
    area, major, minor, width, length = _ellipse(contrast, columns, -1.0, 0.0, dx, dy)
    core_area, core_major, core_minor, core_width, core_length = _ellipse(
        contrast, columns, _CORE_FROM * peak, _CORE_TO * peak + 1e-3, dx, dy
    )
    elongation = max(major * major - minor * minor, 1e-6 * major * major)
    shape = (
        area,
        perimeter,
        longest,
        shortest,
        major,
        minor,
        math.sqrt(elongation) / major,  # eccentricity
        (length * length - width * width) / elongation,  # alignment: cos(2 angle to the direction of travel)
        4 * math.pi * area / (perimeter * perimeter),  # roundness
        area / (columns * dx * rows * dy),  # box_fill
        4 * area / (math.pi * major * minor + 1e-12),  # ellipse_fill
        core_area,
        core_major,
        core_minor,
        core_width,
        core_length,
        max(core_width, core_length),
    )
    for index in range(_SHAPES):
        features[index] = shape[index]
