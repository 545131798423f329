"""The camera process: it reads one camera, and serves output's triggers between the reads."""

import time
from contextlib import closing

from oksa_daemon.cameras import open_camera
from oksa_daemon.cameras.camera import Camera, CameraError
from oksa_daemon.cameras.cutters import CUTTERS
from oksa_daemon.config.plc import JITTER
from oksa_daemon.faults import Fault, Reason
from oksa_daemon.ipc.link import OUTPUT, TICK, Link
from oksa_daemon.ipc.messages import Assign, Capture, CloseGate, Message, Missed, Release, Stop
from oksa_daemon.ipc.ring import ring_bytes
from oksa_daemon.processes.acquisition.blind_spans import BlindSpans
from oksa_daemon.processes.acquisition.downstream import DelayedFaces, RowClock
from oksa_daemon.processes.acquisition.look_back import LookBack, TimedStrip
from oksa_daemon.processes.acquisition.sender import FaceSender

_READ_SECONDS = 0.002  # a trigger waits this long at most, when the camera is running by itself
_LATE_TRIGGER = Fault(Reason.MISSED_TRIGGER, "the trigger reached the camera late, so the piece's start is not known")
_LATE_GATE = Fault(Reason.MISSED_TRIGGER, "the gate closed late at the camera, so the piece's end is not known")


def main(link: Link) -> None:
    """Open this process's camera, and acquire until the supervisor says stop."""
    face = link.cameras.index(link.name)
    faces = FaceSender(link, face)
    with closing(open_camera(link.station.cameras[face], link.station.pieces.by == "trigger")) as camera:
        if camera.on_demand and link.station.pieces.by != "trigger":
            raise CameraError('a camera with a software trigger needs pieces.by = "trigger"')
        acquisition = Acquisition(link, face, camera, faces)
        link.ready()
        acquisition.run()


