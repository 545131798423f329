"""Tells why a piece is not worth more."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from oksa_fastpath.grading.cutting import best_parts, can_bind, total_value
from oksa_fastpath.grading.evaluator import RuleEvaluator
from oksa_fastpath.grading.prices import VALUE_DECIMALS
from oksa_fastpath.grading.rules import Rules
from oksa_fastpath.result import Cause, Face


class MissedGrade(Struct, kw_only=True):
    """A better grade than the uncut piece got."""

    grade: str
    value: float  # what the piece would fetch if it held all of this grade's limits
    causes: list[Cause]  # each place at which it breaks one, in the order of the limits and the worst place first


class LimitGain(Struct, kw_only=True):
    """What a piece would gain if one limit alone were lifted."""

    grade: str
    rule: str
    rule_number: int  # as in `Cause`
    gain: float  # in value; 0 if the grades have no prices
    grade_without: str  # what the uncut piece would then be graded


class Explanation(Struct, kw_only=True):
    """All that the rules say of one piece."""

    grade: str  # of the uncut piece
    value: float
    uncut_value: float
    missed: list[MissedGrade]  # the next better grade first
    gains: list[LimitGain]  # the greatest first


def explain(rules: Rules, faces: Sequence[Face]) -> Explanation:
    """Explain the grade and the value that the rules give a wholly inspected piece. No learned decision has a say."""
    evaluator = RuleEvaluator(rules, faces)
    nothing = np.zeros(len(evaluator.checks), bool)
    grade, value = _outcome(evaluator, nothing)
    missed = [
        MissedGrade(
            grade=rules.grades[better].name,
            value=_outcome(evaluator, evaluator.tables.checklist.table["grade"] == better)[1],
            causes=[cause for check in evaluator.broken(better) for cause in evaluator.places(check)],
        )
        for better in reversed(range(grade))
    ]
    uncut = evaluator.uncut_value(grade)
    return Explanation(
        grade=rules.grades[grade].name, value=value, uncut_value=uncut, missed=missed, gains=_gains(evaluator)
    )


def limit_gains(rules: Rules, faces: Sequence[Face]) -> list[LimitGain]:
    """Return the limits whose lifting, each alone, would raise a wholly inspected piece's value or grade."""
    return _gains(RuleEvaluator(rules, faces))


def _gains(evaluator: RuleEvaluator) -> list[LimitGain]:
    grades, count = evaluator.rules.grades, len(evaluator.checks)
    limits: dict[tuple[int, int, str], np.ndarray] = defaultdict(lambda: np.zeros(count, bool))
    for index in np.flatnonzero(can_bind(evaluator) if evaluator.rules.cut else evaluator.is_broken).tolist():
        check = evaluator.checks[index]
        limits[check.grade_index, check.number, check.rule][index] = True
    grade, value = _outcome(evaluator, np.zeros(count, bool))
    gains = []
    for (of_grade, number, rule), lifted in limits.items():
        new_grade, new_value = _outcome(evaluator, lifted)
        gain = round(new_value - value, VALUE_DECIMALS)
        if gain > 0 or new_grade < grade:
            names = {"grade": grades[of_grade].name, "grade_without": grades[new_grade].name}
            gains.append(LimitGain(rule=rule, rule_number=number, gain=gain, **names))
    return sorted(gains, key=lambda each: -each.gain)


def _outcome(evaluator: RuleEvaluator, lifted: np.ndarray) -> tuple[int, float]:
    """Return the uncut piece's grade, and the piece's value, if these checks were not made."""
    grade = evaluator.best_grade(lifted)
    return grade, total_value(best_parts(evaluator, lifted)) if evaluator.rules.cut else evaluator.uncut_value(grade)
