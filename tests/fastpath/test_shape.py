"""The fit of a piece's edges and ends, on drawn boards whose true sizes are known."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oksa_fastpath import Inspector, PixelSize
from oksa_fastpath.grading import parse_rules
from oksa_fastpath.pipeline.measurement import Gauge
from oksa_fastpath.pipeline.reading import Reader
from oksa_fastpath.pipeline.shape import ShapeFinder
from oksa_fastpath.pipeline.silhouette import find_silhouette
from oksa_tools.benchmarks.sizes import lay_board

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


@pytest.mark.parametrize(("depth", "gaps"), [(1.6, 0), (3, 1)])
def test_a_narrow_face_may_be_as_ragged_as_a_wide_one(recipe, depth, gaps):
    edge = np.ascontiguousarray(draw(45, 600, 0, (1, 200, 200, depth))[:, 340:560])
    assert len(fit(recipe, edge).gaps) == gaps


def test_wane_that_runs_out_at_an_end_reaches_it(recipe):
    shape = fit(recipe, draw(165, 800, 1, (1, -200, 400, 25)))
    (gap,) = shape.gaps
    assert shape.length_mm == pytest.approx(800, rel=0.002)
    assert (gap.depth_mm, gap.box[3] * SIZE.along) == pytest.approx((25, 200), abs=4)


@given(st.floats(-2.5, 2.5), st.sampled_from([0, 8]), st.sampled_from([-1, 1]), st.floats(25, 140), st.floats(10, 790))
def test_a_place_is_from_the_straight_edge_and_the_end_however_the_board_lies(recipe, skew, bow, side, x, y):
    wane = None if bow else (side, 200, 400, 20)
    pixels = draw(165, 800, skew, wane, bow)
    image, turn = find_silhouette(recipe.belt, pixels), np.radians(skew)
    across, along = x - 165 / 2 - bow * np.sin(np.pi * y / 800), y - 800 / 2
    column = (across * np.cos(turn) + along * np.sin(turn)) / SIZE.across + COLUMNS / 2
    row = (along * np.cos(turn) - across * np.sin(turn)) / SIZE.along + len(pixels) / 2
    gauge = Gauge(SIZE, (0, 0), 8, recipe.crack_joining)
    (box,) = gauge.boxes_mm(image, fit(recipe, pixels), [(column - 10, row - 5, 20, 10)])
    assert box == pytest.approx((x - 10 * SIZE.across, y - 5 * SIZE.along, 20 * SIZE.across, 10 * SIZE.along), abs=1)


def test_a_box_that_overhangs_the_piece_is_moved_onto_it(recipe):
    pixels = draw(165, 800, 0)
    image, shape = find_silhouette(recipe.belt, pixels), fit(recipe, pixels)
    corners = [(0, 0, 20, 10), (COLUMNS - 20, len(pixels) - 10, 20, 10)]
    first, last = Gauge(SIZE, (0, 0), 8, recipe.crack_joining).boxes_mm(image, shape, corners)
    assert first[:2] == (0, 0)
    assert (last[0] + last[2], last[1] + last[3]) == pytest.approx((shape.width_mm, shape.length_mm), abs=0.01)


@pytest.mark.parametrize("measure", ["largest_width", "largest_length"])
def test_rules_limit_wane_by_its_depth_and_its_length(recipe, measure):
    board = lay_board(2, askew=True, wane=True)
    size = board.wane_depths_mm.max() if measure == "largest_width" else 0.3 * np.count_nonzero(board.wane_depths_mm)
    text = f"""
        grade = [{{ name = "A", accept = true }}, {{ name = "B", accept = true }}, {{ name = "C", accept = false }}]
        limit = [
            {{ measure = "count", max = "any" }},
            {{ classes = ["missing_material"], measure = "{measure}", max = {{ A = {0.9 * size}, B = {1.1 * size} }} }},
        ]"""
    result = Inspector(recipe.replace(grading=recipe.grading.with_rules(parse_rules(text)))).inspect(board.pixels)
    assert (result.grade, result.cause.measure) == ("B", measure)
