"""The evidence that a learned decision must show before it may sort."""

from msgspec import Struct, field

MIN_PIECES = 50
MIN_OF_EACH = 10
MIN_AGREEMENT = 0.8
MEMORY = 200  # verdicts of each kind


class Tally(Struct):
    """The pieces that operators accepted, or those that they rejected, and the shares on which each side agreed."""

    pieces: int = 0
    learned: float = 0.0
    rules: float = 0.0


class Agreement(Struct):
    accepted: Tally = field(default_factory=Tally)
    rejected: Tally = field(default_factory=Tally)

    def add(self, operator_accepts: bool, learned_accepts: bool, rules_accept: bool, memory: int = MEMORY) -> None:
        tally = self.accepted if operator_accepts else self.rejected
        tally.pieces += 1
        rate = 1 / min(tally.pieces, memory)
        tally.learned += rate * ((learned_accepts == operator_accepts) - tally.learned)
        tally.rules += rate * ((rules_accept == operator_accepts) - tally.rules)

    @property
    def pieces(self) -> int:
        return self.accepted.pieces + self.rejected.pieces

    @property
    def learned(self) -> float:
        """Balanced: accepting everything scores a half, however rare bad pieces are."""
        return (self.accepted.learned + self.rejected.learned) / 2

    @property
    def rules(self) -> float:
        return (self.accepted.rules + self.rejected.rules) / 2

    @property
    def objection(self) -> str | None:
        """Why the decision may not sort, or None if it may."""
        if self.pieces < MIN_PIECES or min(self.accepted.pieces, self.rejected.pieces) < MIN_OF_EACH:
            return (
                f"it needs {MIN_PIECES} verdicts, {MIN_OF_EACH} or more of each kind, "
                f"and has {self.accepted.pieces} to accept and {self.rejected.pieces} to reject"
            )
        if self.learned < MIN_AGREEMENT - 1e-9:
            return f"its agreement with the operators is {100 * self.learned:.1f} %, under {100 * MIN_AGREEMENT:.0f} %"
        if self.learned < self.rules - 1e-9:
            return f"its agreement is {100 * self.learned:.1f} %, and that of the rules alone {100 * self.rules:.1f} %"
        return None
