"""One wholly inspected piece, before the rules and the learned decision."""

from collections.abc import Sequence

from oksa_fastpath.decision.classifier import ACCEPT, REJECT
from oksa_fastpath.decision.decision import Decision, Inputs
from oksa_fastpath.grading.judge import Judge
from oksa_fastpath.grading.rules import Rules
from oksa_fastpath.result import Cause, Face


class Case:
    def __init__(self, rules: Rules, faces: Sequence[Face]) -> None:
        self._rules, self._faces, self._judge = rules, faces, Judge(rules, faces)
        self.index, self.cause = self._judge.best_grade()
        self.rules_accept = rules.grades[self.index].accept

    def rules_certainty(self) -> float:
        return self._judge.margin()

    def inputs(self, decision: Decision) -> Inputs:
        """With no model trained in batch, what the operators teach is laid over the rules' own verdict."""
        if decision.model:
            return decision.inputs(self._faces)
        lean = 0.05 + 0.4 * self.rules_certainty()
        return decision.inputs(self._faces, rules_reject=0.5 - lean if self.rules_accept else 0.5 + lean)

    def opinion(self, decision: Decision, inputs: Inputs) -> tuple[bool, float]:
        """Whether the decision would accept the piece, and its certainty. Confidences that are not numbers reject."""
        confidences = decision.panel.confidences(*inputs).tolist()
        lead = confidences[ACCEPT] - confidences[REJECT]
        return lead > 0, abs(lead) if abs(lead) <= 1 else float(abs(lead) > 1)

    def overturned(self) -> tuple[int, Cause | None]:
        """The grade and its cause when the learned decision differs from the rules.

        It rejects into the best rejected grade. It accepts into the worst accepted grade whose hard limits all hold,
        and if there is none the piece stays where the rules put it.
        """
        accepted = sum(grade.accept for grade in self._rules.grades)
        if self.rules_accept:
            return accepted, None
        causes = []
        for index in reversed(range(accepted)):
            causes.append(self._judge.first_broken(self._rules.grades[index], hard_only=True))
            if causes[-1] is None:
                return index, self.cause
        return self.index, causes[0]

    def would_pass(self, opinion: bool) -> bool:
        """What the line does with the piece, if a decision of that opinion sorts."""
        return opinion and (self.rules_accept or self._rules.grades[self.overturned()[0]].accept)

    def teach(self, decision: Decision, operator: str, accept: bool, confidence: float) -> None:
        """Changes the decision in place. Its agreement is scored first, on a verdict that it has not seen."""
        inputs = self.inputs(decision)
        decision.agreement.add(accept, self.would_pass(self.opinion(decision, inputs)[0]), self.rules_accept)
        decision.panel.learn(*inputs, operator, ACCEPT if accept else REJECT, confidence)
