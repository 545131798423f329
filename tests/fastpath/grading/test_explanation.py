from random import Random

import pytest

from oksa_fastpath.grading import Grading, grade
from oksa_fastpath.grading.explanation import explain, limit_gains
from tests.fastpath.grading.pieces import defect, face, rules_of
from tests.fastpath.grading.test_cutting import random_case


def three_grades(**tables):
    grades = [{"name": name, "accept": True, "price_per_m": price} for name, price in (("A", 4), ("B", 2))]
    rows = [
        {"name": "knots", "classes": ["knot"], "measure": "largest_size", "max": {"A": 20, "B": 40}},
        {"name": "cracks", "classes": ["crack"], "measure": "count", "max": {"A": 0, "B": 1}},
    ]
    return rules_of(grade=[*grades, {"name": "out", "accept": False}], limit=rows, **tables)


def test_every_broken_limit_is_listed_with_each_of_its_places():
    piece = [face(defect(y=100, length=30), defect(y=900)), face(defect(y=2000, length=50), defect(length=25))]
    told = explain(three_grades(), piece)
    assert (told.grade, told.value, [(each.grade, each.value) for each in told.missed]) == (
        "out",
        0,
        [("B", 8), ("A", 16)],
    )
    places = [(cause.face, cause.start_mm, cause.end_mm, cause.defects) for cause in told.missed[1].causes]
    assert places == [(0, 100, 130, [0]), (1, 2000, 2050, [2]), (1, 500, 525, [3])]
    assert told.missed[0].causes == [grade(Grading(rules=three_grades()), piece, "").cause]


def test_a_limit_is_not_blamed_for_a_piece_that_another_one_costs_too():
    both = [face(defect(length=30), defect("crack", y=3900))]
    assert limit_gains(three_grades(), both) == []
    (gain,) = limit_gains(three_grades(), [face(defect(length=30))])
    assert (gain.grade, gain.rule, gain.rule_number, gain.gain, gain.grade_without) == ("A", "knots", 1, 8, "A")
    # A saw can take the crack off, so there the knot alone costs something.
    sawn = three_grades(cut={"lengths_mm": [3600, 4000]})
    assert [(each.rule, each.gain) for each in limit_gains(sawn, both)] == [("knots", pytest.approx(14.4 - 8))]


def test_a_gain_is_what_rules_without_that_limit_earn_more():
    random, tried = Random(0), 0
    for _ in range(60):
        tables, faces = random_case(random)
        tables["limit"] = []
        rules = rules_of(**tables)
        told = explain(rules, faces)
        assert told.value == grade(Grading(rules=rules), faces, "").value
        gains = {each.rule_number: each.gain for each in told.gains}
        for number, limit in enumerate((limit for each in tables["grade"] for limit in each.get("limit", ())), 1):
            written = dict(limit)
            limit.update(dict.fromkeys({"min", "max"} & set(limit), "any"))
            without = grade(Grading(rules=rules_of(**tables)), faces, "").value
            limit.update(written)
            assert gains.get(number, 0) == pytest.approx(without - told.value, abs=1e-5)
            tried += without > told.value
    assert tried > 10
