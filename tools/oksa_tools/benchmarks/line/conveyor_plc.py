"""A PLC beside a belt that runs by the clock. Its light barrier goes on working while its link is down."""

import math
import time
from typing import NamedTuple

from oksa_daemon.plc.registers import StatusBit
from oksa_tools.simulators.plc import SimulatedPlc

_SCAN_SECONDS = 0.004
_MAX_DELAY = 0.03  # seconds


class Barrier(NamedTuple):
    """Piece n comes to the PLC's light barrier at the monotonic time n * `pitch` + `comes`, and leaves at `leaves`."""

    pitch: float
    comes: float
    leaves: list[float]  # for each piece in turn, round and round


class ConveyorPlc(SimulatedPlc):
    """Gives each passing piece an id, and triggers it unless the cameras delimit the pieces.

    While `is_careful` is off it stands for the simplest program that the handshake allows: it never marks a trigger as
    late, leaves out a piece that it cannot trigger at once, and believes every result by its id.
    """

    def __init__(self, port: int, barrier: Barrier, by: str, patience: float) -> None:
        self._barrier, self._triggers, self._gates = barrier, by in ("trigger", "gate"), by == "gate"
        self.last_id = 0
        self.is_careful = True
        self.is_fed = True  # pieces come
        self.reads_at_once = True  # after a restart, it reads results from its first piece on; or from the scan after
        self._hold_until = 0.0
        super().__init__(port, scan_seconds=_SCAN_SECONDS, patience=patience)

    def restart(self) -> None:
        """Forget everything but `last_id`, and start with the next piece."""
        super().restart()
        self.program.gate = self._gates
        self.pieces: dict[int, int] = {}  # by id
        self._next_piece = math.ceil((time.monotonic() - self._barrier.comes) / self._barrier.pitch)
        self._leaves_at = math.inf

    def next_edges(self, after: float) -> list[float]:
        """Return when the first piece after this time comes to the barrier and, if it is gated, leaves it."""
        barrier = self._barrier
        piece = math.ceil((after - barrier.comes) / barrier.pitch)
        offsets = [barrier.comes, barrier.leaves[piece % len(barrier.leaves)]]
        return [piece * barrier.pitch + offset for offset in offsets[: 1 + self._gates]]

    def hold_next_request(self, until: float) -> None:
        """Let the next request reach the station only at this time, as TCP does over a link that is down until then."""
        self._hold_until = until

    def scan(self) -> bool:
        """Catch up with what the barrier has seen since the last scan, and then scan."""
        barrier, now = self._barrier, time.monotonic()
        self.program.max_delay = _MAX_DELAY if self.is_careful else math.inf
        while (edge := min(self._leaves_at, self._next_piece * barrier.pitch + barrier.comes)) <= now:
            if edge == self._leaves_at:
                self.piece_leaves(edge)
                self._leaves_at = math.inf
                continue
            piece, self._next_piece = self._next_piece, self._next_piece + 1
            self._leaves_at = piece * barrier.pitch + barrier.leaves[piece % len(barrier.leaves)]
            if self.is_fed and (self.is_careful or not self._triggers or self._is_free):
                self._identify(piece, edge)
        self.run_program(now)
        time.sleep(max(0, self._hold_until - now))
        has_changed = super().scan()
        self.acknowledges |= bool(self.pieces)
        return has_changed

    @property
    def _is_free(self) -> bool:
        is_busy = self.program.ids or self.program.trigger or self.reading.has(StatusBit.TRIGGER_ACK)
        return bool(self.reading["boot_count"]) and not is_busy

    def _identify(self, piece: int, now: float) -> None:
        self.last_id += 1
        self.pieces[self.last_id] = piece
        self.acknowledges |= self.reads_at_once
        if self._triggers:
            self.piece_comes(self.last_id, now)
        else:
            self.set("piece_id", self.last_id)
