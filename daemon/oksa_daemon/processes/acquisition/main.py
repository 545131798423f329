"""The camera process: it reads one camera, and serves output's triggers between the reads."""

import math
import time
from contextlib import closing

from oksa_daemon.cameras import open_camera
from oksa_daemon.cameras.camera import Camera, CameraError, Strip
from oksa_daemon.cameras.cutters import CUTTERS
from oksa_daemon.faults import Fault, Reason
from oksa_daemon.ipc.link import EJECTOR, OUTPUT, TICK, Link
from oksa_daemon.ipc.messages import Assign, Capture, CloseGate, Message, Missed, Release, Stop, Unseen
from oksa_daemon.processes.acquisition.sender import FaceSender

_READ_SECONDS = 0.002  # a trigger waits this long at most, when the camera is running by itself


def main(link: Link) -> None:
    """Open this process's camera, and acquire until the supervisor says stop."""
    face = link.cameras.index(link.name)
    faces = FaceSender(link, face)
    with closing(open_camera(link.station.cameras[face], link.station.pieces.by == "trigger")) as camera:
        if camera.on_demand and link.station.pieces.by != "trigger":
            raise CameraError('a camera with a software trigger needs pieces.by = "trigger"')
        link.ready()
        Acquisition(link, face, camera, faces).run()


class Acquisition:
    """The loop that passes a camera's strips to its cutter. A CameraError ends the process, which reconnects."""

    def __init__(self, link: Link, face: int, camera: Camera, faces: FaceSender) -> None:
        self._link, self._camera, self._faces = link, camera, faces
        self._cutter = CUTTERS[link.station.pieces.by](link.station.pieces, faces, camera.on_demand)
        self._timeout = link.station.cameras[face].timeout_ms / 1000
        self._boot = 0  # of the last trigger
        self._caught_up_at = time.monotonic()  # when the camera was last known to hold nothing back
        self._lossless_at = self._caught_up_at  # when it last gave rows with none lost
        ejector = None if link.station.pieces.by_plc else link.station.ejector
        self._max_lag = min(output.tolerance for output in ejector.outputs) if ejector else math.inf
        self._active_at = 0.0  # when the camera last gave rows, or was triggered

    def run(self) -> None:
        """Handle messages and read the camera until `Stop` comes."""
        link, faces = self._link, self._faces
        next_tick = 0.0
        while True:
            idle = self._camera.on_demand and not faces.is_open
            message = link.receive(TICK if idle else 0)
            if isinstance(message, Stop):
                return
            if message is not None:
                self._handle(message)
            else:
                self._read()
            if (now := time.monotonic()) > next_tick:
                next_tick = now + TICK
                faces.reclaim()
                self._cutter.gate_closed |= link.roster.generation(OUTPUT) != self._boot  # nobody else would close it

    def _handle(self, message: Message) -> None:
        match message:
            case Release(stamps):
                self._faces.release(stamps)
            case Capture(ticket, at):
                if self._faces.is_open:  # Output has restarted. The old piece's image must not pass for the new one's.
                    raise CameraError("a trigger came in the middle of a piece")
                self._faces.begin(ticket)
                self._cutter.gate_closed, self._boot = False, ticket.boot
                self._camera.trigger(ticket.piece, at)
                self._active_at = time.monotonic()
            case Missed() if self._camera.wired:  # Its image comes all the same, and must not pass for another's.
                if self._faces.is_open:
                    self._faces.spoil(Fault(Reason.LOST_FRAME, "the next piece came before this one's image"))
                raise CameraError("reconnecting after a trigger that was not served")
            case CloseGate():
                self._cutter.gate_closed = True
            case Assign(arrival, ticket):
                self._faces.assign(arrival, ticket)

    def _report_missed_rows(self, strip: Strip | None, now: float) -> None:
        """Tell the ejector of rows that were lost or read late, since it times a piece from its first rows."""
        if strip is not None and self._max_lag < math.inf:
            if strip.lost or now - self._caught_up_at > self._max_lag:
                self._link.send(EJECTOR, Unseen(self._lossless_at if strip.lost else self._caught_up_at, now))
            if not strip.lost:
                self._lossless_at = self._caught_up_at if strip.more else now
        if strip is None or not strip.more:
            self._caught_up_at = now

    def _read(self) -> None:
        strip = self._camera.read(_READ_SECONDS)
        self._report_missed_rows(strip, time.monotonic())
        if strip is not None:
            self._cutter.cut(strip)
            self._active_at = time.monotonic()
        elif self._faces.is_open and time.monotonic() - self._active_at > self._timeout:
            # An image that came now could be taken for the next piece's, so only a new connection is safe.
            text = f"the camera sent nothing for {self._timeout:g} s"
            self._faces.spoil(Fault(Reason.CAMERA_DOWN, text))
            raise CameraError(text)
