"""What a grading standard needs of the rules. test_cutting.py tries all of it together against a brute-force search."""

import re
from pathlib import Path

import pytest

from oksa_fastpath.errors import OksaError
from oksa_fastpath.geometry.mounting import AROUND
from oksa_fastpath.grading import Grading, Rules, format_rules, grade, parse_rules
from oksa_fastpath.grading.assessment import Assessment
from oksa_fastpath.grading.faces import unseen_by
from oksa_fastpath.grading.wording import describe_rules
from oksa_fastpath.storage import pack, unpack
from tests.fastpath.grading.pieces import board, defect, face, grading

SOFTWOOD = (Path(__file__).parents[3] / "config/rules/softwood.toml").read_text()
WITH_EDGES = re.sub(r"(?m)^#(?=\S)", "", SOFTWOOD)
TABLE = """
version = 2
[[grade]]
name = "A"
accept = true
price_per_m = 4
limit = [{ classes = ["crack"], measure = "count", max = 0 }]
[[grade]]
name = "B"
accept = true
price_per_m = { 2000 = 3, 3000 = 2.5 }
[[grade]]
name = "out"
accept = false
[[limit]]
classes = ["knot"]
measure = "largest_size"
max = { A = 20, B = "any" }
"""


def test_a_knot_is_as_large_as_the_mean_of_its_diameters():
    piece = [face(defect(width=30, length=10), defect("crack", width=1, length=19))]
    limit = {"measure": "largest_size", "max": 20}
    assert grade(grading(limit, knot_classes=["knot"]), piece, "").accept
    assert not grade(grading(limit), piece, "").accept


def test_a_row_gives_each_grade_its_limit_and_its_number():
    rules = Grading(rules=parse_rules(TABLE))
    result = grade(rules, [face(defect(length=900))], "")
    assert (result.grade, result.cause.rule_number, result.cause.limit) == ("B", 2, 20)
    assert grade(rules, [face(defect("crack"))], "").reason == "not B: crack is not listed: 1, limit 0"
    assert "    3  largest size of knot: any" in describe_rules(rules.rules)


@pytest.mark.parametrize(
    ("piece", "value"), [(face(), 16), (face(defect(length=30)), 7.5), (face(defect(length=30), length=1999), 0)]
)
def test_an_uncut_piece_is_worth_its_length_or_the_best_priced_length_within_it(piece, value):
    result = grade(Grading(rules=parse_rules(TABLE)), [piece], "")
    assert (result.value, result.parts) == (value, [])


def test_a_price_by_volume_goes_by_the_nominal_size():
    text = (
        TABLE.replace("price_per_m = 4", "price_per_m3 = 500") + "[nominal]\nwidths_mm = [100]\nthicknesses_mm = [50]"
    )
    assert grade(Grading(rules=parse_rules(text)), [face(width=103)], "").value == 10


def test_one_face_must_hold_all_limits_for_the_best_face():
    limits = [{"classes": [name], "measure": "count", "max": 0, "faces": ["best"]} for name in ("knot", "crack")]
    knot, crack = defect(), defect("crack")
    assert grade(grading(*limits), board(top=[knot, crack], left=[knot]), "").accept
    assert grade(grading(*limits), board(bottom=[knot, crack]), "").accept
    assert not grade(grading(*limits), board(top=[knot], bottom=[crack]), "").accept
    assert not grade(grading(*limits), [face(knot)], "").accept
    assert Assessment(grading(*limits).rules, board(top=[knot])).rules_certainty() == 1


def test_shares_are_of_the_nominal_size_and_another_size_gets_no_grade():
    rules = grading({"measure": "largest_size", "max": "10% of width"}, nominal={"widths_mm": [100, 150]})
    assert grade(rules, [face(defect(length=15), width=146)], "").accept
    assert not grade(rules, [face(defect(length=10.2), width=104)], "").accept
    assert grade(rules, [face(width=120)], "").reason == "not good: nominal width: 120 mm, limit 105 mm"


def test_a_limit_for_other_sizes_lists_no_class():
    rules = grading({"classes": ["knot"], "measure": "count", "max": 5, "when": {"width_mm": [75, 125]}})
    assert grade(rules, [face(defect(), width=125)], "").accept
    assert grade(rules, [face(defect(), width=150)], "").cause.rule == "knot is not listed"
    assert grade(rules, [face(defect(), scaled=False)], "").cause.unknown == "pixel size"


