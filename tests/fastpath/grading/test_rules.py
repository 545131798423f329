import math
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import Grading, default_grading, grade
from oksa_fastpath.grading.amounts import parse_amount
from oksa_fastpath.result import Cause
from oksa_fastpath.storage import pack, unpack
from tests.fastpath.grading.pieces import defect, face, gap, grading

boxes = st.lists(st.tuples(st.integers(0, 90), st.integers(0, 400), st.integers(1, 30), st.integers(1, 60)), min_size=1)


def reading(limit, *faces, **tables):
    """The value that a limit of 0 sees."""
    cause = grade(grading(limit | {"max": 0}, allow=["knot", "crack"], **tables), faces, "").cause
    return cause.value if cause else 0


@pytest.mark.parametrize(
    ("defects", "expected"),
    [
        ([], ("A", 1, True)),
        ([defect()], ("B", 2, False)),
        ([defect(length=25)], ("B", 2, False)),
        ([defect(length=26)], ("C", 3, False)),
        ([defect(y=100 * n) for n in range(5)], ("C", 3, False)),
        ([defect(y=800 * n) for n in range(5)], ("B", 2, False)),
        ([defect(length=61)], ("reject", 4, False)),
        ([defect("unknown", width=0.1, length=0.1)], ("reject", 4, False)),
    ],
)
def test_the_best_grade_whose_limits_hold_wins(defects, expected):
    result = grade(default_grading(), [face(*defects)], "r")
    assert (result.grade, result.grade_number, result.accept) == expected


def test_the_result_names_rule_defect_measure_and_limit():
    rules = grading(
        {"measure": "count", "max": 9},
        {"name": "small knots", "classes": ["knot"], "measure": "largest_size", "max": "0.1 x width + 10"},
    )
    result = grade(rules, [face(defect()), face(defect("crack", length=90), defect(width=31.5), width=200)], "r")
    assert result.cause == Cause(
        grade="good",
        rule="small knots",
        rule_number=2,
        measure="largest_size",
        value=31.5,
        limit=30,
        unit="mm",
        defects=[2],
        face=1,
        start_mm=500,
        end_mm=510,
    )
    assert result.reason == "not good: small knots: 31.5 mm, limit 30 mm"
    assert "descriptors" not in result.readable()["defects"][2]


def test_a_reason_never_shows_a_value_equal_to_its_limit():
    result = grade(grading({"measure": "largest_size", "max": 25}), [face(defect(length=25.004))], "")
    assert result.reason.endswith("25.004 mm, limit 25 mm")


def test_a_sum_that_meets_its_limit_holds_despite_rounding():
    assert grade(grading({"measure": "sum_width", "max": 0.3}), [face(*[defect(width=0.1)] * 3)], "").accept


@pytest.mark.parametrize("faces", [[], [face(fault="dark")], [face(), face(fault="")]])
def test_a_piece_with_a_spoiled_face_is_not_inspected(faces):
    result = grade(default_grading(), faces, "r")
    assert (result.inspected, result.accept, result.grade_number) == (False, False, 0)


@pytest.mark.parametrize(
    ("measure", "expected"),
    {
        "count": 2,
        **{"largest_size": 40, "largest_width": 30, "largest_length": 40, "largest_area": 150},
        **{"sum_size": 70, "sum_width": 35, "sum_length": 50, "sum_area": 250},
    }.items(),
)
def test_measures(measure, expected):
    piece = face(defect(width=30, area=100), defect(width=5, length=40, area=150), defect("crack", length=900))
    assert reading({"measure": measure, "classes": ["knots"]}, piece, groups={"knots": ["knot"]}) == expected


@given(boxes, st.integers(1, 200))
def test_the_worst_window_is_that_of_trying_every_place(boxes, window):
    def touched(start):
        return sum(width for _, y, width, length in boxes if y < start + window and y + length > start)

    rules = grading({"measure": "sum_width", "max": 0, "window_mm": window})
    cause = grade(rules, [face(*(defect("knot", *box) for box in boxes))], "").cause
    assert cause.value == max(touched(start + 0.5) for start in range(-201, 461))
    assert cause.value == sum(boxes[index][2] for index in cause.defects)


@given(boxes, st.integers(1, 60))
def test_the_worst_cluster_is_that_of_trying_every_defect(boxes, within):
    found = reading({"measure": "cluster", "within_mm": within}, face(*(defect("knot", *box) for box in boxes)))
    assert found == max(sum(gap(a, b) <= within for b in boxes) for a in boxes)


def test_a_cluster_is_found_among_thousands_and_never_spans_faces():
    limit = {"measure": "cluster", "within_mm": 20}
    spread = [defect(y=100 * n) for n in range(2000)]
    assert reading(limit, face(*spread, defect(y=150_015), defect(y=149_985))) == 3
    assert reading(limit, face(defect(), defect()), face(defect())) == 2


@pytest.mark.parametrize(
    ("zone", "depth", "expected"),
    [
        ("ends", 100, [0, 1, 2]),
        ("between_ends", 100, [1, 3, 4]),
        ("edges", "10% of width", [3, 4]),
        ("between_edges", 10, [0, 1, 2, 4]),
    ],
)
def test_a_defect_is_in_each_zone_that_it_reaches(zone, depth, expected):
    piece = face(defect(y=90), defect(y=95), defect(y=3990), defect(x=0), defect(x=85))
    rules = grading({"measure": "count", "max": 0, "zone": zone, "zone_mm": depth})
    assert grade(rules, [piece], "").cause.defects == expected