class Acquisition:
    """The loop that passes a camera's strips to its cutter. A CameraError ends the process, which reconnects."""

    def __init__(self, link: Link, face: int, camera: Camera, sender: FaceSender) -> None:
        station, settings = link.station, link.station.cameras[face]
        pieces, delay = station.pieces, station.camera_delays[face]
        self._link, self._camera, self._sender = link, camera, sender
        self._delayed = DelayedFaces(link, sender, delay) if delay and pieces.by_plc else None
        self._row_clock = RowClock(delay) if delay and not pieces.by_plc else None
        self._faces = self._delayed or sender  # what the cutter writes to
        self._cutter = CUTTERS[pieces.by](pieces, self._faces, camera.on_demand, settings.black_level())
        self._rows = 0  # that the camera has delivered
        self._latest: TimedStrip  # the one that is being cut
        sender.began_in = self._began_in
        self._timeout = settings.timeout_ms / 1000
        self._tolerance = station.plc.trigger_ms / 1000
        self._boot = 0  # of the last trigger
        self._triggered_at = 0.0  # when output served it
        self._caught_up_at = time.monotonic()  # when the camera was last known to hold nothing back
        self._active_at = 0.0  # when the camera last gave rows, or was triggered
        by_plc = pieces.by_plc
        self._look_back = LookBack(self._tolerance, ring_bytes(station.ring)) if by_plc and camera.endless else None
        self._blind_spans = None if by_plc else BlindSpans(link, face, self._cutter.lamps, self._caught_up_at)

    def run(self) -> None:
        """Handle messages and read the camera until `Stop` comes."""
        link, sender = self._link, self._sender
        next_tick = 0.0
        while True:
            idle = self._camera.on_demand and not sender.is_open
            message = link.receive(TICK if idle else 0)
            if isinstance(message, Stop):
                return
            if message is not None:
                self._handle(message)
            else:
                self._read()
            if (now := time.monotonic()) > next_tick:
                next_tick = now + TICK
                sender.reclaim()
                self._cutter.gate_closed |= link.roster.generation(OUTPUT) != self._boot  # nobody else would close it

    def _handle(self, message: Message) -> None:
        match message:
            case Release(stamps):
                self._sender.release(stamps)
            case Capture():
                self._capture(message)
            case Missed() if self._camera.wired:  # Its image comes all the same, and must not pass for another's.
                if self._faces.is_open:
                    self._faces.spoil(Fault(Reason.LOST_FRAME, "the next piece came before this one's image"))
                raise CameraError("reconnecting after a trigger that was not served")
            case CloseGate(since):
                self._cutter.gate_closed = True
                if self._faces.is_open and time.monotonic() - since > self._tolerance:
                    self._faces.spoil(_LATE_GATE)
            case Assign(arrival, ticket):
                self._sender.assign(arrival, ticket)

    def _capture(self, capture: Capture) -> None:
        """Start a triggered face. It is spoiled if the trigger, or the rows that it must be matched with, came late."""
        camera, faces = self._camera, self._faces
        if faces.is_open:  # Output has restarted. The old piece's image must not pass for the new one's.
            raise CameraError("a trigger came in the middle of a piece")
        faces.begin(ticket=capture.ticket)
        self._cutter.gate_closed, self._cutter.early_rows = False, 0
        self._boot, self._triggered_at = capture.ticket.boot, capture.at
        camera.trigger(capture.ticket.piece, capture.since)
        self._active_at = now = time.monotonic()  # only now, as this process may stall on its way to the camera
        oldest = min(capture.since, self._caught_up_at) if camera.endless or camera.wired else capture.since
        scanned = self._look_back.take(capture.since) if self._look_back else []
        if scanned is None or now - oldest > self._tolerance:
            faces.spoil(_LATE_TRIGGER)
            if camera.wired:
                raise CameraError("reconnecting after a trigger that came late")
        for timed in scanned or ():
            self._take(timed)

    def _read(self) -> None:
        asked_at = time.monotonic()
        strip = self._camera.read(_READ_SECONDS)
        now, after = time.monotonic(), self._caught_up_at
        if strip is None or not strip.more:
            self._caught_up_at = asked_at
        if strip is not None:
            self._take(TimedStrip(strip, after, now, self._rows))
            self._rows += len(strip.pixels)
            self._active_at = time.monotonic()
        elif (self._faces.is_open or self._sender.is_open) and asked_at - self._active_at > self._timeout:
            # An image that came now could be taken for the next piece's, so only a new connection is safe.
            text = f"the camera sent nothing for {self._timeout:g} s"
            (self._sender if self._sender.is_open else self._faces).spoil(Fault(Reason.CAMERA_DOWN, text))
            raise CameraError(text)

    def _take(self, timed: TimedStrip) -> None:
        self._latest = timed
        if self._row_clock:
            self._row_clock.note(timed)
        self._cut(timed)
        if self._delayed:
            self._delayed.pass_on(timed)

    def _began_in(self) -> tuple[float, float] | None:
        """Return the span of time in which the piece that the cutter has just found came to the first camera."""
        if self._row_clock:
            return self._row_clock.passed_first_camera(self._latest.row + self._cutter.first_row)
        return self._latest.after, self._latest.before

    def _cut(self, timed: TimedStrip) -> None:
        faces, cutter = self._faces, self._cutter
        if self._look_back:
            if not faces.is_open:
                self._look_back.keep(timed)
                return
            self._look_back.skip(timed)
            if timed.after < self._triggered_at - JITTER:
                cutter.early_rows += len(timed.strip.pixels)
            is_closing = cutter.gate_closed and self._link.station.pieces.by == "gate"
            if is_closing and timed.before - timed.after > self._tolerance:
                faces.spoil(_LATE_GATE)
        cutter.cut(timed.strip)
        if self._blind_spans:
            self._blind_spans.note(timed, self._sender.began if faces.is_open else None)
