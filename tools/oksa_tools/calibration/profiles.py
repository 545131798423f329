"""Dark and white profiles from rows of a covered lens and of a white reference."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from oksa_fastpath import Calibration
from oksa_fastpath.errors import OksaError

MAX_DARK = 64
MAX_SATURATED = 0.05  # the share of any one column's pixels
MAX_UNEVENNESS = 4  # the brightest column over the dimmest


@dataclass(frozen=True)
class Profile:
    """Each column's mean level and saturation, over many rows of an even surface."""

    mean: np.ndarray  # float32 [width, channels]
    saturated: np.ndarray  # the share of pixels at 255


def measure_profile(strips: Iterable[np.ndarray], rows: float = np.inf) -> Profile:
    """Average uint8 strips over their rows, until at least `rows` rows have been seen."""
    total = clipped = np.zeros(1)
    seen = 0
    for strip in map(np.atleast_3d, strips):
        if len(strip):
            total, clipped = total + strip.sum(axis=0), clipped + (strip == 255).sum(axis=0)
            seen += len(strip)
        if seen >= rows:
            break
    return Profile((total / seen).astype(np.float32), clipped / seen)


def check_dark(dark: Profile) -> None:
    """Raise OksaError if the profile is too bright to be that of a covered lens."""
    if (level := dark.mean.mean()) > MAX_DARK:
        raise OksaError(f"the dark image has a mean level of {level:.0f}; cover the lens wholly and try again")


def make_calibration(dark: Profile, white: Profile) -> Calibration:
    """Check the two profiles and combine them. An OksaError says what to mend before trying again."""
    check_dark(dark)
    if dark.mean.shape != white.mean.shape:
        raise OksaError("the dark and the white image differ in width or channels; take both with the same settings")
    if (clipped := np.flatnonzero(white.saturated.max(axis=1) > MAX_SATURATED)).size:
        raise OksaError(
            f"the white image is saturated in {clipped.size} columns, first in column {clipped[0]}; "
            "shorten the exposure or use a greyer reference, and try again"
        )
    try:
        calibration = Calibration(dark.mean, white.mean)
    except ValueError as error:
        raise OksaError(str(error)) from error
    if (share := relative_brightness(calibration)).min() < 1 / MAX_UNEVENNESS:
        raise OksaError(
            f"column {share.argmin()} gets only {share.min():.0%} of the brightest one's light; "
            "cover the whole view with the white reference, or even out the lighting"
        )
    return calibration


def relative_brightness(calibration: Calibration) -> np.ndarray:
    """Return each column's light as a share of the brightest column's."""
    light = (calibration.white - calibration.dark).mean(axis=1)
    return light / light.max()
