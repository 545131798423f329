"""Stage 10: did the face show the whole piece? What is not seen has no defects, and must not pass for that."""

import numpy as np
from msgspec import structs

from oksa_fastpath.kernels.compiled import allocating_kernel, allocating_step, step
from oksa_fastpath.pipeline.reading import SMALLEST
from oksa_fastpath.pipeline.shape import PieceShape
from oksa_fastpath.recipe.norms import ImageNorms
from oksa_fastpath.recipe.recipe import Recipe
from oksa_fastpath.regions.figures import image_figures
from oksa_fastpath.regions.readings import Readings
from oksa_fastpath.regions.region import FaceImage
from oksa_fastpath.regions.silhouette import piece_rows

_BAD_STRETCH = 64  # rows in a row that are too dark or too bright before the face counts as unseen
_COLUMNS, _ROW_STEP = 16, 8  # of the grid that is sampled
_UNLIT_COLUMNS = 3  # of those, beside the piece; a shadow along the piece's edge covers fewer
_UNREAD = 256  # in the grid
_UNLIT_PROBES = 2  # One may lie on the blurred end of a piece.

_SEEN, _DARK, _BRIGHT, _BLANK = range(4)
_EXPOSURE_FAULTS = (
    None,
    "the image is dark over part or all of the piece; check the lamps and the exposure",
    "the image is overexposed over part or all of the piece; check the exposure",
    "the image is blank; check the lens and the camera",
)
GREY_FAULT = "the recipe is for colour images, but the image is grey; train on this camera's images"

# These hold for any material, and so for a recipe without norms.
_UNTRAINED = ImageNorms(
    least_width=SMALLEST,
    least_rows=SMALLEST,
    most_repeats=0,
    most_white=1,
    least_balance=0.15,
    least_evenness=0.1,
    least_detail_across=0,
    least_detail_along=0,
)


class VisibilityCheck:
    """Tells whether a face's image is sound."""

    def __init__(self, recipe: Recipe) -> None:
        self._exposure, self._needs_colour = recipe.exposure, recipe.channels == 3
        self._norms = recipe.norms.image if recipe.norms else _UNTRAINED
        if not recipe.norms and recipe.belt and recipe.exposure.brightest < 255:
            # Overexposed, the belt counts as piece, and keeps the rows from being wholly white.
            self._norms = structs.replace(_UNTRAINED, most_white=0.7)

    def prepare(self, image: FaceImage, readings: Readings) -> None:
        """Compile or load the kernels, which a sliver does not reach."""
        _check_exposure(image.pixels, image.spans, image.levels.copy(), 0, 255, 0, 0)
        image_figures(readings.probes)

    def find_fault(self, image: FaceImage, readings: Readings, shape: PieceShape, has_defects: bool) -> str | None:
        """Return why a whole face does not count as inspected, or None if it does."""
        exposure, norms, levels, (rows, width, _) = self._exposure, self._norms, piece_levels(image), image.pixels.shape
        if not levels.size:
            return "no piece in the image: it is dark, or shows only the belt"
        if width < norms.least_width or min(rows, 2 * len(levels)) < norms.least_rows or not readings.probes.size:
            return f"the image shows only a sliver of {width} x {len(levels)} px; check the camera and the trigger"
        limits = exposure.darkest, exposure.brightest, exposure.darkest_belt
        least_contrast = 0 if has_defects else exposure.least_contrast
        if found := _check_exposure(image.pixels, image.spans, levels.copy(), *limits, least_contrast):
            return _EXPOSURE_FAULTS[found]
        figures = image_figures(readings.probes)
        if figures.white > norms.most_white:
            return _EXPOSURE_FAULTS[_BRIGHT]
        if self._needs_colour and figures.grey:
            return GREY_FAULT
        if figures.unlit >= _UNLIT_PROBES:
            return _EXPOSURE_FAULTS[_DARK]
        one_side_dim = figures.balance < norms.least_balance or figures.evenness < norms.least_evenness
        if one_side_dim or figures.shade > max(shape.width_px / 3, width / 6):
            return "the image is dark on one side of the piece; check the lamps"
        if figures.repeats > norms.most_repeats:
            return "the image repeats one row; check the camera and the encoder"
        if norms.least_detail_across and figures.detail_across < norms.least_detail_across:
            return "the image is blurred; check the focus and the lens"
        if norms.least_detail_along and figures.detail_along < norms.least_detail_along:
            return "the image is blurred along the belt; check the focus, the exposure time and the encoder"
        return "the piece lies partly outside the image" if shape.cut_off else None


def piece_levels(image: FaceImage) -> np.ndarray:
    """Return the brightness of each row, from the piece's first to its last."""
    return image.levels[slice(*piece_rows(image.spans))]


def belt_levels(image: FaceImage) -> np.ndarray:
    """Return a grid of the image's levels, with 255 on the piece."""
    return np.minimum(_grid(image.pixels, image.spans, _ROW_STEP, False), 255)


@allocating_kernel
def _check_exposure(
    pixels: np.ndarray,
    spans: np.ndarray,
    levels: np.ndarray,
    darkest: int,
    brightest: int,
    darkest_belt: int,
    least_contrast: int,
) -> int:
    stretch = min(_BAD_STRETCH, (len(levels) + 1) // 2)
    if _longest_run(levels, 0, darkest) >= stretch or (darkest_belt and _belt_is_unlit(pixels, spans, darkest_belt)):
        return _DARK
    if _longest_run(levels, brightest + 1, 256) >= stretch:
        return _BRIGHT
    return _BLANK if least_contrast and contrast(pixels, spans) < least_contrast else _SEEN


@allocating_kernel
def contrast(pixels: np.ndarray, spans: np.ndarray) -> int:
    """Return the range of levels on the piece; 255 where it is too small to tell."""
    low, high, count = 255, 0, 0
    for level in _grid(pixels, spans, 1 + len(pixels) // 32, True).flat:
        if level != _UNREAD:
            low, high, count = min(low, level), max(high, level), count + 1
    return high - low if count >= 4 * _COLUMNS else 255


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
