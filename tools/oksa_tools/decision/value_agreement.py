"""Compares the cuts chosen from the defects found with the best cuts for the defects labelled."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

from oksa_fastpath.grading import Rules
from oksa_fastpath.grading.cutting import best_parts, regrade_part, total_value
from oksa_fastpath.grading.evaluator import RuleEvaluator
from oksa_fastpath.result import Face, Part


@dataclass(frozen=True)
class ValueAgreement:
    """Sums over pieces, in the currency of the prices. Two of them add up."""

    best: float = 0  # of the best cuts by the labels
    true: float = 0  # of the chosen parts, each in the grade that the labels give it
    honest: float = 0  # the same, but no part counts for more than it was sold for
    uncut: float = 0  # of the whole pieces, in the grades that the labels give them
    parts: int = 0
    oversold: int = 0  # the parts that were sold above their true grade

    @staticmethod
    def of(rules: Rules, chosen: Sequence[Part], labelled: Sequence[Face]) -> "ValueAgreement":
        """Price the parts that were chosen for one piece by its labels. The rules have `[cut]`."""
        truth = RuleEvaluator(rules, labelled)
        true = [regrade_part(truth, part) for part in chosen]
        pairs = list(zip(chosen, true, strict=True))
        return ValueAgreement(
            best=total_value(best_parts(truth)),
            true=total_value(true),
            honest=sum(min(sold.value, real.value) for sold, real in pairs),
            uncut=truth.uncut_value(truth.best_grade()),
            parts=len(pairs),
            oversold=sum(real.value < sold.value for sold, real in pairs),
        )

    def __add__(self, other: "ValueAgreement") -> "ValueAgreement":
        return ValueAgreement(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def figures(self) -> dict[str, float | None]:
        """Return the shares in percent. A share of nothing is None."""

        def percent(part: float, whole: float) -> float | None:
            return round(100 * part / whole, 1) if whole else None

        return {
            "value_recovered": percent(self.true, self.best),
            "value_recovered_as_sold": percent(self.honest, self.best),
            "parts_oversold": percent(self.oversold, self.parts),
            "gain_over_uncut": percent(self.true - self.uncut, self.uncut),
        }
