"""Millimetres per pixel, from an image of a rectangular plate of known size."""

import cv2
import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.result import PixelSize

MAX_SKEW_DEGREES = 10
_MIN_CONTRAST, _MIN_SIDE = 20, 40  # levels; px
_MIN_FILL = 0.96  # the share of its convex hull that a plate's outline must fill


def measure_scale(image: np.ndarray, width_mm: float, length_mm: float, cropped: bool = False) -> PixelSize:
    """Measure mm per pixel from a plate `width_mm` across the belt and `length_mm` along it.

    `cropped` says that the image was cut where the plate begins and ends.

    A plate of W x L mm at an angle t has chords of W / cos t across the belt and L / cos t along it, and its area is
    cos² t times their product. That ratio holds in pixels of any shape, and so gives t.
    """
    plate = _find_plate(image)
    rows, columns = plate.sum(axis=1), plate.sum(axis=0)
    if columns[[0, -1]].any() or (rows[[0, -1]].any() and not cropped):
        raise OksaError("the plate touches the edge of the image; it must lie wholly in view, on the belt")
    across, along = _middle_chord(rows), _middle_chord(columns)
    if min(across, along) < _MIN_SIDE:
        raise OksaError(f"the plate is only {across:.0f} x {along:.0f} px; use a larger one")
    cosine = min(np.sqrt(plate.sum() / (across * along)), 1.0)
    # Past this skew, the middle chords no longer join opposite edges.
    spread = np.count_nonzero(columns) / across, np.count_nonzero(rows) / along
    if cosine < np.cos(np.radians(MAX_SKEW_DEGREES)) or max(spread) > 1.7:
        raise OksaError("the plate is askew, or is not a rectangle; lay it straight along the belt")
    return PixelSize(float(f"{width_mm / cosine / across:.4g}"), float(f"{length_mm / cosine / along:.4g}"))


def _find_plate(image: np.ndarray) -> np.ndarray:
    """Return a mask of the largest thing that differs from the belt at the image's sides, with its holes filled."""
    grey = np.atleast_3d(image).mean(axis=2, dtype=np.float32).astype(np.uint8)
    split, _ = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)
    sides = [grey[side] for side in (grey <= split, grey > split)]
    dark, light = (float(np.median(side)) if side.size else split for side in sides)
    if not sides[0].size or light - dark < _MIN_CONTRAST:
        raise OksaError("no plate stands out from the belt; use one that is much lighter or darker than it")
    halfway = (dark + light) / 2  # where a blurred edge really lies
    mask = grey > halfway if np.median(grey[:, [0, -1]]) < halfway else grey <= halfway
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = max(contours, key=cv2.contourArea)
    if cv2.contourArea(outline) < _MIN_FILL * cv2.contourArea(cv2.convexHull(outline)):
        raise OksaError("the plate's outline is ragged; use a plain rectangle, evenly lit, on a clean belt")
    return cv2.fillPoly(np.zeros(grey.shape, np.uint8), [outline], 1)


def _middle_chord(chords: np.ndarray) -> float:
    """Return the mean length in px of the tenth of the chords that lies nearest the centre."""
    covered = np.flatnonzero(chords)
    centre, margin = (covered[0] + covered[-1]) // 2, len(covered) // 20
    return float(chords[centre - margin : centre + margin + 1].mean())
