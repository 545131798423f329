"""Where the cameras find the pieces, a piece that a camera misses gets no result. This reports when that may happen."""

import math

from oksa_daemon.cameras.lamps import LampWatch
from oksa_daemon.ipc.link import EJECTOR, OUTPUT, TICK, Link
from oksa_daemon.ipc.messages import Unlit, Unseen
from oksa_daemon.processes.acquisition.look_back import TimedStrip

_DARK_SECONDS = 2.0
_LOST_OR_LATE = "a camera's rows were lost or read late, so that stretch meets the safe state"


class BlindSpans:
    """Tells the ejector of the spans of time in which pieces may have passed unseen, and output of dead lamps.

    Times are monotonic seconds.
    """

    def __init__(self, link: Link, face: int, lamps: LampWatch | None, now: float) -> None:
        station = link.station
        self._link, self._face, self._lamps = link, face, lamps
        self._is_first = not station.camera_delays[face]  # What a later camera misses has been tracked already.
        self._max_lag = min(output.tolerance for output in station.ejector.outputs) if station.ejector else math.inf
        self._deadline = station.plc.deadline_ms / 1000
        # By the deadline, a piece that the dark hides has not yet reached the ejector.
        self._patience = (station.pieces.dark_ms or 0) / 1000 or min(_DARK_SECONDS, self._deadline)
        self._lossless_at = now  # when the camera last gave rows with none lost
        self._dark_since: float | None = None
        self._next_report = 0.0

    def note(self, timed: TimedStrip, open_since: float | None) -> None:
        """Take a strip that has been cut. `open_since` is when the face began that it has left open, if any."""
        strip, after, now, _ = timed
        if self._max_lag < math.inf and (strip.lost or now - after > self._max_lag):
            self._report(Unseen(self._lossless_at if strip.lost else after, now, _LOST_OR_LATE))
        if self._lamps:
            self._watch_lamps(self._lamps, now)
            if open_since is not None and now - open_since > self._deadline:  # what follows it looks like more of it
                self._report(Unseen(open_since, now))
        if not strip.lost:
            self._lossless_at = after if strip.more else now

    def _report(self, unseen: Unseen) -> None:
        if self._is_first:
            self._link.send(EJECTOR, unseen)

    def _watch_lamps(self, lamps: LampWatch, now: float) -> None:
        if not (lamps.has_been_out or lamps.is_doubtful):
            self._dark_since = None
            return
        if self._dark_since is None:
            self._dark_since, self._next_report = self._lossless_at, 0.0
        if lamps.has_been_out or now - self._dark_since > self._patience:
            lamps.has_been_out = False
            self._report(Unseen(self._dark_since, now))
            if now > self._next_report:
                self._next_report = now + TICK
                self._link.send(OUTPUT, Unlit(self._face))
