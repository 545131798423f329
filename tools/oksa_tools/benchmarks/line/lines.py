"""The lines that the fault campaign runs: what a line is, and the fast one whose camera waits for each trigger."""

import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from oksa_daemon.faults import Reason
from oksa_daemon.plc.registers import READ_BLOCK, RESULT_BLOCK
from oksa_daemon.plc.result_block import class_numbers, encode_result
from oksa_fastpath import Result
from oksa_tools.benchmarks.line.checker import ResultChecker
from oksa_tools.benchmarks.line.stock import replay_camera, tiny_pieces
from oksa_tools.simulators.plc import SimulatedPlc

PATIENCE = 600.0  # seconds
_NEXT_PIECE_SECONDS = 0.03  # the next piece comes after this long, whether the station is ready or not


class Line(ABC):
    """Pieces, the PLC that goes with them, and the knowledge of what their results must be."""

    tables: dict[str, Any]  # of the station file
    plc: SimulatedPlc

    def __init__(self, checker: ResultChecker) -> None:
        self.checker = checker

    @abstractmethod
    def connect(self, port: int) -> SimulatedPlc:
        """Make the line's `plc`."""

    @abstractmethod
    def advance(self) -> None:
        """Run for a moment, and check the results that have come."""

    @abstractmethod
    def finish(self) -> None:
        """Send no more pieces, and check that none is left without a result."""


class ReplayLine(Line):
    """Tiny pieces, as fast as the station takes them. Each result must equal the bare inspector's, word for word."""

    def __init__(self, checker: ResultChecker, folder: Path) -> None:
        super().__init__(checker)
        self._images = tiny_pieces()
        self._expected: dict[int, list[Result]] = {}  # by the revision's register
        self._triggered = 0
        self.tables = {
            "camera": replay_camera(folder, self._images, strip_rows=32, lose_strips=0.002),
            "plc": {"deadline_ms": 1000},
            "ring": {"slots": 10},
            "processes": {"workers": 1, "hang_ms": 1000},
        }

    def connect(self, port: int) -> SimulatedPlc:
        """Make a PLC that triggers when it is told to."""
        self.plc = SimulatedPlc(port, patience=PATIENCE)
        return self.plc

    def advance(self) -> None:
        """Trigger the next piece."""
        plc, comes = self.plc, time.monotonic() + _NEXT_PIECE_SECONDS
        plc.wait(lambda: (plc.ready and len(plc.awaited) < 4) or time.monotonic() > comes, "the next piece")
        plc.wait(lambda: len(plc.awaited) < 60, "room in the queue")
        self._triggered += 1
        plc.trigger(self._triggered, wait_for_ready=False)
        self._collect()

    def finish(self) -> None:
        """Wait for the last results."""
        self.plc.wait(lambda: not self.plc.awaited, "the last results")
        self._collect()
        self.checker.require(self.checker.count == self._triggered, f"is the last of {self._triggered} pieces")

    def _collect(self) -> None:
        checker = self.checker
        while self.plc.results:
            result = self.plc.results.popleft()
            is_graded, number = checker.check(result), result["result_number"]
            checker.require(result.piece_id == checker.count, f"came with the id {result.piece_id}")
            if is_graded:
                inspector = checker.inspector_of(result)
                if result["revision"] not in self._expected:
                    self._expected[result["revision"]] = list(map(inspector.inspect, self._images))
                wanted = self._expected[result["revision"]][(number - 1) % len(self._images)]
                classes = class_numbers(inspector.recipe.boundaries.class_names)
                words = encode_result(wanted, Reason.GRADED, number, result.piece_id, classes, "high-first")
                seen = result.reading.words[RESULT_BLOCK.address - READ_BLOCK.address :]
                checker.require(seen == words, "differs from the inspector's result")
