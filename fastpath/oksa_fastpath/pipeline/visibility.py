"""Stage 8: did the face show the whole piece? What is not seen has no defects, and must not pass for that."""

import numpy as np

from oksa_fastpath.kernels.compiled import allocating_kernel, allocating_step, step
from oksa_fastpath.kernels.ranks import nth_smallest
from oksa_fastpath.recipe.exposure import Exposure
from oksa_fastpath.regions.region import FaceImage
from oksa_fastpath.regions.silhouette import piece_rows

_BAD_STRETCH = 64  # rows in a row that are too dark or too bright before the face counts as unseen
_COLUMNS, _ROW_STEP = 16, 8  # of the grid that is sampled
_UNLIT_COLUMNS = 3  # of those, beside the piece; a shadow along the piece's edge covers fewer
_UNREAD = 256  # in the grid

_FAULTS = (
    None,
    "the image is dark over part or all of the piece; check the lamps and the exposure",
    "the image is overexposed over part or all of the piece; check the exposure",
    "part of the piece is missing, or looks like the belt",
    "the image is blank; check the lens and the camera",
)
_SEEN, _DARK, _BRIGHT, _NARROW, _BLANK = range(5)


def find_fault(image: FaceImage, exposure: Exposure, has_defects: bool) -> str | None:
    """Return why a whole face does not count as inspected, or None if it does."""
    levels = piece_levels(image)
    if not levels.size:
        return "no piece in the image: it is dark, or shows only the belt"
    limits = exposure.darkest, exposure.brightest, exposure.darkest_belt, 0 if has_defects else exposure.least_contrast
    found: int = _find_fault(image.pixels, image.spans, levels.copy(), *limits, float(exposure.narrowest))
    return _FAULTS[found]


def piece_levels(image: FaceImage) -> np.ndarray:
    """Return the brightness of each row, from the piece's first to its last."""
    return image.levels[slice(*piece_rows(image.spans))]


def belt_levels(image: FaceImage) -> np.ndarray:
    """Return a grid of the image's levels, with 255 on the piece."""
    return np.minimum(_grid(image.pixels, image.spans, _ROW_STEP, False), 255)


@allocating_kernel
def _find_fault(
    pixels: np.ndarray,
    spans: np.ndarray,
    levels: np.ndarray,
    darkest: int,
    brightest: int,
    darkest_belt: int,
    least_contrast: int,
    narrowest: float,
) -> int:
    stretch = min(_BAD_STRETCH, (len(levels) + 1) // 2)
    if _longest_run(levels, 0, darkest) >= stretch or (darkest_belt and _belt_is_unlit(pixels, spans, darkest_belt)):
        return _DARK
    if _longest_run(levels, brightest + 1, 256) >= stretch:
        return _BRIGHT
    if narrowest and narrowest_share(spans, pixels.shape[1]) < narrowest:
        return _NARROW
    return _BLANK if least_contrast and contrast(pixels, spans) < least_contrast else _SEEN


@allocating_kernel
def contrast(pixels: np.ndarray, spans: np.ndarray) -> int:
    """Return the range of levels on the piece; 255 where it is too small to tell."""
    low, high, count = 255, 0, 0
    for level in _grid(pixels, spans, 1 + len(pixels) // 32, True).flat:
        if level != _UNREAD:
            low, high, count = min(low, level), max(high, level), count + 1
    return high - low if count >= 4 * _COLUMNS else 255


@allocating_kernel
def narrowest_share(spans: np.ndarray, width: int) -> float:
    """Return the piece's least width over its usual width. A skewed end is too short to count."""
    stride = max(1, min(width // 64, 32))
    widths, count = np.empty(len(spans) // stride + 1, np.int32), 0
    for y in range(0, len(spans), stride):
        widths[count] = spans[y, 1] - spans[y, 0]
        count += widths[count] > 0
    if count < 8:
        return 1.0
    least = width
    for k in range(count - 2):
        least = min(least, max(widths[k], widths[k + 1], widths[k + 2]))
    return min(least / nth_smallest(widths[:count], count * 4 // 5), 1.0)


@allocating_step
def _belt_is_unlit(pixels: np.ndarray, spans: np.ndarray, darkest: int) -> bool:
    """Where the lamps fail, the piece looks like a dark belt, but darker than the real one does under them."""
    rows, width, _ = pixels.shape
    least = width
    for y in range(0, rows, _ROW_STEP):
        least = min(least, spans[y, 1] - spans[y, 0])
    if least > width - (_UNLIT_COLUMNS - 1) * width // _COLUMNS:
        return False
    grid = _grid(pixels, spans, _ROW_STEP, False)
    unlit = np.empty(len(grid), np.int32)
    for row in range(len(grid)):
        count = 0
        for level in grid[row]:
            count += level < darkest
        unlit[row] = count >= (_UNLIT_COLUMNS if spans[row * _ROW_STEP, 1] else 1)
    return _longest_run(unlit, 1, 2) * _ROW_STEP >= min(_BAD_STRETCH, rows // 2)


@allocating_kernel
def _grid(pixels: np.ndarray, spans: np.ndarray, row_step: int, on_piece: bool) -> np.ndarray:
    """Sample levels on the piece, or off it. The other samples are _UNREAD."""
    rows, width, channels = pixels.shape
    stride = max(width // _COLUMNS, 1)
    grid = np.empty((-(-rows // row_step), -((stride // 2 - width) // stride)), np.int16)
    for row in range(grid.shape[0]):
        for column in range(grid.shape[1]):
            y, x = row * row_step, stride // 2 + column * stride
            grid[row, column] = pixels[y, x, channels // 2] if (spans[y, 0] <= x < spans[y, 1]) == on_piece else _UNREAD
    return grid


@step
def _longest_run(values: np.ndarray, low: int, end: int) -> int:
    """Return the length of the longest run of values in range(low, end)."""
    longest = run = 0
    for value in values:
        run = run + 1 if low <= value < end else 0
        longest = max(longest, run)
    return longest
