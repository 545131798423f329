"""The ways to cut a camera's rows into faces. Each gives the same faces however the rows were cut into strips."""

from abc import ABC, abstractmethod
from itertools import pairwise
from typing import Protocol

import numpy as np

from oksa_daemon.cameras.camera import Strip
from oksa_daemon.cameras.lamps import LampWatch
from oksa_daemon.config.pieces import PieceSettings
from oksa_daemon.faults import Fault, Reason

_UNLIT = Fault(Reason.BAD_IMAGE, "the lamps were out at an end of the piece, so it may be longer than was seen")
_BELT_SAMPLES = 128  # columns that "arrival" looks at


class FaceSink(Protocol):
    """Takes the faces that a cutter finds. A spoiled face stays open to its end, so that the next starts right."""

    is_open: bool
    rows: int  # of the open face

    def announce(self) -> None:
        """Say that the next piece starts here, though the open face still takes rows."""

    def begin(self, lead_rows: int = 0) -> None:
        """Open a new face. Its first `lead_rows` rows will be the last ones of the piece before."""

    def write(self, pixels: np.ndarray, last: bool) -> None:
        """Add uint8 [rows, width, channels] pixels, which may have no rows, to the open face. `last` closes it."""

    def spoil(self, fault: Fault) -> None:
        """Mark the open face as not inspected. The first fault is kept."""


class Cutter(ABC):
    """Decides which of a camera's rows belong to which face. There is a subclass for each `pieces.by`."""

    lamps: LampWatch | None = None  # where pieces are found by their brightness

    def __init__(self, settings: PieceSettings, faces: FaceSink, on_demand: bool, black_level: float = 0) -> None:
        self.settings, self.faces, self.on_demand = settings, faces, on_demand
        self.gate_closed = False
        self.early_rows = 0  # of a triggered face: those that may be from before the trigger, and so do not count
        self.first_row = 0  # of a face that is being begun: its row within the strip

    @abstractmethod
    def cut(self, strip: Strip) -> None:
        """Take the camera's next strip, and write the rows that belong to a face to `faces`."""

    def _write(self, strip: Strip, pixels: np.ndarray, last: bool) -> None:
        if strip.lost:
            self.faces.spoil(strip.cause)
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
            wanted = self.early_rows + self.settings.rows - self.faces.rows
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
    """An endless web is cut into lengths of `pieces.rows` rows. A face also gets `overlap` rows past each cut."""

    def __init__(self, settings: PieceSettings, faces: FaceSink, on_demand: bool, black_level: float = 0) -> None:
        super().__init__(settings, faces, on_demand)
        assert settings.rows
        self._rows, self._overlap = settings.rows, settings.overlap
        self._cut_row = self._rows  # within the open face
        self._shared: list[np.ndarray] = []  # the rows around the cut, which the next face starts with
        self._shared_fault: Fault | None = None

    def cut(self, strip: Strip) -> None:
        """Write the strip, starting a new face wherever one is full."""
        faces, pixels, lost = self.faces, strip.pixels, strip.lost
        while len(pixels) or lost:
            if not faces.is_open:
                faces.begin()
            row, share_from, end = faces.rows, self._cut_row - self._overlap, self._cut_row + self._overlap
            if lost:
                faces.spoil(strip.cause)
                if row > share_from:
                    self._shared_fault = strip.cause
            wanted = next(stop for stop in (share_from, self._cut_row, end) if stop > row) - row
            rows, pixels, lost = pixels[:wanted], pixels[wanted:], False
            if len(rows) and row == self._cut_row:
                faces.announce()
            if len(rows) and row >= share_from:
                self._shared.append(rows.copy())
            faces.write(rows, row + len(rows) == end)
            if self._overlap and not faces.is_open:
                self._begin_with_shared_rows()

    def _begin_with_shared_rows(self) -> None:
        self.faces.begin(lead_rows=self._overlap)
        if self._shared_fault:
            self.faces.spoil(self._shared_fault)
        for rows in self._shared:
            self.faces.write(rows, False)
        self._cut_row, self._shared, self._shared_fault = self._overlap + self._rows, [], None


class ByArrival(Cutter):
    """A face lasts from the first row that is not belt to the last one before `pieces.gap_rows` rows of belt."""

    lamps: LampWatch

    def __init__(self, settings: PieceSettings, faces: FaceSink, on_demand: bool, black_level: float = 0) -> None:
        super().__init__(settings, faces, on_demand)
        self.lamps = LampWatch(settings, black_level)
        self._belt_rows = 0  # since the last row of a piece, a loss or the start
        self._held: list[np.ndarray] = []  # belt rows that belong to the open piece only if it goes on

    def cut(self, strip: Strip) -> None:
        """Go through the strip's runs of belt and of piece, opening and closing faces between them."""
        faces, gap = self.faces, self.settings.gap_rows
        if strip.lost:
            self._belt_rows = self.first_row = 0
            if not faces.is_open:  # a whole piece may have been in those rows
                faces.begin()
            faces.spoil(strip.cause)
        if not len(strip.pixels):
            return
        samples = strip.pixels[:, :: max(1, strip.pixels.shape[1] // _BELT_SAMPLES)]
        covered = self._covered(samples)
        edges = [0, *(np.flatnonzero(covered[1:] != covered[:-1]) + 1).tolist(), len(covered)]
        start = 0  # rows from here on are not yet written
        for first, last in pairwise(edges):
            if covered[first]:
                if not faces.is_open:
                    start = self.first_row = first
                    self._begin()
                while self._held:
                    faces.write(self._held.pop(0), False)
                self._belt_rows = 0
                self.lamps.see_piece()
                continue
            self._belt_rows += last - first
            is_unlit = self.lamps.see_belt(samples[first:last, :, samples.shape[2] // 2])
            if faces.is_open and self._belt_rows >= gap:
                if is_unlit:
                    faces.spoil(_UNLIT)
                self._held.clear()
                faces.write(strip.pixels[start:first], True)
        if faces.is_open:
            end = len(covered) if covered[-1] else edges[-2]
            faces.write(strip.pixels[start:end], False)
            if end < len(covered):
                self._held.append(strip.pixels[end:].copy())

    def _begin(self) -> None:
        self.faces.begin()
        if self._belt_rows < self.settings.gap_rows:
            self.faces.spoil(Fault(Reason.LOST_FRAME, "the piece's leading end was not seen"))
        elif self.lamps.is_out:
            self.faces.spoil(_UNLIT)

    def _covered(self, samples: np.ndarray) -> np.ndarray:
        darkest, brightest = self.settings.belt
        planes = samples.transpose(2, 0, 1).copy()  # NumPy is ten times slower along an axis of three channels.
        planes -= darkest  # A darker level wraps round to a high one.
        off_belt = planes.max(axis=0) > brightest - darkest
        return np.asarray(off_belt.sum(axis=1, dtype=np.uint16) >= self.settings.min_width * samples.shape[1])


CUTTERS: dict[str, type[Cutter]] = {
    "trigger": ByTrigger,
    "gate": ByGate,
    "image": ByImage,
    "length": ByLength,
    "arrival": ByArrival,
}
