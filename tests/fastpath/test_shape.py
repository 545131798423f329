"""The fit of a piece's edges and ends, on drawn boards whose true sizes are known."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oksa_fastpath import PixelSize
from oksa_fastpath.pipeline.reading import Reader
from oksa_fastpath.pipeline.shape import ShapeFinder
from oksa_fastpath.pipeline.silhouette import find_silhouette

SIZE, COLUMNS = PixelSize(0.28, 0.69), 900


def draw(width, length, skew, wane=None, bow=0.0):
    """A board of that size in mm, `skew` degrees askew. `wane` is its side, start, length and depth in mm."""
    rows = round(length / SIZE.along) + 80
    x, y = np.meshgrid(np.float32(np.arange(COLUMNS) + 0.5 - COLUMNS / 2), np.float32(np.arange(rows) + 0.5 - rows / 2))
    x, y, turn = x * SIZE.across, y * SIZE.along, np.radians(skew)
    across, along = x * np.cos(turn) - y * np.sin(turn), x * np.sin(turn) + y * np.cos(turn) + length / 2
    across += bow * np.sin(np.pi * along / length)
    within = width / 2 - np.abs(across)
    if wane:
        side, start, extent, depth = wane
        within -= (across * side > 0) * depth * np.sqrt((1 - (2 * (along - start) / extent - 1) ** 2).clip(0))
    cover = (within / SIZE.across + 0.5).clip(0, 1) * (
        (length / 2 - np.abs(along - length / 2)) / SIZE.along + 0.5
    ).clip(0, 1)
    return cv2.merge([np.uint8(belt + cover * (wood - belt)) for belt, wood in ((18, 200), (23, 170), (24, 115))])


def fit(recipe, pixels):
    image = find_silhouette(recipe.belt, pixels)
    return ShapeFinder(recipe.replace(pixel_size=SIZE), SIZE).find(image, Reader(recipe.belt).read(image))


@given(st.floats(155, 175), st.floats(600, 900), st.floats(-2.5, 2.5), st.sampled_from([-1, 1]), st.floats(0, 1))
def test_an_askew_board_with_wane_has_its_true_sizes(recipe, width, length, skew, side, share):
    extent, depth = (0.2 + 0.5 * share) * length, 30 - 22 * share
    shape = fit(recipe, draw(width, length, skew, (side, 0.15 * length, extent, depth)))
    assert shape.width_mm == pytest.approx(width, abs=1)
    assert shape.length_mm == pytest.approx(length, rel=0.002)
    (gap,) = shape.gaps
    assert gap.depth_mm == pytest.approx(depth, abs=1)
    assert gap.from_left_mm == pytest.approx(0 if side < 0 else width - depth, abs=1.5)
    assert gap.box[3] * SIZE.along == pytest.approx(extent, rel=0.04, abs=6)
    middle = shape.left + shape.slope * (shape.leading_row + length / 2 / SIZE.along) + shape.width_px / 2
    assert middle == pytest.approx(COLUMNS / 2, abs=2)


@pytest.mark.parametrize(("skew", "bow"), [(0, 0), (4, 0), (-1, 15)])
def test_a_whole_board_has_no_gap_however_it_lies(recipe, skew, bow):
    assert fit(recipe, draw(165, 800, skew, bow=bow)).gaps == []


def test_wane_that_runs_out_at_an_end_reaches_it(recipe):
    shape = fit(recipe, draw(165, 800, 1, (1, -200, 400, 25)))
    (gap,) = shape.gaps
    assert shape.length_mm == pytest.approx(800, rel=0.002)
    assert (gap.depth_mm, gap.box[3] * SIZE.along) == pytest.approx((25, 200), abs=4)
