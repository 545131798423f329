"""Puts a camera's faces in the ring and tells their workers."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from oksa_daemon.faults import Fault, Reason
from oksa_daemon.ipc.link import OUTPUT, Link
from oksa_daemon.ipc.messages import Arrived, Captured, FaceEnd, Rows, Spoiled, Ticket
from oksa_daemon.ipc.ring import RingWriter

_NO_TICKET = Ticket(0, 0, 0, "", "", 0)


@dataclass(slots=True)
class _Outgoing:
    ticket: Ticket = _NO_TICKET
    waiting: list[Rows | FaceEnd | Spoiled] = field(default_factory=list)  # held back until the ticket comes
    spoiled: bool = False
    row_shape: tuple[int, ...] | None = None


class FaceSender:
    """The daemon's `FaceSink`. The rows of a face that has no ticket yet wait in the ring until output sends one."""

    def __init__(self, link: Link, face: int) -> None:
        self._link, self._face = link, face
        self._ring = RingWriter(link.launch.rings[face], link.station.ring, link.launch.generation)
        self._max_bytes = link.station.pieces.max_megabytes << 20
        self._lent: dict[int, tuple[int, str, int]] = {}  # by slot: stamp, worker, the worker's generation
        self._unassigned: dict[int, _Outgoing] = {}  # by arrival
        self._arrivals = count(link.launch.generation << 40)
        self._boot = 0
        self._open = _Outgoing()
        self._announced: _Outgoing | None = None
        self._lead_rows = 0
        self.is_open = False
        self.rows = 0
        # It gives the span of time in which an announced piece began, or None if that is not known.
        self.began_in: Callable[[], tuple[float, float] | None] = lambda: None
        self.began = 0.0  # when the last piece arrived

    def announce(self) -> None:
        """Tell output that a piece has arrived, if it is known when. The next `begin` opens its face."""
        self.reclaim()
        self._announced = face = _Outgoing()
        arrival, span = next(self._arrivals), self.began_in()
        self.began = span[1] if span else self.began
        if span and self._link.send(OUTPUT, Arrived(self._face, arrival, *span)):
            self._unassigned[arrival] = face
        else:
            face.spoiled = True

    def begin(self, lead_rows: int = 0, ticket: Ticket | None = None) -> None:
        """Open a face. One without a ticket is announced to output, unless that has been done."""
        if ticket is None and self._announced is None:
            self.announce()
        self._open, self._announced = self._announced or _Outgoing(ticket or _NO_TICKET), None
        self.is_open, self.rows, self._lead_rows = True, 0, lead_rows

    def assign(self, arrival: int, ticket: Ticket | None) -> None:
        """Send an arrived face's waiting rows to its worker, or drop them if output gave no ticket."""
        if (face := self._unassigned.pop(arrival, None)) is None:
            return
        face.ticket = ticket or _NO_TICKET
        face.spoiled |= ticket is None
        for message in face.waiting:
            if ticket:
                message.ticket = ticket
                self._send(face, message)
            elif isinstance(message, Rows):
                self._ring.release(message.slot, message.stamp)

    def write(self, pixels: np.ndarray, last: bool) -> None:
        """Copy uint8 [rows, width, channels] pixels into the ring for the open face. `last` closes the face."""
        face = self._open
        if len(pixels) and not face.spoiled:
            self._write_rows(face, pixels, last)
        elif last and not face.spoiled:
            self._send(face, FaceEnd(face.ticket, self.rows, time.monotonic()))
        self.rows += len(pixels)
        if last:
            self.is_open = False
            if self._link.station.pieces.by_plc:
                self._link.send(OUTPUT, Captured(face.ticket))

    def spoil(self, fault: Fault) -> None:
        """Tell output and the worker that the open face cannot be inspected. Its further rows are dropped."""
        if not self._open.spoiled:
            self._open.spoiled = True
            self._send(self._open, Spoiled(self._open.ticket, fault))

    def release(self, stamps: list[tuple[int, int]]) -> None:
        """Free the slots, given as (slot, stamp), that a worker has read."""
        for slot, stamp in stamps:
            if self._ring.release(slot, stamp):
                self._lent.pop(slot, None)

    def reclaim(self) -> None:
        """Take back the slots that wait for a process which has since died."""
        generation = self._link.roster.generation
        self.release([(slot, stamp) for slot, (stamp, to, known) in self._lent.items() if generation(to) != known])
        if self._boot != (boot := generation(OUTPUT)):
            self._boot = boot
            for arrival in list(self._unassigned):
                self.assign(arrival, None)

    def _write_rows(self, face: _Outgoing, pixels: np.ndarray, last: bool) -> None:
        arrived, row_bytes = time.monotonic(), pixels.nbytes // len(pixels)
        face.row_shape = face.row_shape or pixels.shape[1:]
        if pixels.shape[1:] != face.row_shape:
            return self.spoil(Fault(Reason.BAD_IMAGE, "the camera's width changed within the piece"))
        if not 0 < row_bytes <= self._ring.slot_bytes:
            return self.spoil(Fault(Reason.BAD_IMAGE, f"a row of {row_bytes} bytes does not fit ring.slot_kilobytes"))
        if (self.rows + len(pixels)) * row_bytes > self._max_bytes:
            return self.spoil(Fault(Reason.TOO_LONG, "the piece is larger than pieces.max_megabytes"))
        step = self._ring.slot_bytes // row_bytes
        for first in range(0, len(pixels), step):
            rows = pixels[first : first + step]
            if (place := self._ring.put(rows)) is None:
                return self.spoil(Fault(Reason.RING_FULL, "the ring was full"))
            ends = last and first + step >= len(pixels)
            last_row_at = arrived if ends else None
            self._send(face, Rows(face.ticket, *place, rows.shape, self.rows + first, last_row_at, self._lead_rows))
        return None

    def _send(self, face: _Outgoing, message: Rows | FaceEnd | Spoiled) -> None:
        link, worker = self._link, face.ticket.worker
        if face.ticket is _NO_TICKET:
            face.waiting.append(message)
            return
        if isinstance(message, Spoiled):
            link.send(OUTPUT, message)
        generation = link.roster.generation(worker)
        sent = link.send(worker, message)
        if isinstance(message, Rows):
            self._lent[message.slot] = message.stamp, worker, generation
            if not sent:
                self.release([(message.slot, message.stamp)])
