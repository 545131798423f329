import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from oksa_fastpath.decision.agreement import Agreement, ClassAgreement
from oksa_fastpath.decision.decision import BatchModel, Decision
from oksa_fastpath.decision.ensemble import OperatorEnsemble
from oksa_fastpath.decision.models.perceptron import Perceptron
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import Grading, default_grading, grade
from oksa_fastpath.grading.assessment import Assessment
from oksa_fastpath.networks.layers import Layer
from oksa_fastpath.storage import pack, stored_fields, unpack
from tests.fastpath.grading.pieces import defect, face, grading, lenient_grading

PROVEN = Agreement(ClassAgreement(30, 0.9, 0.5), ClassAgreement(30, 0.9, 0.5))


def untaught():
    return Decision.untaught(
        ["knot", "crack"], [[face(defect(length=size))] for size in range(5, 60)], OperatorEnsemble.new()
    )


def stubborn(accept, sorts=True):
    """A decision with one opinion of every piece."""
    start = untaught()
    layer = Layer(np.zeros((len(start.selection.columns), 2), np.float32), np.float32([9 * accept, 4]))
    model = BatchModel(name="network", selection=start.selection, classifier=Perceptron(layers=[layer]))
    return structs.replace(start, model=model, agreement=PROVEN, sorts=sorts)


def test_in_shadow_mode_it_only_gives_its_opinion():
    result = grade(lenient_grading().with_decision(stubborn(False, sorts=False)), [face()], "")
    assert (result.grade, result.learned.accept, result.learned.sorted) == ("A", False, False)


def test_it_rejects_what_the_rules_accept():
    result = grade(lenient_grading().with_decision(stubborn(False)), [face(defect())], "")
    assert (result.grade, result.accept, result.learned.sorted) == ("reject", False, True)
    assert result.reason == "rejected by the learned decision, certainty 0.96"


def test_it_waives_a_soft_limit_into_the_worst_accepted_grade():
    result = grade(lenient_grading().with_decision(stubborn(True)), [face(defect(length=90))], "")
    assert (result.grade, result.accept, result.cause.limit) == ("C", True, 60)
    assert result.reason.startswith("accepted by the learned decision")


@given(
    st.lists(st.tuples(st.sampled_from(["knot", "crack", "unknown"]), st.integers(1, 40)), max_size=6), st.booleans()
)
def test_it_never_passes_what_a_hard_rule_rejects_or_what_was_not_inspected(marks, spoiled):
    rules = grading(
        {"classes": ["knot"], "measure": "count", "max": 1, "hard": False},
        {"classes": ["crack"], "measure": "largest_size", "max": 20},
    )
    piece = face(*(defect(name, length=size) for name, size in marks), fault="dark" if spoiled else None)
    result = grade(rules.with_decision(stubborn(True)), [piece], "")
    broken = any(name == "unknown" or (name == "crack" and size > 20) for name, size in marks)
    assert result.accept == (not broken and not spoiled)
    if broken and not spoiled:
        assert result.cause.rule_number != 1 and not result.learned.sorted


def test_it_learns_an_operator_who_is_stricter_than_the_rules():
    rules, decision = lenient_grading().rules, untaught()
    with pytest.raises(OksaError, match="needs 50 verdicts"):
        decision.in_mode(sort=True)
    for size in np.random.default_rng(0).uniform(10, 55, 150).tolist():
        Assessment(rules, [face(defect(length=size))]).teach(decision, "anna", size < 30, 1.0)
    sorting = unpack(pack(Grading(rules=rules, decision=decision.in_mode(sort=True))), Grading)
    assert decision.agreement.rules == 0.5
    assert [grade(sorting, [face(defect(length=size))], "").accept for size in (15, 24, 38, 50)] == [
        True,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("agreement", "objection"),
    [
        (Agreement(ClassAgreement(500, 1, 0), ClassAgreement(9, 1, 0)), "10 or more of each kind"),
        (Agreement(ClassAgreement(500, 1, 0), ClassAgreement(20, 0.5, 0)), "75.0 %, under 80 %"),
        (Agreement(ClassAgreement(50, 0.9, 0.9), ClassAgreement(50, 0.9, 1)), "the rules alone 95.0 %"),
    ],
)
def test_not_even_a_file_can_make_it_sort_without_the_evidence(agreement, objection):
    stored = pack(stored_fields(stubborn(True)) | {"agreement": agreement})
    with pytest.raises(msgspec.ValidationError, match=objection):
        unpack(stored, Decision)


def test_arrays_that_do_not_fit_are_refused_on_loading():
    decision = stubborn(True)
    selection = structs.replace(decision.selection, columns=decision.selection.columns + 99)
    with pytest.raises(msgspec.ValidationError, match="do not fit"):
        unpack(pack(stored_fields(decision) | {"selection": selection}), Decision)


def test_renaming_a_class_keeps_what_was_learned():
    before = lenient_grading().with_decision(untaught())
    after = before.rename_class("knot", "oksa")
    assert np.array_equal(
        before.decision.inputs([face(defect())]).vector, after.decision.inputs([face(defect("oksa"))]).vector
    )


def test_the_rules_are_least_certain_at_their_limit():
    certainty = [
        Assessment(lenient_grading().rules, [face(defect(length=n))]).rules_certainty() for n in (10, 50, 60, 70, 200)
    ]
    assert certainty == pytest.approx([1, 0.26, 0, 0.22, 1], abs=0.01)


@pytest.mark.parametrize(
    ("piece", "expected"),
    [(face(defect()), "A"), (face(defect(), defect("unknown")), "reject"), (face(defect(), scaled=False), "reject")],
)
def test_under_the_default_rules_it_passes_only_known_classes_at_a_known_scale(piece, expected):
    assert grade(default_grading().with_decision(stubborn(True)), [piece], "").grade == expected
