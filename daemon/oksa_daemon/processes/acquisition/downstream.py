"""A line-scan camera that stands further along the belt than the first one, and sees each piece so many rows later.

Counting rows is right at any speed of the belt if an encoder drives the camera. Lost rows put the count out.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from oksa_daemon.faults import Fault
from oksa_daemon.ipc.link import OUTPUT, Link
from oksa_daemon.ipc.messages import Captured, Spoiled, Ticket
from oksa_daemon.processes.acquisition.look_back import TimedStrip
from oksa_daemon.processes.acquisition.sender import FaceSender


@dataclass(slots=True)
class _ComingFace:
    ticket: Ticket
    first_row: int | None = None  # in the camera's stream of rows
    rows: int | None = None  # known once the piece has left the first camera
    begun: bool = False
    spoiled: bool = False


class DelayedFaces:
    """The `FaceSink` for triggered pieces. It notes the rows that a cutter chooses, and sends those `delay` rows on.

    The camera is free for the next trigger when the piece has left the first camera, so several may be on their way.
    """

    def __init__(self, link: Link, sender: FaceSender, delay: int) -> None:
        self._link, self._sender, self._delay = link, sender, delay
        self._coming: deque[_ComingFace] = deque()
        self.is_open = False
        self.rows = 0

    def announce(self) -> None:
        """Do nothing, since output knows of a triggered piece."""

    def begin(self, lead_rows: int = 0, ticket: Ticket | None = None) -> None:
        """Open the face of a piece that has come to the first camera."""
        assert ticket
        self._coming.append(_ComingFace(ticket))
        self.is_open, self.rows = True, 0

    def write(self, pixels: np.ndarray, last: bool) -> None:
        """Count the rows that pass while the piece is at the first camera."""
        self.rows += len(pixels)
        if last:
            self._coming[-1].rows, self.is_open = self.rows, False
            self._link.send(OUTPUT, Captured(self._coming[-1].ticket))

    def spoil(self, fault: Fault) -> None:
        """Mark the open face as not inspected."""
        self._spoil(self._coming[-1], fault)

    def pass_on(self, timed: TimedStrip) -> None:
        """Send the strip's rows to the faces that have come this far. Call it after the cutter, for every strip.

        A strip may come a second time, from the look-back.
        """
        coming, sender, strip = self._coming, self._sender, timed.strip
        if coming and coming[-1].first_row is None:
            coming[-1].first_row = timed.row + self._delay
        for face in coming if strip.lost else ():
            self._spoil(face, strip.cause)
        while coming:
            face = coming[0]
            if face.spoiled and not face.begun:
                if face.rows is None:
                    return
                coming.popleft()
                continue
            assert face.first_row is not None
            start = face.first_row + (sender.rows if face.begun else 0) - timed.row
            if start >= len(strip.pixels):
                return
            if not face.begun:
                sender.begin(ticket=face.ticket)
                face.begun = True
            end = None if face.rows is None else face.first_row + face.rows - timed.row
            sender.write(strip.pixels[start:end], end is not None and end <= len(strip.pixels))
            if sender.is_open:
                return
            coming.popleft()

    def _spoil(self, face: _ComingFace, fault: Fault) -> None:
        if face.begun:
            self._sender.spoil(fault)
        elif not face.spoiled:
            self._link.send(OUTPUT, Spoiled(face.ticket, fault))
        face.spoiled = True


class RowClock:
    """Tells when a row passed the first camera, for the pieces that cameras find by themselves.

    That was when this camera scanned the row `delay` before it.
    """

    def __init__(self, delay: int) -> None:
        self._delay = delay
        self._strips: deque[tuple[range, float, float]] = deque()  # rows, and the span of time of their scanning

    def note(self, timed: TimedStrip) -> None:
        """Take the camera's next strip."""
        if timed.strip.lost:
            self._strips.clear()
        self._strips.append((range(timed.row, timed.row + len(timed.strip.pixels)), timed.after, timed.before))
        while self._strips[0][0].stop <= timed.row - self._delay:
            self._strips.popleft()

    def passed_first_camera(self, row: int) -> tuple[float, float] | None:
        """Return the span of time for a row of the latest strip, or None if rows have not been counted since then."""
        return next(((after, before) for rows, after, before in self._strips if row - self._delay in rows), None)
