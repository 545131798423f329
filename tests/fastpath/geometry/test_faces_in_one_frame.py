from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oksa_fastpath.geometry import Mounting, rows_to_wait
from oksa_fastpath.geometry.mounting import AROUND
from oksa_fastpath.grading import grade
from oksa_fastpath.result import JoinedKnot, PixelSize
from tests.fastpath.grading.pieces import board, defect, face, grading

NO_KNOT = grading({"measure": "count", "max": 0}, knot_classes=["knot"])


def test_a_piece_has_the_length_width_and_thickness_of_its_faces():
    result = grade(NO_KNOT, board(), "")
    assert (result.length_mm, result.width_mm, result.thickness_mm) == (4000, 100, 40)
    assert grade(NO_KNOT, [face(), face(width=40)], "").thickness_mm is None
    assert grade(NO_KNOT, [face(scaled=False)], "").length_mm is None


def test_sides_of_different_lengths_are_not_one_piece():
    result = grade(NO_KNOT, [face(side="top"), face(side="left", length=3500)], "")
    assert not result.inspected and result.reason.startswith("the left side is 3500 mm long and the top side 4000 mm")
    assert grade(NO_KNOT, [face(side="top"), face(side="left", length=3970)], "").accept


def test_a_camera_further_down_the_belt_waits_for_the_piece():
    mountings = [Mounting(offset_mm=900), Mounting(offset_mm=300), Mounting(offset_mm=450)]
    assert rows_to_wait(mountings, [PixelSize(1, 0.5), PixelSize(1, 0.5), PixelSize(1, 0.25)]) == [1200, 0, 600]


@pytest.mark.parametrize(
    ("sides", "expected"),
    [
        ({"top": [defect(x=0)], "left": [defect(x=30)]}, [JoinedKnot(defects=[0, 1], arris=True)]),
        ({"top": [defect(x=90)], "right": [defect(x=0)]}, [JoinedKnot(defects=[0, 1], arris=True)]),
        ({"bottom": [defect(x=90)], "left": [defect(x=0)]}, [JoinedKnot(defects=[0, 1], arris=True)]),
        ({"top": [defect(x=20)], "bottom": [defect(x=70)]}, [JoinedKnot(defects=[0, 1], through=True)]),
        ({"top": [defect(x=20)], "bottom": [defect(x=20)]}, []),
        ({"top": [defect(x=0)], "left": [defect(x=0)]}, []),
        ({"top": [defect(x=0)], "left": [defect(x=30, y=520)]}, []),
        ({"top": [defect(x=0)], "left": [defect("crack", x=30)]}, []),
        ({"left": [defect(x=15)], "right": [defect(x=15)]}, []),
        (
            {"left": [defect(x=0, width=40)], "top": [defect(x=0)], "bottom": [defect(x=90)]},
            [JoinedKnot(defects=[0, 1, 2], arris=True, through=True)],
        ),
        (
            {"top": [defect(x=20, y=490), defect(x=20, y=502)], "bottom": [defect(x=70)]},
            [JoinedKnot(defects=[1, 2], through=True)],
        ),
    ],
)
def test_a_knot_on_several_sides_is_joined_and_counted_once(sides, expected):
    result = grade(NO_KNOT, board(**sides), "")
    assert result.knots == expected
    assert result.cause.value == len(result.defects) - sum(len(knot.defects) - 1 for knot in expected)
    assert result.cause.defects == list(range(len(result.defects)))


places = st.lists(st.tuples(st.sampled_from([0, 0.3, 1]), st.integers(0, 6000).map(lambda n: n / 97)), max_size=4)


@given(st.tuples(places, places, places, places), st.tuples(*[st.booleans()] * 4))
def test_a_mirrored_camera_gives_the_same_knots(places, mirrored):
    def seen(flips):
        faces = []
        for side, width, own, flip in zip(AROUND, (40, 100, 40, 100), places, flips, strict=True):
            defects = [defect(x=(1 - share if flip else share) * (width - 10), y=y) for share, y in own]
            faces.append(Mounting(side=side, mirrored=flip).place(face(*defects, width=width)))
        return grade(NO_KNOT, faces, "")

    result = seen(mirrored)
    assert result.knots == seen([False] * 4).knots
    side_of = [side for side, own in zip(AROUND, places, strict=True) for _ in own]
    assert all(len({side_of[each] for each in knot.defects}) == len(knot.defects) for knot in result.knots)


def test_the_order_of_the_cameras_does_not_matter():
    faces = board(top=[defect(x=0)], left=[defect(x=30)], bottom=[defect(y=900)])
    assert {grade(NO_KNOT, order, "").cause.value for order in permutations(faces)} == {2}
