"""The ways to cut a camera's rows into faces. Each gives the same faces however the rows were cut into strips."""

from abc import ABC, abstractmethod
from itertools import pairwise
from typing import Protocol

import numpy as np

from oksa_daemon.cameras.camera import Strip
from oksa_daemon.config.pieces import PieceSettings
from oksa_daemon.faults import Fault, Reason

LOST = Fault(Reason.LOST_FRAME, "the camera lost rows")
_BELT_SAMPLES = 128  # columns that "arrival" looks at


class FaceSink(Protocol):
    """Takes the faces that a cutter finds. A spoiled face stays open to its end, so that the next starts right."""

    is_open: bool
    rows: int  # of the open face

    def begin(self) -> None:
        """Open a new face."""

    def write(self, pixels: np.ndarray, last: bool) -> None:
        """Add uint8 [rows, width, channels] pixels, which may have no rows, to the open face. `last` closes it."""

    def spoil(self, fault: Fault) -> None:
        """Mark the open face as not inspected. The first fault is kept."""


class Cutter(ABC):
    """Decides which of a camera's rows belong to which face. There is a subclass for each `pieces.by`."""

    def __init__(self, settings: PieceSettings, faces: FaceSink, on_demand: bool) -> None:
        self.settings, self.faces, self.on_demand = settings, faces, on_demand
        self.gate_closed = False

    @abstractmethod
    def cut(self, strip: Strip) -> None:
        """Take the camera's next strip, and write the rows that belong to a face to `faces`."""

    def _write(self, strip: Strip, pixels: np.ndarray, last: bool) -> None:
        if strip.lost:
            self.faces.spoil(LOST)
        self.faces.write(pixels, last)


class ByTrigger(Cutter):
    """A face lasts from the PLC's trigger to the end of the camera's image, or for `pieces.rows` rows."""

    def cut(self, strip: Strip) -> None:
        """Write the strip to the triggered face, if one is open, up to the face's last row."""
        if not self.faces.is_open:
            return
        if self.settings.rows is None:
            self._write(strip, strip.pixels, strip.last)
        else:
            wanted = self.settings.rows - self.faces.rows
            self._write(strip, strip.pixels[:wanted], len(strip.pixels) >= wanted or (strip.last and self.on_demand))


class ByGate(Cutter):
    """A face lasts while the PLC holds its trigger, and through the strip that was being scanned when it let go."""

    def cut(self, strip: Strip) -> None:
        """Write the strip to the open face. Once the gate has closed, the last of the waiting strips ends it."""
        if self.faces.is_open:
            self._write(strip, strip.pixels, self.gate_closed and not strip.more)


class ByImage(Cutter):
    """Each image of the camera is a piece."""

    def cut(self, strip: Strip) -> None:
        """Write the strip, and open a face first if the strip starts an image."""
        if not self.faces.is_open:
            self.faces.begin()
        self._write(strip, strip.pixels, strip.last)


class ByLength(Cutter):
    """An endless web is cut into faces of `pieces.rows` rows."""

    def cut(self, strip: Strip) -> None:
        """Write the strip, starting a new face wherever one is full."""
        assert self.settings.rows
        pixels, lost = strip.pixels, strip.lost
        while len(pixels) or lost:
            if not self.faces.is_open:
                self.faces.begin()
            if lost:
                self.faces.spoil(LOST)
            wanted = self.settings.rows - self.faces.rows
            self.faces.write(pixels[:wanted], len(pixels) >= wanted)
            pixels, lost = pixels[wanted:], False


class ByArrival(Cutter):
    """A face lasts from the first row that is not belt to the last one before `pieces.gap_rows` rows of belt."""

    def __init__(self, settings: PieceSettings, faces: FaceSink, on_demand: bool) -> None:
        super().__init__(settings, faces, on_demand)
        self._belt_rows = 0  # since the last row of a piece, a loss or the start
        self._held: list[np.ndarray] = []  # belt rows that belong to the open piece only if it goes on

    def cut(self, strip: Strip) -> None:
        """Go through the strip's runs of belt and of piece, opening and closing faces between them."""
        faces, gap = self.faces, self.settings.gap_rows
        if strip.lost:
            self._belt_rows = 0
            if not faces.is_open:  # a whole piece may have been in those rows
                faces.begin()
            faces.spoil(LOST)
        if not len(strip.pixels):
            return
        covered = self._covered(strip.pixels)
        edges = [0, *(np.flatnonzero(covered[1:] != covered[:-1]) + 1).tolist(), len(covered)]
        start = 0  # rows from here on are not yet written
        for first, last in pairwise(edges):
            if covered[first]:
                if not faces.is_open:
                    start = first
                    faces.begin()
                    if self._belt_rows < gap:
                        faces.spoil(Fault(Reason.LOST_FRAME, "the piece's leading end was not seen"))
                while self._held:
                    faces.write(self._held.pop(0), False)
                self._belt_rows = 0
                continue
            self._belt_rows += last - first
            if faces.is_open and self._belt_rows >= gap:
                self._held.clear()
                faces.write(strip.pixels[start:first], True)
        if faces.is_open:
            end = len(covered) if covered[-1] else edges[-2]
            faces.write(strip.pixels[start:end], False)
            if end < len(covered):
                self._held.append(strip.pixels[end:].copy())

    def _covered(self, pixels: np.ndarray) -> np.ndarray:
        darkest, brightest = self.settings.belt
        samples = pixels[:, :: max(1, pixels.shape[1] // _BELT_SAMPLES)]
        off_belt = (samples < darkest) | (samples > brightest)
        any_channel = off_belt[..., 0] | off_belt[..., -1] | off_belt[..., off_belt.shape[2] // 2]
        return np.count_nonzero(any_channel, axis=1) >= self.settings.min_width * samples.shape[1]


CUTTERS: dict[str, type[Cutter]] = {
    "trigger": ByTrigger,
    "gate": ByGate,
    "image": ByImage,
    "length": ByLength,
    "arrival": ByArrival,
}
