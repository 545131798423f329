"""Smooth random fields, from which the generated boards get their texture."""

import cv2
import numpy as np


def clouds(random: np.random.Generator, shape: tuple[int, ...], along: float, across: float) -> np.ndarray:
    """Return float32 [rows, columns] noise with a spread of about 1, whose blobs are `along` by `across` px."""
    rows, columns = shape[:2]
    coarse = random.standard_normal((int(rows / along) + 2, int(columns / across) + 2), np.float32)
    return cv2.resize(coarse, (columns, rows), interpolation=cv2.INTER_CUBIC)


def wander(random: np.random.Generator, count: int, period: float) -> np.ndarray:
    """Return `count` points of a smooth curve with a spread of about 1, which turns about every `period` points."""
    return clouds(random, (count, 1), period, 1)[:, 0]