def test_the_piece_itself_can_be_too_small_or_too_large():
    rules = grading({"measure": "piece_length", "min": 2400, "max": 5400})
    assert [grade(rules, [face(length=n)], "").accept for n in (2399, 2400, 5400, 5401)] == [False, True, True, False]
    assert grade(rules, [face(length=2000)], "").reason == "not good: piece length: 2000 mm, limit 2400 mm"
    assert grade(rules, [face(defect())], "").cause.rule == "knot is not listed"
    assert grade(rules, [face(scaled=False)], "").reason.endswith("the pixel size is not known")
    assert Assessment(rules.rules, [face(length=2400)]).rules_certainty() == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    "limit",
    [
        {"measure": "piece_thickness", "min": 20},
        {"measure": "largest_size", "max": "50% of thickness"},
        {"measure": "count", "max": 5, "window_mm": "thickness"},
        {"classes": ["knot"], "measure": "count", "max": 5, "when": {"thickness_mm": [20, 50]}},
    ],
)
def test_no_limit_holds_by_a_thickness_that_is_not_known(limit):
    rules = grading(limit, {"classes": ["crack"], "measure": "count", "max": 0}, allow=["knot"] * ("min" in limit))
    assert grade(rules, board(top=[defect()]), "").accept
    assert grade(rules, [face(defect())], "").reason.endswith("the thickness is not known")
    assert "thickness" in unseen_by(rules.rules, ["top", "bottom"])


@pytest.mark.parametrize(
    ("keys", "enough", "too_few"),
    [
        ({"faces": ["top"]}, ["top"], [None]),
        ({"faces": ["edges"]}, [None, "left"], ["top", "bottom"]),
        ({"faces": ["best"]}, [None], ["left"]),
        ({"joined": "arris"}, ["bottom", "left"], ["top", "bottom"]),
        ({"joined": "through"}, ["top", "bottom"], ["top", "left", "right"]),
    ],
)
def test_what_no_camera_sees_is_named(keys, enough, too_few):
    rules = grading({"measure": "count", "max": 0} | keys, knot_classes=["knot"]).rules
    assert unseen_by(rules, enough) is None
    assert "limit 1 of grade 'good'" in unseen_by(rules, too_few)


def test_the_softwood_example_suits_one_camera_and_its_edge_rules_four():
    assert unseen_by(parse_rules(SOFTWOOD), [None]) is None
    rules = parse_rules(WITH_EDGES)
    assert unseen_by(rules, AROUND) is None and unseen_by(rules, ["top"])
    piece = board(thickness=38, left=[defect("live_knot", x=5, width=20)])
    assert grade(Grading(rules=rules), piece, "").reason == "not A: edge knots: 20 mm, limit 19 mm"


@pytest.mark.parametrize("text", [TABLE, WITH_EDGES])
def test_rules_come_back_the_same_from_a_recipe_and_from_their_own_text(text):
    rules = parse_rules(text)
    assert pack(unpack(pack(rules), Rules)) == pack(rules) == pack(parse_rules(format_rules(rules)))


def test_a_renamed_class_is_followed_into_the_rows():
    rules = parse_rules('knot_classes = ["knot"]' + TABLE).rename_class("knot", "oksa")
    assert {name for name, _ in rules.named_classes()} == {"oksa", "crack"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (', B = "any"', "", 'limit\\[1\\].max names A; give each of A, B, with "any"'),
        ("A = 20", "A = 20, out = 5", "names A, out, B"),
        ("A = 20", "A = -1", r"limit\[1\].max is -1.0"),
        ("A = 20", "A = true", r"limit\[1\].max.* use a number"),
        ('{ A = 20, B = "any" }', "[20, 30]", r"limit\[1\].max is \[20, 30\]"),
        ("max = {", "min = 1\nmax = {", "min goes with piece_length"),
        ('"largest_size"', '"piece_width"', "classes picks defects"),
        ('"largest_size"', '"count"\nwindow_mm = "10% of length"', "not of the length"),
        ('"largest_size"', '"count"\nover_mm = "any"', "over_mm is 'any'"),
        ('"largest_size"', '"count"\nfaces = ["best", "left"]', "'best' or 'worst' alone"),
        ('"largest_size"', '"count"\nfaces = ["up"]', '"top"'),
        ('"largest_size"', '"count"\njoined = "arris"', "name the classes to join in knot_classes"),
        ('"largest_size"', '"count"\nwhen.width_mm = [9, 5]', "from the smallest to the largest"),
        ("price_per_m = 4", "price_per_m = 4\nprice_per_m3 = 4", "keep one"),
        ("price_per_m = 4", "price_per_m = -4", "price_per_m is -4"),
        ("2000 = 3", "2000 = -3", r"grade\[2\].price_per_m"),
        ("2000 = 3", "long = 3", r"grade\[2\].price_per_m has a wrong key"),
        ("[[limit]]", "[cut]\nlengths_mm = [2000]\n[[limit]]", "a price for 3000 mm, which cut.lengths_mm lacks"),
        ("[[limit]]", "[cut]\nlengths_mm = [2000, 3000]\nmax_parts = 2\n[[limit]]", "kerf_mm is missing"),
        ("[[limit]]", "[cut]\nlengths_mm = []\n[[limit]]", "cut.lengths_mm is"),
        (
            "[[limit]]",
            "[cut]\nlengths_mm = [2000]\nmax_parts = 99\n[[limit]]",
            "max_parts is 99; use a whole number, 1 to 32",
        ),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_named(old, new, message):
    with pytest.raises(OksaError, match=message):
        parse_rules(TABLE.replace(old, new, 1))
