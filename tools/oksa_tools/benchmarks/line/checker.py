"""Checks what a PLC reads during the fault campaign."""

from collections import Counter
from pathlib import Path

from oksa_daemon.faults import Reason
from oksa_daemon.store.revisions import RevisionStore
from oksa_fastpath import Inspector
from oksa_tools.simulators.plc import PlcResult

EVERYTHING = 10**9


class ResultChecker:
    """Counts the results, checks the promises that hold for all of them, and lists each broken one in `violations`."""

    def __init__(self, state: Path) -> None:
        self._store = RevisionStore(state)
        self._inspectors: dict[int, Inspector] = {}  # by the revision's register
        self._last = 0, 0  # boot, result number
        self.may_repeat = False  # the PLC has restarted, perhaps between reading a result and acknowledging it
        self.count = 0
        self.last_graded = 0  # its id
        self.reasons: Counter[str] = Counter()
        self.violations: list[str] = []

    def check(self, result: PlcResult) -> bool:
        """Check the next result's number in the sequence, and its flags. Returns whether it was graded."""
        self.count += 1
        self.reasons[Reason(result.reason).name.lower() if result.reason else "known to have no result"] += 1
        boot, number = result["boot_count"], result["result_number"]
        if result.reason:
            follows = (self._last[1] + 1) % 2**16 if boot == self._last[0] else 1
            is_next = (boot >= self._last[0] and number == follows) or (
                self.may_repeat and (boot, number) == self._last
            )
            self.require(is_next, f"is {boot, number} after {self._last}")
            self._last, self.may_repeat = (boot, number), False
        if result.reason != Reason.GRADED:
            self.require(not (result.grade_number or result["result_flags"]), "passed uninspected")
            return False
        self.last_graded = result.piece_id
        return True

    def inspector_of(self, result: PlcResult) -> Inspector:
        """Return a bare inspector with the revision that the result names."""
        register = result["revision"]
        if register not in self._inspectors:
            revisions = (change.revision for change in self._store.history.latest(EVERYTHING))
            recipe = self._store.load(next(each for each in revisions if each.startswith(f"{register:08x}")))
            self._inspectors[register] = Inspector(recipe)
        return self._inspectors[register]

    def require(self, holds: bool, complaint: str) -> None:
        """Note a violation by the last result, unless this holds."""
        if not holds:
            self.violations.append(f"result {self.count} {complaint}")
