"""The evidence that a learned decision must show before it may sort."""

from msgspec import field

from oksa_fastpath.storage import StoredState, always_stored

# These are our own choices. Higher ones ask for more evidence, and keep a good decision in shadow mode for longer. They
# are not stored, so that no file can lower them. A recipe that sorts must meet them to load, so they may never rise.
MIN_PIECES = 50
MIN_OF_EACH = 10  # accepted pieces, and rejected ones
MIN_AGREEMENT = 0.8
# The shares are taken over about this many verdicts of each kind. It is our own choice: fewer would show sooner that
# the decision has gone stale, and would send it back to shadow mode by chance more often.
MEMORY = 200


class ClassAgreement(StoredState):
    """The agreement with the operators on one class of piece: those that they accepted, or those that they rejected."""

    pieces: int = always_stored(0)
    learned: float = always_stored(0.0)  # the share of them, 0 to 1, on which the learned decision agreed
    rules: float = always_stored(0.0)  # the share on which the rules alone agreed


class Agreement(StoredState):
    """How well the learned decision and the rules have agreed with the operators lately."""

    accepted: ClassAgreement = field(default_factory=ClassAgreement)
    rejected: ClassAgreement = field(default_factory=ClassAgreement)

    def add(self, operator_accepts: bool, learned_accepts: bool, rules_accept: bool, memory: int = MEMORY) -> None:
        """Score one verdict. A share is the plain mean of the first `memory` verdicts, and then a moving average."""
        on_class = self.accepted if operator_accepts else self.rejected
        on_class.pieces += 1
        rate = 1 / min(on_class.pieces, memory)
        on_class.learned += rate * ((learned_accepts == operator_accepts) - on_class.learned)
        on_class.rules += rate * ((rules_accept == operator_accepts) - on_class.rules)

    @property
    def pieces(self) -> int:
        """The number of verdicts that were scored."""
        return self.accepted.pieces + self.rejected.pieces

    @property
    def learned(self) -> float:
        """The decision's balanced agreement, 0 to 1. Accepting everything scores 0.5, however rare bad pieces are."""
        return (self.accepted.learned + self.rejected.learned) / 2

    @property
    def rules(self) -> float:
        """The balanced agreement of the rules alone, 0 to 1."""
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
