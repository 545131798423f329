import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oksa_fastpath import Inspector, PixelSize
from oksa_fastpath.grading import grade
from tests.fastpath.grading.pieces import defect, face, grading

amounts = st.sampled_from([0, 2, 30, "20% of width", "5% of length", "0.1 x width + 10", "0.5 x width - 20"])
limits = st.one_of(
    st.fixed_dictionaries(
        {"measure": st.sampled_from(["count", "sum_size", "sum_width", "sum_length"]), "max": amounts},
        optional={"window_mm": st.just(50), "over_mm": amounts},
    ),
    st.fixed_dictionaries(
        {"measure": st.just("sum_area"), "max": st.sampled_from([300, "1% of area"])},
        optional={"window_mm": st.just(50)},
    ),
    st.fixed_dictionaries({"measure": st.just("cluster"), "max": st.just(1), "within_mm": st.just(10)}),
    st.fixed_dictionaries(
        {
            "measure": st.sampled_from(["count", "largest_size", "largest_width"]),
            "max": amounts,
            "zone": st.sampled_from(["ends", "edges", "between_ends", "between_edges"]),
            "zone_mm": amounts,
        }
    ),
)
boxes = st.lists(st.tuples(st.integers(0, 70), st.integers(0, 370), st.integers(1, 30), st.integers(1, 30)), max_size=4)
scales = st.sampled_from([1 / 64, 0.25, 1, 4, 64])


@settings(max_examples=300)
@given(limits, boxes, scales, scales, st.sampled_from([[], [{"below_mm": 20}]]))
def test_what_passes_without_a_pixel_size_passes_at_every_pixel_size(limit, boxes, across, along, ignore):
    rules = grading(limit, allow=["knot"], ignore=ignore)
    in_px = face(*(defect("knot", *box) for box in boxes), length=400, scaled=False)
    in_mm = [defect("knot", x * across, y * along, w * across, h * along) for x, y, w, h in boxes]
    if grade(rules, [in_px], "").accept:
        assert grade(rules, [face(*in_mm, width=100 * across, length=400 * along)], "").accept


@pytest.mark.parametrize(
    "limit",
    [
        {"measure": "count", "max": 1},
        {"measure": "largest_width", "max": "10% of width"},
        {"measure": "sum_area", "max": "1% of area"},
        {"measure": "count", "max": 0, "zone": "edges", "zone_mm": "10% of width"},
    ],
)
def test_counts_and_shares_need_no_pixel_size(limit):
    assert grade(grading(limit, allow=["knot"]), [face(defect(), scaled=False)], "").accept


def test_the_inspector_says_that_the_pixel_size_is_missing(recipe):
    from oksa_daemon.boards import generate_board

    recipe = recipe.replace(pixel_size=None, grading=grading({"measure": "largest_size", "max": 9999}))
    board = generate_board(1, length=320, defects=12).pixels
    assert Inspector(recipe).inspect(board).reason == "not good: largest size of defects: the pixel size is not known"
    assert Inspector(recipe, PixelSize(0.3, 0.3)).inspect(board).accept
