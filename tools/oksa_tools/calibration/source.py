"""A station's camera, opened without the daemon."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from msgspec import structs

from oksa_daemon.cameras import open_camera
from oksa_daemon.cameras.camera import Strip
from oksa_daemon.cameras.cutters import CUTTERS
from oksa_daemon.config.genicam import GenicamSettings
from oksa_daemon.config.loading import load_station
from oksa_daemon.config.pieces import PieceSettings
from oksa_daemon.config.station import AnyCameraSettings, Station
from oksa_daemon.faults import Fault
from oksa_fastpath.errors import OksaError

_READ_SECONDS = 0.05
_PATIENCE_SECONDS = 30


def station_camera(path: Path, number: int) -> tuple[Station, AnyCameraSettings]:
    """Read a station file, and return it with the settings of a camera, counted from 1."""
    station = load_station(path)
    if number > len(station.cameras):
        raise OksaError(f"{path} has no camera {number}; use 1 to {len(station.cameras)}")
    return station, station.cameras[number - 1]


def strips(settings: AnyCameraSettings, patience: float = _PATIENCE_SECONDS) -> Generator[Strip, None, None]:
    """Yield the camera's strips until the generator is closed. Raises OksaError after `patience` silent seconds."""
    settings.check()
    with closing(open_camera(settings, triggered=False)) as camera:
        heard = time.monotonic()
        while True:
            if strip := camera.read(_READ_SECONDS):
                yield strip
                heard = time.monotonic()
            elif time.monotonic() - heard > patience:
                raise OksaError(f"the camera sent nothing for {patience:g} s; if an encoder drives it, run the belt")


def free_running(settings: AnyCameraSettings) -> AnyCameraSettings:
    """Return the settings without a frame trigger, so that the camera delivers all the time."""
    return structs.replace(settings, trigger="free") if isinstance(settings, GenicamSettings) else settings


def pieces(station: Station, settings: AnyCameraSettings, ask: Callable[[], None]) -> Iterator[np.ndarray | Fault]:
    """Yield each piece's raw uint8 [rows, width, channels] image, or the fault that spoiled it.

    No PLC is needed: a line-scan camera sees the pieces arrive, and an area camera without a wired trigger takes an
    image each time `ask` returns.
    """
    if isinstance(settings, GenicamSettings) and settings.trigger != "hardware":
        settings = structs.replace(settings, trigger="free")
        while settings.scan == "area":
            ask()
            with closing(strips(settings)) as stream:
                image = next(strip.pixels.copy() for strip in stream if len(strip.pixels))
            yield image
    rule = structs.replace(station.pieces, overlap_rows=0)
    if rule.by_plc:
        rule = structs.replace(rule, by="arrival" if _is_endless(settings) else "image", rows=None)
    collector = _Collector(rule)
    cutter = CUTTERS[rule.by](rule, collector, False, settings.black_level())
    for strip in strips(settings, patience=np.inf):
        cutter.cut(strip)
        while collector.finished:
            yield collector.finished.pop(0)


def plate_image(station: Station, settings: AnyCameraSettings, ask: Callable[[], None]) -> tuple[np.ndarray, bool]:
    """Return the next whole piece's image, and whether the image begins and ends where the piece does."""
    if cropped := _is_endless(settings) or station.pieces.by == "arrival":
        station = structs.replace(station, pieces=structs.replace(station.pieces, by="arrival", rows=None))
    return next(piece for piece in pieces(station, settings, ask) if not isinstance(piece, Fault)), cropped


def _is_endless(settings: AnyCameraSettings) -> bool:
    return isinstance(settings, GenicamSettings) and settings.scan == "line" and settings.trigger != "hardware"


class _Collector:
    """A `FaceSink` that joins each face's rows into one image."""

    def __init__(self, rule: PieceSettings) -> None:
        self.is_open, self.rows = False, 0
        self.finished: list[np.ndarray | Fault] = []
        self._max_megabytes = rule.max_megabytes

    def announce(self) -> None:
        pass

    def begin(self, lead_rows: int = 0) -> None:
        self.is_open, self.rows = True, 0
        self._strips: list[np.ndarray] = []
        self._fault: Fault | None = None

    def spoil(self, fault: Fault) -> None:
        self._fault = self._fault or fault

    def write(self, pixels: np.ndarray, last: bool) -> None:
        if len(pixels):
            self.rows += len(pixels)
            self._strips.append(pixels.copy())
            if self.rows * pixels[0].nbytes > self._max_megabytes << 20:
                raise OksaError(
                    f"a piece is longer than {self._max_megabytes} MB; check that pieces.belt fits the belt"
                )
        if last:
            self.is_open = False
            self.finished.append(self._fault or np.concatenate(self._strips))
