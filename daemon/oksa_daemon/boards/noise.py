import cv2
import numpy as np


def clouds(random: np.random.Generator, shape: tuple[int, ...], along: float, across: float) -> np.ndarray:
    """Smooth noise of about unit spread, whose blobs are `along` by `across` px."""
    rows, columns = shape[:2]
    coarse = random.standard_normal((int(rows / along) + 2, int(columns / across) + 2), np.float32)
    return cv2.resize(coarse, (columns, rows), interpolation=cv2.INTER_CUBIC)


def wander(random: np.random.Generator, count: int, period: float) -> np.ndarray:
    """A smooth curve of about unit spread."""
    return clouds(random, (count, 1), period, 1)[:, 0]
