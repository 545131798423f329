"""The shapes of generated flaws. Each is an opacity from 0 to 1, float32 [rows, columns] in working px."""

import math

import cv2
import numpy as np


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """Draw a number whose logarithm is uniform."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def smooth_noise(rng: np.random.Generator, side: int, grain: float) -> np.ndarray:
    """Return a square of noise with a spread of about 1, which changes over `grain` px."""
    coarse = rng.standard_normal((int(side / grain) + 3,) * 2, np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def blot(rng: np.random.Generator, least: float, most: float) -> np.ndarray:
    """Return a ragged ellipse with a sharp or a soft edge, `least` to `most` px across."""
    diameter, stretch, angle = log_uniform(rng, least, most), math.sqrt(log_uniform(rng, 1, 2.5)), _direction(rng)
    long, short = diameter * stretch / 2, diameter / stretch / 2
    side = int(3 * long) + 6
    y, x = np.mgrid[:side, :side].astype(np.float32) - side / 2 + rng.random()
    cos, sin = math.cos(angle), math.sin(angle)
    radius = np.hypot((x * cos + y * sin) / long, (y * cos - x * sin) / short)
    radius += rng.uniform(0, 0.25) * smooth_noise(rng, side, max(0.8 * short, 1.5))
    return _trimmed(np.clip((1 - radius) / max(log_uniform(rng, 0.03, 0.6), 0.7 / short) + 0.5, 0, 1))


def dent(rng: np.random.Generator) -> np.ndarray:
    """Return a faint blot with a strong rim on one side, as a dent or a flake casts it."""
    inside, angle = np.pad(blot(rng, 10, 45), 4), rng.uniform(0, 2 * np.pi)
    down, across = np.gradient(cv2.GaussianBlur(inside, (0, 0), rng.uniform(0.6, 1.5)))
    rim = np.hypot(across, down) * rng.random() + np.maximum(across * math.cos(angle) + down * math.sin(angle), 0)
    return _trimmed(np.maximum(rim / rim.max(), inside * rng.uniform(0.1, 0.6)))


def line(rng: np.random.Generator) -> np.ndarray:
    """Return a straight or wandering line, as of a crack or a scratch. It is drawn at four times the resolution."""
    length = log_uniform(rng, 16, 160)
    count = max(int(length / 5), 3)
    angles = _direction(rng) + rng.normal(0, log_uniform(rng, 0.02, 0.5), count)
    angles += np.cumsum(rng.normal(0, log_uniform(rng, 0.01, 0.2), count))
    points = np.cumsum(np.column_stack([np.cos(angles), np.sin(angles)]) * length / count, axis=0)
    points = (4 * (points - points.min(axis=0) + 6)).astype(int)
    fine = np.zeros((points.max(axis=0)[::-1] // 4 + 7) * 4, np.uint8)
    widths = log_uniform(rng, 3, 10) * rng.uniform(0.8, 1.2, count - 1)
    if rng.random() < 0.6:  # it tapers
        widths *= np.sqrt(np.sin(np.pi * (np.arange(count - 1) + 0.5) / (count - 1)))
    for start, end, width in zip(points.tolist(), points[1:].tolist(), widths, strict=False):
        cv2.line(fine, start, end, 255, max(2, int(width)))
    opacity = cv2.resize(fine, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA).astype(np.float32)
    return _trimmed(cv2.GaussianBlur(opacity, (0, 0), rng.uniform(0.4, 0.9)))


def bar(rng: np.random.Generator) -> np.ndarray:
    """Return a rectangle, as of a label or a staple."""
    size, stretch = log_uniform(rng, 8, 60), math.sqrt(log_uniform(rng, 1, 6))
    side = int(1.5 * size * stretch) + 6
    corners = cv2.boxPoints(
        ((side / 2, side / 2), (size * stretch, max(size / stretch, 2)), math.degrees(_direction(rng)))
    )
    drawn = cv2.fillPoly(np.zeros((side, side), np.uint8), [corners.astype(np.int32)], 255, cv2.LINE_AA)
    return _trimmed(cv2.GaussianBlur(drawn.astype(np.float32), (0, 0), rng.uniform(0.3, 1)))


def half_plane(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Return all that lies on one side of a line through a crop of this size."""
    angle = _direction(rng) + np.pi * int(rng.integers(2))
    x, y = np.arange(columns, dtype=np.float32) - columns / 2, np.arange(rows, dtype=np.float32)[:, None] - rows / 2
    beyond = x * math.cos(angle) + y * math.sin(angle) - rng.uniform(-0.1, 0.35) * min(rows, columns)
    return np.asarray(np.clip(beyond / log_uniform(rng, 1, 8) + 0.5, 0, 1))


def _direction(rng: np.random.Generator) -> float:
    """Draw an angle in radians. Half of all flaws run nearly along the belt or across it."""
    return float(rng.uniform(0, np.pi) if rng.random() < 0.5 else rng.integers(2) * np.pi / 2 + rng.normal(0, 0.1))


def _trimmed(opacity: np.ndarray) -> np.ndarray:
    opacity = opacity / opacity.max()
    x, y, width, height = cv2.boundingRect((opacity > 0.02).view(np.uint8))
    return np.ascontiguousarray(opacity[y : y + height, x : x + width], np.float32)
