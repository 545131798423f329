"""Sound wood: a plane sawn through a log's annual rings, which part round each knot."""

from collections.abc import Sequence

import cv2
import numpy as np

from oksa_daemon.boards.flaws import Knot
from oksa_daemon.boards.noise import clouds, wander

_STEPS_PER_PX = 4
# From gleaming earlywood to dark latewood, and where each lies on the scale of tones.
_TONES = (0, 64, 160, 255)
_COLOURS = np.array([(240, 214, 160), (214, 183, 128), (178, 132, 78), (122, 80, 44)])


def saw(random: np.random.Generator, length: int, width: int, knots: Sequence[Knot]) -> np.ndarray:
    """Draw sound wood as uint8 [length, width, 3] RGB, with the grain parting round the knots."""
    across = _flow(random, length, width, knots)
    depth = random.uniform(30, 190) + 16 * wander(random, length, 420) + 1.5 * wander(random, length, 45)
    radius = np.sqrt(across * across + (depth * depth)[:, None])  # from the pith
    radius += 0.9 * clouds(random, across.shape, 70, 28)
    steps = (np.abs(radius) * _STEPS_PER_PX).astype(np.int32)
    tone = _rings(random, int(steps.max()) + 1).take(steps)
    tone += 3.5 * clouds(random, tone.shape, 14, 1.6)  # fibres
    tone += 6 * clouds(random, tone.shape, 260, 70)
    chatter = np.sin(np.arange(length, dtype=np.float32) * random.uniform(0.7, 1.0))[:, None]  # the planer's marks
    tone += 2.5 * chatter * clouds(random, tone.shape, 200, 150).clip(0)
    for knot in knots:
        window, x, y = knot.around(tone.shape, 3.2, 3.2)
        tone[window] += knot.halo(x, y)
    tint = random.uniform(0.93, 1.04) * random.uniform(0.985, 1.015, 3)
    palette = np.stack([np.interp(np.arange(256), _TONES, channel) for channel in (_COLOURS * tint).T], axis=1)
    return cv2.applyColorMap(tone.clip(0, 255).astype(np.uint8), palette.clip(0, 255).astype(np.uint8)[:, None])


def _flow(random: np.random.Generator, length: int, width: int, knots: Sequence[Knot]) -> np.ndarray:
    """Return each pixel's fibre's distance from the pith in px. Fibres pass a knot as a stream passes a cylinder."""
    pith = random.uniform(0.3, 0.7) * width + 9 * wander(random, length, 500)
    across = np.arange(width, dtype=np.float32) - pith[:, None]
    for knot in knots:
        window, x, y = knot.around(across.shape, 5, 8)
        fade = (1 - (x / 5) ** 2 - (y / 8) ** 2).clip(0) ** 2
        across[window] -= knot.half_width * x * fade / np.maximum(x * x + 0.45 * y * y, 1)
    return across


def _rings(random: np.random.Generator, steps: int) -> np.ndarray:
    """Return the tone at each distance from the pith. A year darkens slowly and ends sharply."""
    years = steps // (4 * _STEPS_PER_PX) + 2
    widths = (random.uniform(9, 16) * np.exp(0.25 * wander(random, years, 3))).clip(4) * _STEPS_PER_PX
    age = np.interp(np.arange(steps), np.cumsum(widths) - widths[0], np.arange(years))
    season = age % 1
    latewood = season**4 * np.minimum((1 - season) / 0.1, 1)
    strength = random.uniform(65, 115) * random.uniform(0.6, 1.25, years)
    return (50 + latewood * strength[age.astype(int)]).astype(np.float32)
