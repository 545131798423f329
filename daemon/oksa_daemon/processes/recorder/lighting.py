"""Lighting drift: each camera's brightness against what it was when the maps and the calibration were new."""

import logging
from collections import deque
from contextlib import suppress
from pathlib import Path
from statistics import median

from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import FileFormat

REFERENCES_FILE = FileFormat("lighting", dict[str, float], max_bytes=1 << 20)
_KEPT_REFERENCES = 1000

log = logging.getLogger(__name__)


class LightingMonitor:
    """Compares each camera's median brightness over `window` pieces with that of its first full window.

    The references are stored at `path`, since a lamp fades over months and many restarts.
    """

    def __init__(self, path: Path, window: int) -> None:
        self._path, self._window = path, window
        self._references: dict[str, float] = {}
        self._levels: dict[int, tuple[str, deque[float]]] = {}
        with suppress(OksaError):  # they are measured anew
            self._references = REFERENCES_FILE.load(path)

    def observe(self, face: int, setup: str, level: float) -> None:
        """Take a face's brightness, from 0 to 255. `setup` names the maps and calibration, which set the reference."""
        key = f"{face} {setup}"
        if face not in self._levels or self._levels[face][0] != key:
            self._levels[face] = key, deque(maxlen=self._window)
        levels = self._levels[face][1]
        levels.append(level)
        if len(levels) == self._window and key not in self._references:
            self._references[key] = max(1.0, median(levels))
            self._references = dict(list(self._references.items())[-_KEPT_REFERENCES:])
            try:
                REFERENCES_FILE.save(self._references, self._path)
            except OksaError as error:
                log.warning("%s", error)

    def ratios(self) -> dict[int, float]:
        """Return the brightness as a share of its reference, for each face that has a full window."""
        return {
            face: median(levels) / self._references[key]
            for face, (key, levels) in self._levels.items()
            if len(levels) == self._window
        }
