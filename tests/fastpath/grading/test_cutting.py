import threading
from itertools import pairwise
from random import Random

import pytest

from oksa_fastpath.grading import Grading, cut, grade
from oksa_fastpath.result import Part
from tests.fastpath.grading.brute_force import Oracle
from tests.fastpath.grading.pieces import defect, face, rules_of
from tests.fastpath.grading.test_learned_decision import stubborn

CLASSES = ["knot", "crack", "resin"]
SUMS = ["sum_size", "sum_width", "sum_length", "sum_area"]
LARGEST = ["largest_size", "largest_width", "largest_length", "largest_area"]
FACES = [[1], [2, 4], ["top"], ["left", 3], ["wide"], ["edges"], ["best"], ["best"], ["worst"]]


def random_limit(random):
    """Any measure with any of the keys that it can have. Sizes are in quarters of a mm, so that ties are exact."""
    if random.random() < 0.08:
        measure = random.choice(["piece_length", "piece_width", "piece_thickness"])
        return {"measure": measure, random.choice(["min", "max"]): random.choice([8, 20, 40, "width - 1"])}
    measure = random.choice(["count", "count", "cluster", "sum_length", "largest_length", *SUMS, *LARGEST])
    limit = {"measure": measure}
    if measure == "cluster":
        limit["within_mm"] = random.choice([3, 12])
    options = {
        "classes": [["knot"], ["crack"], ["knot", "resin"]],
        "over_mm": [3, "1/4 of width", "1/8 of length"],
        "zone": ["ends", "ends", "edges", "between_ends", "between_edges"],
        "faces": FACES,
        "per_face": [True],
        "joined": ["arris", "through"],
        "when": [{"width_mm": [0, 35]}, {"width_mm": [30, 99], "thickness_mm": [10, 12]}],
    }
    if measure == "count" or measure in SUMS:
        options["window_mm"] = [4, 12.5, "width", "1/2 of thickness"]
    for key, values in options.items():
        if random.random() < (0.1 if key in ("joined", "when") else 0.35):
            limit[key] = random.choice(values)
    if "zone" in limit:
        limit["zone_mm"] = random.choice([2, 5.5, 16, "1/4 of width", "1/4 of length"])
    return limit | {"max": random_max(random, measure)}


def random_max(random, measure):
    if measure in ("count", "cluster"):
        return random.choice([0, 1, 1, 2, 3, "1/16 of length", "any"])
    if measure.endswith("area"):
        return random.choice([20, 60, 150, "1/16 of area", "any"])
    return random.choice([4, 7.5, 12, 20, "1/4 of width", "1/4 of length", "0.5 x thickness + 2"])


def random_case(random):
    lengths = random.sample([6, 10, 15, 22.5, 31, 45, 64], random.randint(1, 4))
    grades = [
        {
            "name": name,
            "accept": True,
            "allow": random.sample(CLASSES, random.choice([2, 3, 3])),
            "limit": [random_limit(random) for _ in range(random.randint(1, 2))],
        }
        for name in "ABC"
    ]
    grades.append({"name": "reject", "accept": False})
    for each, price in zip(grades, [900, 600, 300, random.choice([0, 50])], strict=True):
        table = {str(length): price + random.randint(-40, 400) for length in lengths if random.random() < 0.8}
        per_m3 = {"price_per_m3": price * 2500}
        each |= random.choice([{"price_per_m": price}, {"price_per_m": price and (table or price)}, per_m3])
    rows = [row for row in [random_limit(random)] if "min" not in row and row["measure"][0] != "p"]
    rules = {
        "knot_classes": ["knot"],
        "ignore": [{"classes": ["resin", "knot"], "below_mm": 2}],
        "grade": grades,
        "limit": [row | {"max": {name: random_max(random, row["measure"]) for name in "ABC"}} for row in rows],
        "cut": {
            "lengths_mm": lengths,
            "kerf_mm": random.choice([0, 1, 2.5]),
            "max_parts": random.choice([1, 1, 2, 3, 12]),
            "end_trim_mm": random.choice([0, 0, 1.5]),
        },
    }
    if random.random() < 0.4:
        rules["nominal"] = {"widths_mm": [32, 40], "thicknesses_mm": [12], "tolerance_mm": random.choice([1, 3, 3])}
    length, width = random.choice([40, 70, 70.5]), random.choice([30, 33, 40])

    def random_face(side, width):
        defects = []
        for _ in range(random.randint(0, 5)):
            name = random.choice(["knot", *CLASSES])
            wide, long = random.randint(2, 36) / 4, random.randint(2, 100 if name == "crack" else 36) / 4
            x = random.choice([0, width - wide, random.randint(0, int(width - wide))])
            defects.append(defect(name, x, random.randint(0, int(4 * (length - long))) / 4, wide, long))
        return face(*defects, width=width, length=length, side=side)

    return rules, [random_face(*each) for each in (("top", width), ("left", 12), ("bottom", width), ("right", 11))]


