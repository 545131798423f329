"""Keeps a result from being read as another piece's. Times are monotonic seconds."""

import logging
from collections import deque

from oksa_daemon.faults import Fault, Reason
from oksa_daemon.plc.cuts_block import void_cuts
from oksa_daemon.plc.errors import ErrorCode
from oksa_daemon.plc.handshake import Handshake, QueuedResult
from oksa_daemon.plc.result_block import void_result
from oksa_daemon.processes.output.pieces import Piece, PieceTracker

_RESTARTED = Fault(Reason.PLC_RESTARTED, "the PLC restarted before it had read the result, and may have forgotten it")

log = logging.getLogger(__name__)


class PieceIds:
    """Follows the register `piece_id`, to know which id a piece had and when the PLC has lost track of its ids."""

    def __init__(self, plc: Handshake, pieces: PieceTracker) -> None:
        self._plc, self._pieces = plc, pieces
        self._changes: deque[tuple[float, int]] = deque(maxlen=4096)  # time, new id
        self._session = self._heartbeat = 0

    def note_write(self, now: float) -> None:
        """Look at the PLC's id and heartbeat after a write. A restart sets them back, unless they are retentive."""
        plc_id, cadence = self._plc.command("piece_id"), self._plc.cadence
        heartbeat, has_changed = self._plc.command("plc_heartbeat"), plc_id != self.at(now)
        has_started_anew = (has_changed and plc_id == 0) or heartbeat < self._heartbeat - 1  # a heartbeat may toggle
        if has_started_anew and cadence.cyclic and cadence.session != self._session:
            self._void_earlier_sessions()
        self._session, self._heartbeat = cadence.session, heartbeat
        if has_changed:
            self._changes.append((now, plc_id))
            self.claim(plc_id)

    def at(self, time: float) -> int:
        """Return the id that stood in the register at this time."""
        return next((plc_id for changed, plc_id in reversed(self._changes) if changed <= time), 0)

    def is_uncertain(self, earliest: float, latest: float, now: float) -> bool:
        """Whether the id of a piece that began between `earliest` and `latest` may be another piece's."""
        if not self._changes:  # this PLC gives no ids
            return False
        is_vague = latest - earliest > self._plc.cadence.tolerance
        has_changed = any(earliest < changed <= latest for changed, _ in self._changes) if is_vague else False
        return has_changed or self._plc.cadence.unheard(earliest, now)

    def claim(self, plc_id: int) -> None:
        """Note that the PLC gives this id to a new piece.

        A PLC that stays connected may give all pieces one id, and count their results. One that has been away, and uses
        an id whose result it has not read, has restarted.
        """
        session = self._plc.cadence.session
        unread: list[QueuedResult | Piece] = [*self._plc.unread, *self._pieces.in_flight]
        if any(each.plc_id == plc_id and each.session != session for each in unread):
            self._void_earlier_sessions()

    def _void_earlier_sessions(self) -> None:
        """Make the results from before the PLC's return *not inspected*. They keep their places in the order."""
        plc, session = self._plc, self._plc.cadence.session
        for piece in self._pieces.in_flight:
            if piece.session != session:
                piece.spoil(_RESTARTED)
        for result in plc.unread:
            if result.session == session:
                continue
            void_cuts(result.cuts)
            if void_result(result.words, _RESTARTED.reason) and plc.settings.acknowledge:
                log.warning("voided the result for id %d: %s", result.plc_id, _RESTARTED.text)
                plc.raise_error(ErrorCode.PLC_RESTARTED, _RESTARTED.text)
