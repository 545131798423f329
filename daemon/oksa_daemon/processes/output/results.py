"""Tells a finished piece's result to the PLC, the ejector and the recorder."""

import logging
import time
from collections import Counter, deque

from oksa_daemon.faults import Reason
from oksa_daemon.ipc.link import EJECTOR, RECORDER, Link
from oksa_daemon.ipc.messages import Graded, Sorted
from oksa_daemon.plc.cuts_block import encode_cuts
from oksa_daemon.plc.errors import ErrorCode
from oksa_daemon.plc.handshake import Handshake, QueuedResult
from oksa_daemon.plc.registers import StatusBit
from oksa_daemon.plc.result_block import encode_result
from oksa_daemon.processes.output.grader import result_of
from oksa_daemon.processes.output.pieces import Piece
from oksa_daemon.processes.output.revision_switch import LoadedRevision
from oksa_fastpath.result import Result

_REMEMBERED = 4096
_LOG_EVERY = 1.0  # seconds between log entries about one reason: the records name every piece

log = logging.getLogger(__name__)


class ResultPublisher:
    """Publishes each piece's result, and keeps this boot's counts."""

    def __init__(self, link: Link, plc: Handshake) -> None:
        self._link, self._plc = link, plc
        self.grades: Counter[str] = Counter()
        self.reasons: Counter[Reason] = Counter()
        self.accepted = self.dropped = 0
        self.late_in_a_row, self.last_late_at = 0, 0.0
        self._latest: deque[tuple[int, int]] = deque(maxlen=_REMEMBERED)  # PLC id, piece
        self._logged: dict[Reason, float] = {}

    def deliver(self, piece: Piece, recipe: LoadedRevision) -> None:
        """Grade a piece that has left the tracker, and send its result. A failure to grade makes it not inspected."""
        link, boot = self._link, self._plc.boot
        try:
            reason, result = result_of(piece, recipe.grading)
            words = self._encode(piece, recipe, reason, result)
        except Exception as error:
            log.exception("grading of piece %d failed", piece.number)
            reason, result = Reason.INTERNAL_ERROR, Result.not_inspected(f"grading failed: {error!r}", piece.revision)
            words = self._encode(piece, recipe, reason, result)
        grades, word_order = recipe.grading.grade_names, self._plc.settings.word_order
        cuts = encode_cuts(result, self._plc.boot_count, piece.number, piece.plc_id, grades, word_order)
        self._plc.publish(QueuedResult(words, piece.plc_id, piece.session, cuts))
        now = time.monotonic()
        link.send(EJECTOR, Graded(boot, piece.number, result.grade_number, result.accept))
        latency = now - piece.last_row_at if piece.last_row_at and reason == Reason.GRADED else None
        began = time.time() - (now - piece.began)
        record = Sorted(boot, piece.number, piece.plc_id, began, latency, reason, result, piece.reports)
        record.recipe_number, record.order, record.order_began = piece.recipe_number, piece.order, piece.order_began
        self.dropped += not link.send(RECORDER, record)
        self._count(piece, reason, result, now)

    def latest_with(self, plc_id: int) -> int:
        """Return the number of the latest recent piece with this PLC id, or 0."""
        return next((piece for known, piece in reversed(self._latest) if known == plc_id), 0)

    def _encode(self, piece: Piece, recipe: LoadedRevision, reason: Reason, result: Result) -> list[int]:
        word_order, thickness = self._plc.settings.word_order, recipe.grading.rules.nominal.thickness(None)
        return encode_result(result, reason, piece.number, piece.plc_id, recipe.classes, word_order, thickness)

    def _count(self, piece: Piece, reason: Reason, result: Result, now: float) -> None:
        self._latest.append((piece.plc_id, piece.number))
        self.grades[result.grade] += 1
        self.reasons[reason] += 1
        self.accepted += result.accept
        if reason == Reason.LATE:
            self.late_in_a_row, self.last_late_at = self.late_in_a_row + 1, now
        elif reason == Reason.GRADED:
            self.late_in_a_row = 0
        if reason == Reason.MISSED_TRIGGER:
            self._plc.latched |= StatusBit.MISSED_TRIGGER
        if reason > Reason.FORCED:
            self._plc.raise_error(ErrorCode[reason.name], result.reason)
            if now > self._logged.get(reason, -_LOG_EVERY) + _LOG_EVERY:
                self._logged[reason] = now
                fields = {"piece": piece.number, "plc_id": piece.plc_id, "reason": reason.name.lower()}
                log.warning("piece %d was not inspected: %s", piece.number, result.reason, extra=fields)
