"""Sets what the rules say of a piece beside what the learned decision says."""

import math
from collections.abc import Sequence
from functools import cached_property

from oksa_fastpath.decision.classifier import ACCEPT, REJECT
from oksa_fastpath.decision.decision import Decision, EnsembleInputs
from oksa_fastpath.grading.rules import Rules
from oksa_fastpath.result import Cause, Face


class Assessment:
    """One wholly inspected piece, graded by the rules and ready for a learned decision's opinion.

    `grade_index` is the rules' grade, counted from 0.
    """

    def __init__(self, rules: Rules, faces: Sequence[Face]) -> None:
        from oksa_fastpath.grading.evaluator import RuleEvaluator  # only here, as it loads numba

        self._rules = rules
        self._faces = faces
        self.evaluator = RuleEvaluator(rules, faces)
        self.grade_index = self.evaluator.best_grade()
        self.rules_accept = rules.grades[self.grade_index].accept

    @cached_property
    def cause(self) -> Cause | None:
        """The limit that kept the piece out of the grade above."""
        return self.evaluator.first_broken(self.grade_index - 1) if self.grade_index else None

    def rules_certainty(self) -> float:
        """Return 0 for a piece on the rules' border between accept and reject, and up to 1 for one far from it."""
        return self.evaluator.margin()

    def inputs(self, decision: Decision) -> EnsembleInputs:
        """Return what the decision's ensemble reads. Without a batch model, the rules' answer is its base."""
        if decision.model:
            return decision.inputs(self._faces)
        lean = decision.rules_lean + decision.rules_lean_per_certainty * self.rules_certainty()
        return decision.inputs(self._faces, rules_reject=0.5 - lean if self.rules_accept else 0.5 + lean)

    def opinion(self, decision: Decision, inputs: EnsembleInputs) -> tuple[bool, float]:
        """Return whether the decision would accept the piece, and its certainty from 0 to 1."""
        confidences = decision.ensemble.confidences(*inputs).tolist()
        lead = confidences[ACCEPT] - confidences[REJECT]
        if math.isnan(lead):
            return False, 0.0
        return lead > 0, min(abs(lead), 1.0)

    def overturned(self) -> tuple[int, Cause | None]:
        """Return the index of the grade, and its cause, for when the learned decision differs from the rules.

        The decision rejects into the best rejected grade. It accepts into the worst accepted grade whose hard limits
        all hold. If there is no such grade, the piece stays where the rules put it. So it does without a pixel size,
        as the decision has learned sizes in mm.
        """
        accepted_grades = sum(grade.accept for grade in self._rules.grades)
        if self.rules_accept:
            return accepted_grades, None
        if not self.evaluator.tables.scaled:
            return self.grade_index, self.cause
        hard_causes = []
        for index in reversed(range(accepted_grades)):
            cause = self.evaluator.first_broken(index, hard_only=True)
            if cause is None:
                return index, self.cause
            hard_causes.append(cause)
        return self.grade_index, hard_causes[0]

    def would_pass(self, decision_accepts: bool) -> bool:
        """Return whether the piece would pass, if a decision of that opinion sorted."""
        if not decision_accepts:
            return False
        if self.rules_accept:
            return True
        index, _ = self.overturned()
        return self._rules.grades[index].accept

    def teach(self, decision: Decision, operator: str, accept: bool, confidence: float) -> None:
        """Teach the decision an operator's verdict, in place. `confidence` is above 0, and at most 1.

        The agreement is scored first, so that it only ever counts verdicts that the decision has not learned.
        """
        inputs = self.inputs(decision)
        decision_accepts, _ = self.opinion(decision, inputs)
        decision.agreement.add(accept, self.would_pass(decision_accepts), self.rules_accept)
        decision.ensemble.learn(*inputs, operator, ACCEPT if accept else REJECT, confidence)
