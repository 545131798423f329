"""Live figures for setting focus and exposure, across the width of the view."""

from dataclasses import dataclass

import cv2
import numpy as np

ZONES = "left", "centre", "right"
MAX_SATURATED = 0.001
GOOD_HIGHLIGHT = 150, 245
_MAX_ROWS = 256
_SHADES = " ▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class FocusMeasurement:
    """The sharpness and exposure of one strip. Levels run from 0 to 255."""

    sharpness: np.ndarray  # for each zone
    highlight: int  # the level that the brightest 1 % of the values reach
    saturated: float  # the share of pixels with a channel at 255
    profile: np.ndarray  # each column's mean level

    @property
    def advice(self) -> str:
        """What to do about the exposure."""
        if self.saturated > MAX_SATURATED or self.highlight > GOOD_HIGHLIGHT[1]:
            return "too bright: shorten the exposure"
        return "too dark: add light or exposure" if self.highlight < GOOD_HIGHLIGHT[0] else "good"


def read_strip(pixels: np.ndarray) -> FocusMeasurement:
    """Measure uint8 [rows, width, channels] pixels.

    Sharpness is the RMS difference of neighbours as a percentage of the level, so exposure does not move it. It is
    taken across the belt only, as a line-scan camera's rows repeat when the belt stands.
    """
    pixels = pixels[:: -(-len(pixels) // _MAX_ROWS)]
    grey = pixels.mean(axis=2, dtype=np.float32)
    steps = np.diff(cv2.blur(grey, (1, 4)), axis=1, prepend=grey[:, :1])  # the blur takes out half of the noise
    zones = zip(np.array_split(steps, len(ZONES), axis=1), np.array_split(grey, len(ZONES), axis=1), strict=True)
    sharpness = [100 * np.sqrt(np.square(step[:, 1:]).mean()) / max(level.mean(), 1) for step, level in zones]
    highlight = np.searchsorted(np.bincount(pixels.ravel()).cumsum(), 0.99 * pixels.size)
    return FocusMeasurement(
        np.array(sharpness), int(highlight), float((pixels == 255).any(axis=2).mean()), grey.mean(axis=0)
    )


def describe(measurement: FocusMeasurement, best: np.ndarray, width: int = 60) -> str:
    """Draw a measurement as bars of text. `best` is each zone's highest sharpness so far."""
    rows = [
        f"focus {zone:<7}{'█' * round(30 * now / peak):<30} {now:5.1f}, {now / peak:4.0%} of the best so far"
        for zone, now, peak in zip(ZONES, measurement.sharpness, np.maximum(best, 1e-6), strict=True)
    ]
    highlight = measurement.highlight
    levels = [columns.mean() for columns in np.array_split(measurement.profile, min(width, len(measurement.profile)))]
    return "\n".join(
        [
            *rows,
            "light        " + "".join(_SHADES[round(level / 255 * (len(_SHADES) - 1))] for level in levels),
            f"levels       {min(levels):.0f} to {max(levels):.0f} across the view, highlights at {highlight}",
            f"exposure     {measurement.advice} ({measurement.saturated:.1%} saturated)",
        ]
    )
