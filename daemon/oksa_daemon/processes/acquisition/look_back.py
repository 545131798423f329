"""Finds a piece's first rows when its trigger has had to wait. Times are monotonic seconds."""

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

from oksa_daemon.cameras.camera import Strip


class TimedStrip(NamedTuple):
    """A strip whose last row was scanned some time between `after` and `before`."""

    strip: Strip
    after: float
    before: float
    row: int  # the number of its first row, among those that the camera has delivered


class LookBack:
    """Keeps copies of a running line camera's latest strips, for the trigger that is still on its way here."""

    def __init__(self, seconds: float, max_bytes: int) -> None:
        self._seconds, self._max_bytes = seconds, max_bytes
        self._kept: deque[TimedStrip] = deque()
        self._bytes = 0
        self._gone_before = -math.inf  # the newest strip that is not kept was scanned before this time

    def keep(self, timed: TimedStrip) -> None:
        """Keep a strip that belongs to no piece so far."""
        self._kept.append(timed._replace(strip=replace(timed.strip, pixels=timed.strip.pixels.copy())))
        self._bytes += timed.strip.pixels.nbytes
        while self._kept and (self._bytes > self._max_bytes or self._kept[0].before < timed.before - self._seconds):
            oldest = self._kept.popleft()
            self._bytes -= oldest.strip.pixels.nbytes
            self._gone_before = oldest.before

    def skip(self, timed: TimedStrip) -> None:
        """Note a strip that went to a piece."""
        self._gone_before = timed.before

    def take(self, since: float) -> list[TimedStrip] | None:
        """Remove the kept strips, and return those that may have rows from `since` on; or None if some are gone."""
        wanted = [timed for timed in self._kept if timed.before > since]
        self._kept.clear()
        self._bytes = 0
        return wanted if self._gone_before <= since else None
