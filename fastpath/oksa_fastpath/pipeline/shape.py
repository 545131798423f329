"""Stage 9: the piece's straight edges and ends are fitted to its silhouette, and what it lacks is measured."""

import math
from typing import NamedTuple

from oksa_fastpath.recipe.recipe import Recipe
from oksa_fastpath.regions.edges import fit_edges
from oksa_fastpath.regions.readings import Readings
from oksa_fastpath.regions.region import FaceImage, PixelBox
from oksa_fastpath.regions.silhouette import piece_rows, span_inset
from oksa_fastpath.result import PixelSize

_UNTRAINED_GAP = 0.04  # of the width: the least that counts for a recipe without norms
_UNTRAINED_SHADE = 0.07  # of the image's width, likewise
_STORED_NARROWEST = 0.85  # `Exposure.narrowest` of pieces with straight edges
_OTHER_CAMERA = 0.8  # An image that is narrower than this, against training's, is taken to show another face.
_STICK = 0.3  # There a piece is too narrow only if it fills less than this of what training's pieces did.


class Gap(NamedTuple):
    """A part that the piece lacks, such as wane, a broken corner, or the rest of a piece that is too narrow."""

    box: PixelBox
    from_left_mm: float  # from the fitted left edge
    depth_mm: float  # across the piece
    area: float  # px²


class PieceShape(NamedTuple):
    """The rectangle that the piece would be without its gaps. It may lie askew."""

    width_px: float  # along a row
    width_mm: float  # square to its edges
    length_mm: float
    left: float  # the column at which its left edge meets row 0
    slope: float  # the columns that its edges gain in a row
    leading_row: float  # of the middle of its leading end
    rim: float  # px by which its edges lie outside the spans
    gaps: list[Gap]
    cut_off: bool  # It is too narrow, and reaches a side of the image.


class ShapeFinder:
    """Fits the shapes of one camera's faces."""

    def __init__(self, recipe: Recipe, pixel_size: PixelSize) -> None:
        self._pixel_size, self._has_belt = pixel_size, recipe.belt is not None
        self._norms = recipe.norms.shape if recipe.norms and recipe.belt else None
        trained = recipe.pixel_size or pixel_size
        self._zoom = trained.across / pixel_size.across, trained.along / pixel_size.along  # px for each of training's
        self._deepest_gap, self._ragged, self._widest_shade = 1.0, 0.0, 0.0
        if self._norms:
            self._deepest_gap, self._widest_shade = self._norms.deepest_gap, self._norms.widest_shade * self._zoom[0]
            # Training's edges were uneven by up to half of their limit, and a narrow face's are no smoother.
            self._ragged = self._deepest_gap * self._norms.usual_width * self._zoom[0] / 2
        elif recipe.belt and recipe.exposure.narrowest:
            self._deepest_gap = max(_UNTRAINED_GAP, 1.5 * (1 - recipe.exposure.narrowest / _STORED_NARROWEST))

    def find(self, image: FaceImage, readings: Readings) -> PieceShape:
        """Return the shape of a whole face."""
        (rows, columns, _), across, along = image.pixels.shape, self._pixel_size.across, self._pixel_size.along
        if not self._has_belt:
            return PieceShape(
                float(columns), float(columns * across), float(rows * along), 0.0, 0.0, 0.0, 0.0, [], False
            )
        inset = span_inset(columns)
        limits = self._deepest_gap, self._ragged, self._widest_shade or _UNTRAINED_SHADE * columns
        fit, found = fit_edges(image.spans, image.edges, inset, readings.probes, along / across, *limits)
        width, left, slope, leading, trailing = fit
        # A span leaves out the blurred rim, on each side of the piece that the image shows.
        rim, middle = inset * (1 + abs(slope)), left + slope * (leading + trailing) / 2
        shows_left, shows_right = middle >= 1, middle + width <= columns - 1
        left, width = left - rim * shows_left, width + rim * (shows_left + shows_right)
        leading, trailing = leading - inset * (leading > 0), trailing + inset * (trailing < rows)
        square = 1 / math.hypot(1, slope * across / along)  # the cosine of the skew
        gaps = []
        for side, top, bottom, start, end, depth, area in found:
            start, end = min(max(start, 0), columns - 1), min(end, columns)
            box = start, top, max(end - start, 1), bottom - top
            gaps.append(Gap(box, max(width - depth, 0) * across * square * side, depth * across * square, area))
        # Bark along the whole of an edge already tells why the piece is narrow.
        full_width = width + sum(gap.area for gap in gaps if gap.box[3] > 0.9 * (trailing - leading)) / max(
            trailing - leading, 1
        )
        cut_off = False
        if self._norms and fit[0] and (too_small := self._shortfalls(image, full_width, trailing - leading)):
            cut_off = not (shows_left and shows_right)
            gaps += too_small
        width_mm, length_mm = width * across * square, (trailing - leading) * along / square
        return PieceShape(width, width_mm, length_mm, left, slope, leading, rim, gaps, cut_off)

    def _shortfalls(self, image: FaceImage, width: float, length: float) -> list[Gap]:
        """Return what a piece lacks that is narrower or shorter than those of training. Its box is the piece's."""
        assert self._norms
        norms, zoom, columns, across = self._norms, self._zoom, image.pixels.shape[1], self._pixel_size.across
        least, usual = norms.least_width * zoom[0], norms.usual_width * zoom[0]
        if columns < _OTHER_CAMERA * norms.image_width * min(zoom[0], 1):
            usual = norms.usual_width * columns / norms.image_width
            least = _STICK * usual
        narrow, short = width < least, length < norms.least_length * zoom[1]
        if not (narrow or short):
            return []
        top, bottom = piece_rows(image.spans)
        spans = image.spans[top:bottom]
        start, end = int(spans[spans[:, 1] > 0, 0].min()), int(spans[:, 1].max())
        lacking = (usual - width) * length if narrow else (norms.usual_length * zoom[1] - length) * width
        depth = usual - width if narrow else width
        return [Gap((start, top, end - start, bottom - top), width * across * narrow, depth * across, lacking)]