def test_faces_count_together_unless_told_otherwise():
    faces = face(defect(), defect()), face(defect(), defect(), defect())
    assert reading({"measure": "count"}, *faces) == 5
    assert reading({"measure": "count", "faces": [2]}, *faces) == 3
    cause = grade(grading({"measure": "count", "max": 2, "per_face": True}), faces, "").cause
    assert (cause.face, cause.defects) == (1, [2, 3, 4])


def test_a_share_of_the_area_in_a_window_is_of_the_window():
    rules = grading({"measure": "sum_area", "max": "1% of area", "window_mm": 500})
    assert grade(rules, [face(defect(area=501))], "").cause.limit == 500


def test_sizes_to_ignore_and_to_count():
    piece = face(defect(width=4, length=4), defect(width=1, length=5), defect("crack", width=1, length=1))
    assert reading({"measure": "count"}, piece, ignore=[{"classes": ["knot"], "below_mm": 5}]) == 2
    assert reading({"measure": "count"}, piece, ignore=[{"below_mm": 5, "below_mm2": 10}]) == 2
    assert reading({"measure": "count"}, piece, ignore=[{"classes": ["knot"]}]) == 1
    assert reading({"measure": "count", "over_mm": "4% of width"}, piece) == 1


def test_missing_material_passes_only_by_name():
    chip, any_class = [face(defect("missing_material", width=2, length=2))], {"measure": "count", "max": 5}
    assert not grade(grading(any_class), chip, "").accept
    assert not grade(grading(any_class, ignore=[{"below_mm": 5}]), chip, "").accept
    assert grade(grading(any_class | {"classes": ["missing_material"]}), chip, "").accept
    assert grade(grading(any_class, allow=["missing_material"]), chip, "").accept


def test_an_unknown_look_is_ignored_only_by_name():
    speck, limit = [face(defect("unknown", width=1, length=1))], {"classes": ["knot"], "measure": "count", "max": 1}
    assert not grade(grading(limit, ignore=[{"below_mm": 5}]), speck, "").accept
    assert grade(grading(limit, ignore=[{"below_mm": 5, "classes": ["unknown"]}]), speck, "").accept


def test_a_class_that_a_grade_does_not_list_is_not_allowed():
    limits = {"classes": ["knot"], "measure": "count", "max": 9}, {"measure": "cluster", "within_mm": 9, "max": 3}
    result = grade(grading(*limits), [face(defect("mould"))], "")
    assert (result.accept, result.cause.rule, result.cause.rule_number) == (False, "mould is not listed", 0)
    assert grade(grading(*limits, allow=["mould"]), [face(defect("mould"))], "").accept


@given(boxes, boxes)
def test_more_defects_never_give_a_better_grade(some, more):
    def number(boxes):
        return grade(default_grading(), [face(*(defect("knot", *box) for box in boxes))], "").grade_number

    assert number(some + more) >= number(some)


@pytest.mark.parametrize(
    ("written", "expected"),
    {
        **{"25": 25, "2,5 mm": 2.5, "10% of width": 20, "10 % Length": 400, "1/4 of width": 50, "width": 200},
        **{"0.1 x width + 10": 30, "0,1*width-5 mm": 15, "0.1 x width - 99": 0, "0.5% of area": 4000},
    }.items(),
)
def test_amounts_as_people_write_them(written, expected):
    rules = grading({"measure": "sum_area" if "area" in written else "sum_size", "max": written})
    assert grade(rules, [face(defect(length=999), width=200)], "").cause.limit == pytest.approx(expected)


@pytest.mark.parametrize("written", ["", "10%", "1,000", "1 000", "1/0 of width", "2 x height", "5 cm", -1, math.nan])
def test_doubtful_amounts_are_refused(written):
    with pytest.raises(ValueError, match=r"write|use"):
        parse_amount(written)


@pytest.mark.parametrize(
    ("rules", "place"),
    [
        (grading({"classes": ["knto"], "measure": "count", "max": 1}), "limit 1 of grade 'good'"),
        (grading(allow=["knto"]), "allow of grade 'good'"),
        (grading(groups={"all": ["knto"]}), "the group 'all'"),
        (grading(ignore=[{"classes": ["knto"]}]), "ignore 1"),
    ],
)
def test_an_unknown_class_is_refused_until_it_is_renamed(rules, place):
    with pytest.raises(OksaError, match=f"'knto' in {place}.*did you mean 'knot'"):
        rules.check_classes(["knot", "crack"])
    rules.rename_class("knto", "knot").check_classes(["knot", "crack"])


def test_a_group_cannot_hide_a_class():
    with pytest.raises(OksaError, match="group with the name of the class 'knot'"):
        grading(groups={"knot": ["crack"]}).check_classes(["knot", "crack"])


def test_storing_rules_does_not_change_their_bytes():
    assert pack(unpack(pack(default_grading()), Grading)) == pack(default_grading())


def test_importing_loads_no_heavy_library():
    code = "import sys, oksa_fastpath.grading; print({'numba', 'sklearn', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
