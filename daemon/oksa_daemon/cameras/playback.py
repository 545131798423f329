"""Plays images in strips, at a line rate."""

import random
import time
from abc import abstractmethod

import numpy as np

from oksa_daemon.cameras.camera import Camera, Strip
from oksa_daemon.config.cameras import PlaybackSettings

_KEPT_BYTES = 512 << 20
_MAX_BACKLOG = 0.1  # seconds of rows that may come in one burst after a stall


class PlaybackCamera(Camera):
    """Plays `count` images in a loop. Triggered piece n gets image n - 1; without triggers they follow each other."""

    def __init__(self, settings: PlaybackSettings, triggered: bool, count: int) -> None:
        self.on_demand, self.endless = triggered, not triggered
        self._settings, self._count = settings, count
        self._kept: dict[int, np.ndarray] = {}
        self._kept_bytes = 0
        self._random = random.Random(0)
        self._index = -1
        self._image = self._fetch(0)[:0]
        self._is_fetched = True
        self._row = 0  # negative in the gap before an image
        self._due: float | None = None  # when the row before `_row` was scanned

    @abstractmethod
    def make_image(self, index: int) -> np.ndarray:
        """Return the image with this index, as uint8 [rows, width] or [rows, width, 3]."""

    def trigger(self, piece: int, since: float) -> None:
        """Start playing the piece's image, if this camera waits for triggers."""
        if self.on_demand:
            self._index, self._row, self._due = (piece - 1) % self._count, 0, time.monotonic()
            self._is_fetched = False  # reading a file takes time, which must not make the trigger late

    def read(self, timeout: float) -> Strip | None:
        """Return the next strip when it is due at the line rate, or None if that is over `timeout` seconds away."""
        settings = self._settings
        if not self._is_fetched:
            self._image, self._is_fetched = self._fetch(self._index), True
        if self._row == len(self._image):
            if self.on_demand:
                time.sleep(timeout)
                return None
            self._index, self._row = (self._index + 1) % self._count, -settings.gap_rows
            self._image = self._fetch(self._index)
        now = time.monotonic()
        self._due = self._due or now
        first, last = self._row, min(self._row + settings.strip_rows, len(self._image) if self._row >= 0 else 0)
        due = self._due + (last - first) / settings.rows_per_second
        if due > now:
            time.sleep(min(due - now, timeout))
            if due - now > timeout:
                return None
        self._row, self._due = last, max(due, now - _MAX_BACKLOG)
        pixels = self._image[first:last] if first >= 0 else np.zeros((last - first, *self._image.shape[1:]), np.uint8)
        lost = self._random.random() < settings.lose_strips
        more = now - due > settings.strip_rows / settings.rows_per_second
        return Strip(pixels[:0] if lost else pixels, last == len(self._image), lost, more)

    def close(self) -> None:
        """Free the images that were kept in memory."""
        self._kept.clear()

    def _fetch(self, index: int) -> np.ndarray:
        if (image := self._kept.get(index)) is None:
            image = np.atleast_3d(self.make_image(index))
            if self._kept_bytes + image.nbytes <= _KEPT_BYTES:
                self._kept[index] = image
                self._kept_bytes += image.nbytes
        return image