@pytest.mark.parametrize("seed", range(10))
def test_the_cuts_earn_what_a_brute_force_search_earns(seed):
    random, cut_up = Random(seed), 0
    for _ in range(40):
        rules, faces = random_case(random)
        result = grade(Grading(rules=rules_of(**rules)), faces, "")
        oracle, by_name = Oracle(rules, faces, result.knots), {each["name"]: each for each in rules["grade"]}
        assert result.grade == next(name for name, each in by_name.items() if oracle.holds(each, 0, faces[0].length_mm))
        assert result.value == pytest.approx(oracle.best_value(), abs=1e-5)

        saw = rules["cut"]
        assert len(result.parts) <= saw["max_parts"]
        assert all(b.start_mm - a.end_mm >= saw["kerf_mm"] for a, b in pairwise(result.parts))
        for part in result.parts:
            length = next(each for each in saw["lengths_mm"] if each == part.end_mm - part.start_mm)
            assert saw["end_trim_mm"] <= part.start_mm and part.end_mm <= faces[0].length_mm - saw["end_trim_mm"]
            assert oracle.holds(by_name[part.grade], part.start_mm, length)
            assert part.value == pytest.approx(oracle.price(by_name[part.grade], length), abs=1e-6)
        cut_up += len({part.grade for part in result.parts}) > 1
    assert cut_up, "no case had parts of several grades"


def sawmill(max_parts=1, lengths=(1000, 2000, 3000, 4000), limit=None, **saw):
    clear = {"name": "A", "accept": True, "price_per_m": 4, "limit": [limit or {"measure": "count", "max": 0}]}
    saw = {"lengths_mm": lengths, "kerf_mm": 5, "max_parts": max_parts} | saw
    return Grading(rules=rules_of(grade=[clear, {"name": "reject", "accept": False}], cut=saw))


def places(result):
    return [(part.start_mm, part.end_mm) for part in result.parts]


def test_a_bad_end_is_trimmed_off_and_the_piece_keeps_its_own_grade():
    result = grade(sawmill(), [face(defect(y=3500), length=4100)], "")
    assert (result.grade, result.value, result.length_mm, result.width_mm) == ("reject", 12, 4100, 100)
    assert result.parts == [Part(start_mm=0, end_mm=3000, grade="A", value=12)]
    assert result.readable()["parts"] == [{"start_mm": 0, "end_mm": 3000, "grade": "A", "value": 12}]


def test_slack_is_shared_between_the_defects_at_both_ends_of_a_part():
    board = [face(defect(y=90), defect(y=2300), defect(y=3330), length=3400)]
    assert places(grade(sawmill(), board, "")) == [(200, 2200)]
    assert places(grade(sawmill(5), board, "")) == [(200, 2200), (2320, 3320)]


def test_no_more_cuts_are_made_than_pay():
    assert places(grade(sawmill(12), [face(length=4100)], "")) == [(0, 4000)]


def test_a_crack_counts_only_as_far_as_it_lies_in_the_part():
    board = [face(defect("crack", y=0, length=500), length=3400)]
    assert grade(sawmill(limit={"measure": "largest_length", "max": 100}), board, "").value == 12
    assert grade(sawmill(limit={"measure": "largest_size", "max": 100}), board, "").value == 8


def test_only_what_every_camera_saw_is_sold():
    assert places(grade(sawmill(), [face(length=4000), face(length=3990)], "")) == [(0, 3000)]


@pytest.mark.parametrize("piece", [face(fault="dark"), face(scaled=False), face(length=0), face(length=999)])
@pytest.mark.parametrize("max_parts", [1, 3])
def test_a_piece_that_was_not_inspected_or_measured_or_is_too_short_has_no_parts(piece, max_parts):
    result = grade(sawmill(max_parts), [piece], "")
    assert (result.parts, result.value) == ([], 0)


def test_a_piece_that_the_learned_decision_rejects_has_no_parts():
    assert grade(sawmill().with_decision(stubborn(False)), [face()], "").parts == []
    assert grade(sawmill().with_decision(stubborn(False, sorts=False)), [face()], "").parts


def test_cutting_can_follow_grading_in_other_threads():
    rules, board = sawmill(3), [face(defect(y=1500))]
    uncut, found = grade(rules, board, "", cutting=False), []
    threads = [threading.Thread(target=lambda: found.append(cut(rules, board, uncut))) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (uncut.parts, uncut.value) == ([], 0)
    assert found == [grade(rules, board, "")] * 4 and found[0].value == 12
