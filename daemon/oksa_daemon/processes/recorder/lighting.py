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
    """The references outlast restarts, as a lamp fades over months. Medians let odd pieces pass unnoticed."""

    def __init__(self, path: Path, window: int) -> None:
        self._path, self._window = path, window
        self._references: dict[str, float] = {}
        self._levels: dict[int, tuple[str, deque[float]]] = {}
        with suppress(OksaError):  # they are measured anew
            self._references = REFERENCES_FILE.load(path)

    def observe(self, face: int, setup: str, level: float) -> None:
        """`setup` names all that sets the expected level: the maps and the calibration."""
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
        """Of each face that has a full window: its level as a share of the reference."""
        return {
            face: median(levels) / self._references[key]
            for face, (key, levels) in self._levels.items()
            if len(levels) == self._window
        }
