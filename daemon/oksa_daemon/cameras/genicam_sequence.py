"""Which frames belong to which piece: a state machine that takes the time as an argument."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from oksa_daemon.cameras.camera import LOST, CameraError, Strip
from oksa_daemon.cameras.genicam_pixels import PixelFormat, StripConverter
from oksa_daemon.cameras.repeats import RepeatWatch
from oksa_daemon.config.genicam import GenicamSettings
from oksa_daemon.faults import Fault, Reason

MAX_UNUSABLE = 100  # this many incomplete or repeated frames in a row end the connection
MAX_REPORTED_GAP = 1000  # frames; a larger jump is a counter that was reset
REPEATED = Fault(
    Reason.BAD_IMAGE, "the camera sent an earlier frame again; check its driver, and that no test image is on"
)
_LAST_SHORT_ID = 0xFFFF  # GigE Vision 1 counts to this, and goes on from 1
_NO_ROWS = np.zeros((0, 1, 1), np.uint8)


class FrameSequence:
    """Is told of each frame and trigger, and queues the resulting strips in `ready`. Times are monotonic seconds."""

    def __init__(self, settings: GenicamSettings, triggered: bool, pixel_format: PixelFormat) -> None:
        self.ready: deque[Strip] = deque()
        self._triggered = triggered
        self._wired = triggered and settings.trigger == "hardware"
        # A line-scan frame ends when its piece has passed, so one that came before a trigger is another piece's.
        self._lead = settings.trigger_lead_ms / 1000 if settings.scan == "area" else -math.inf
        self._format = pixel_format
        self._stream = StripConverter(pixel_format) if settings.endless else None
        self._repeats = RepeatWatch(frames=4 * settings.buffers)
        self._last_id: int | None = None
        self._unusable = 0  # frames since the last good one
        self._awaited_until: float | None = None  # the PLC has triggered, and the wire's frame must come by then
        self._early: tuple[float, Strip] | None = None  # a frame that no trigger has claimed, and when it came

    def frame(self, now: float, frame_id: int, samples: np.ndarray) -> None:
        """Take a whole frame, as `PixelFormat.samples` gives it. A gap in the ids means that frames were lost."""
        if self._repeats.is_repeated(samples) or frame_id == self._last_id:
            self.unusable(now, REPEATED)
            return
        missing = self._missing_before(frame_id)
        follows = not (missing or self._unusable)
        self._last_id, self._unusable = frame_id, 0
        pixels = self._stream.convert(samples, follows) if self._stream else self._format.convert(samples)
        if self._triggered:
            self._deliver(now, Strip(pixels, lost=missing > 0))
            return
        # Where each frame is a piece, each missing frame must get its own "not inspected".
        self.ready.extend(Strip(pixels[:0], lost=True) for _ in range(missing))
        self._deliver(now, Strip(pixels))

    def unusable(self, now: float, cause: Fault = LOST) -> None:
        """Take note of an incomplete or repeated frame. Raises CameraError after too many in a row."""
        self._unusable += 1
        if self._unusable >= MAX_UNUSABLE:
            text = f"{MAX_UNUSABLE} frames in a row were incomplete; check the cable and the packet size"
            raise CameraError(text if cause is LOST else cause.text)
        self._deliver(now, Strip(_NO_ROWS, lost=True, cause=cause))

    def trigger(self, now: float, since: float) -> None:
        """Take the PLC's trigger, which came no earlier than `since`. A wire's frame may precede it, or follow."""
        early, self._early = self._early, None
        if early and since - early[0] <= self._lead:
            self.ready.append(early[1])
        elif (
            early and self._lead >= 0
        ):  # That was a stray pulse, or this piece's: then the next frame is the next one's.
            self._awaited_until = now + self._lead
        else:
            self._awaited_until = math.inf

    def skipped(self, samples: np.ndarray | None) -> None:
        """Note that a waiting frame was thrown away, so that the gap before the next id is not a loss."""
        self._last_id = None
        if samples is not None:
            self._repeats.is_repeated(samples)

    def _deliver(self, now: float, strip: Strip) -> None:
        if self._wired and self._awaited_until is None:
            self._early = now, replace(strip, pixels=strip.pixels.copy())
        elif self._awaited_until is not None and now > self._awaited_until:
            raise CameraError("frames and triggers are out of step; raise the trigger in the scan that pulses the wire")
        else:
            self._awaited_until = None
            self.ready.append(strip)

    def _missing_before(self, frame_id: int) -> int:
        if self._last_id is None:
            return 0
        between = frame_id - self._last_id - 1
        if between < 0 and _LAST_SHORT_ID - MAX_REPORTED_GAP < self._last_id <= _LAST_SHORT_ID:
            between = _LAST_SHORT_ID - self._last_id + max(frame_id - 1, 0)
        return max(between - self._unusable, 0) if 0 <= between <= MAX_REPORTED_GAP else 1
