import time
from contextlib import closing

from oksa_daemon.acquisition.cutters import CUTTERS
from oksa_daemon.acquisition.sender import FaceSender
from oksa_daemon.cameras import open_camera
from oksa_daemon.cameras.camera import Camera, CameraError
from oksa_daemon.link import OUTPUT, TICK, Link
from oksa_daemon.messages import Assign, Capture, CloseGate, Fault, Message, Reason, Release, Stop

_READ_SECONDS = 0.002  # a trigger waits this long at most, when the camera is running by itself


def main(link: Link) -> None:
    face = link.cameras.index(link.name)
    faces = FaceSender(link, face)
    with closing(open_camera(link.station.cameras[face], link.station.pieces.by == "trigger")) as camera:
        if camera.on_demand and link.station.pieces.by != "trigger":
            raise CameraError('a camera with a software trigger needs pieces.by = "trigger"')
        link.ready()
        Acquisition(link, face, camera, faces).run()


class Acquisition:
    def __init__(self, link: Link, face: int, camera: Camera, faces: FaceSender) -> None:
        self._link, self._camera, self._faces = link, camera, faces
        self._cutter = CUTTERS[link.station.pieces.by](link.station.pieces, faces, camera.on_demand)
        self._timeout = link.station.cameras[face].timeout_ms / 1000
        self._boot = 0  # of the last trigger
        self._heard = 0.0  # when the camera last gave rows, or was triggered

    def run(self) -> None:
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
            case Capture(ticket):
                if self._faces.is_open:  # Output has restarted. The old piece's image must not pass for the new one's.
                    raise CameraError("a trigger came in the middle of a piece")
                self._faces.begin(ticket)
                self._cutter.gate_closed, self._boot = False, ticket.boot
                self._camera.trigger(ticket.piece)
                self._heard = time.monotonic()
            case CloseGate():
                self._cutter.gate_closed = True
            case Assign(arrival, ticket):
                self._faces.assign(arrival, ticket)

    def _read(self) -> None:
        strip = self._camera.read(_READ_SECONDS)
        if strip is not None:
            self._cutter.cut(strip)
            self._heard = time.monotonic()
        elif self._faces.is_open and time.monotonic() - self._heard > self._timeout:
            # An image that came now could be taken for the next piece's, so only a new connection is safe.
            text = f"the camera sent nothing for {self._timeout:g} s"
            self._faces.spoil(Fault(Reason.CAMERA_DOWN, text))
            raise CameraError(text)
