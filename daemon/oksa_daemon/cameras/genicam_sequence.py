"""Which frames belong to which piece: a state machine that takes the time as an argument."""

import math
from collections import deque

import numpy as np

from oksa_daemon.cameras.camera import CameraError, Strip
from oksa_daemon.config.genicam import GenicamSettings

MAX_INCOMPLETE = 100  # this many incomplete buffers in a row end the connection
MAX_REPORTED_GAP = 1000  # frames; a larger jump is a counter that was reset
STALL_SECONDS = 0.1
_LAST_SHORT_ID = 0xFFFF  # GigE Vision 1 counts to this, and goes on from 1
_NO_ROWS = np.zeros((0, 1, 1), np.uint8)


class FrameSequence:
    """Is told of each frame and trigger, and queues the resulting strips in `ready`. Times are monotonic seconds."""

    def __init__(self, settings: GenicamSettings, triggered: bool) -> None:
        self.ready: deque[Strip] = deque()
        self._triggered = triggered
        self._wired = triggered and settings.trigger == "hardware"
        # A line-scan frame ends when its piece has passed, so one that came before a trigger is another piece's.
        self._lead = settings.trigger_lead_ms / 1000 if settings.scan == "area" else -math.inf
        self._last_id: int | None = None
        self._incomplete = 0  # since the last whole frame
        self._spoil_next = False
        self._awaited = False  # the PLC has triggered, and the wire's frame has not come
        self._early: tuple[float, Strip | None] = (-math.inf, None)

    def frame(self, now: float, frame_id: int, pixels: np.ndarray) -> None:
        """Take a whole frame. A gap in the ids means that frames were lost before it."""
        missing = self._missing_before(frame_id)
        self._last_id, self._incomplete = frame_id, 0
        lost, self._spoil_next = self._spoil_next, False
        if self._triggered:
            self._deliver(now, Strip(pixels, lost=lost or missing > 0))
            return
        # Where each frame is a piece, each missing frame must get its own "not inspected".
        self.ready.extend(Strip(pixels[:0], lost=True) for _ in range(missing))
        self._deliver(now, Strip(pixels, lost=lost))

    def incomplete(self, now: float) -> None:
        """Take note of an incomplete buffer. Raises CameraError after too many in a row."""
        self._incomplete += 1
        if self._incomplete >= MAX_INCOMPLETE:
            raise CameraError(f"{MAX_INCOMPLETE} frames in a row were incomplete; check the cable and the packet size")
        self._deliver(now, Strip(_NO_ROWS, lost=True))

    def trigger(self, now: float) -> None:
        """Take the PLC's trigger for a wired camera, whose frame may have come just before it or may still come."""
        (came, strip), self._early = self._early, (-math.inf, None)
        if strip is not None and now - came <= self._lead:
            self.ready.append(strip)
        else:
            self._awaited = True

    def skipped(self) -> None:
        """Note that waiting frames were thrown away, so that the gap before the next id is not a loss."""
        self._last_id = None

    def stalled(self) -> None:
        """Mark the next strip as lost: the rows or the trigger had to wait, so the piece's first row is not known."""
        self._spoil_next = True

    def _deliver(self, now: float, strip: Strip) -> None:
        if self._wired and not self._awaited:
            self._early = now, Strip(strip.pixels.copy(), lost=strip.lost)
        else:
            self._awaited = False
            self.ready.append(strip)

    def _missing_before(self, frame_id: int) -> int:
        if self._last_id is None:
            return 0
        between = frame_id - self._last_id - 1
        if between < 0 and _LAST_SHORT_ID - MAX_REPORTED_GAP < self._last_id <= _LAST_SHORT_ID:
            between = _LAST_SHORT_ID - self._last_id + max(frame_id - 1, 0)
        return max(between - self._incomplete, 0) if 0 <= between <= MAX_REPORTED_GAP else 1
