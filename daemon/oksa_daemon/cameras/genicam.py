"""A line-scan or area camera behind a GenTL producer, through harvesters."""

import time
from contextlib import suppress
from typing import Any

import numpy as np
from genicam import gentl
from harvesters.core import Callback

from oksa_daemon.cameras.camera import Camera, CameraError, Strip
from oksa_daemon.cameras.genicam_device import camera_errors, configure, connect, load_producer
from oksa_daemon.cameras.genicam_pixels import PixelFormat
from oksa_daemon.cameras.genicam_sequence import STALL_SECONDS, FrameSequence
from oksa_daemon.config.genicam import GenicamSettings

PROBE_SECONDS = 1.0
_SHORTEST_WAIT = 0.001  # 0 would wait for ever


class _Flag(Callback):
    raised = False

    def emit(self, context: object = None) -> None:
        self.raised = True


class GenicamCamera(Camera):
    """A GenICam camera. It is configured and acquiring once it has been made."""

    def __init__(self, settings: GenicamSettings, triggered: bool) -> None:
        self.on_demand = settings.trigger == "software"
        self.wired = settings.trigger == "hardware"
        self._settings = settings
        self._sequence = FrameSequence(settings, triggered)
        self._incomplete = _Flag()
        self._lent: Any = None  # the buffer that the last strip may point into
        self._harvester = load_producer(settings.producer)
        try:
            self._start()
        except CameraError:
            self.close()
            raise
        self._heard = self._probed = self._caught_up = time.monotonic()

    def _start(self) -> None:
        self._acquirer = acquirer = connect(self._harvester, self._settings.serial)
        self._nodes = nodes = acquirer.remote_device.node_map
        with camera_errors("start the camera"):
            configure(nodes, self._settings)
            self._format = PixelFormat.named(nodes.PixelFormat.value)
            self._size = nodes.Width.value, nodes.Height.value
            acquirer.num_buffers = max(self._settings.buffers, acquirer.min_num_buffers)
            acquirer.add_callback(acquirer.Events.INCOMPLETE_BUFFER, self._incomplete)
            acquirer.start()

    def trigger(self, piece: int, at: float) -> None:
        """Keep rows from before the trigger out of the piece, and fire the software trigger if there is one."""
        settings, now = self._settings, time.monotonic()
        with camera_errors("trigger the camera"):
            if settings.trigger == "hardware":
                self._sequence.trigger(now)
            elif self.on_demand or settings.scan == "area":
                self._drop_waiting_frames()
            elif now - min(at, self._caught_up) > STALL_SECONDS:
                self._sequence.stalled()
            if self.on_demand:
                self._nodes.TriggerSoftware.execute()

    def read(self, timeout: float) -> Strip | None:
        """Return the next frame as a strip, or None after `timeout` seconds.

        A lost frame gives a strip marked `lost`.
        """
        ready = self._sequence.ready
        with camera_errors("read from the camera"):
            if not ready:
                self._poll(timeout)
            if not ready and self._frames_wait:  # harvesters takes a stall within its wait for a timeout
                self._poll(timeout)
            strip, now = ready.popleft() if ready else None, time.monotonic()
            if not (ready or self._frames_wait):
                self._caught_up = now
            elif strip:
                strip.more = True
        return strip

    def close(self) -> None:
        """Stop acquiring and unload the producer, whatever errors it gives."""
        self._lent = None
        with suppress(CameraError), camera_errors("close the camera"):
            self._harvester.reset()

    @property
    def _frames_wait(self) -> bool:
        return self._acquirer.data_streams[0].num_awaiting_delivery > 0

    def _poll(self, timeout: float) -> None:
        buffer = self._fetch(timeout)
        now = time.monotonic()
        if buffer is not None:
            self._heard = now
            self._sequence.frame(now, buffer.frame_id, self._pixels(buffer))
        elif self._incomplete.raised:
            self._heard = now
            self._sequence.incomplete(now)
        elif now - max(self._heard, self._probed) > PROBE_SECONDS and not self._frames_wait:
            self._probe(now)

    def _fetch(self, timeout: float) -> Any:
        """Give the last buffer back and fetch the next. None is a timeout, unless `_incomplete` has been raised."""
        if self._lent is not None:
            self._lent.parent.queue_buffer(self._lent)
        self._incomplete.raised = False
        self._lent = self._acquirer.try_fetch(timeout=max(timeout, _SHORTEST_WAIT), is_raw=True)
        if isinstance(self._lent, list):
            raise CameraError("the camera has several data streams; set it up to send one")
        return self._lent

    def _drop_waiting_frames(self) -> None:
        for _ in range(2 * self._acquirer.num_buffers):
            if not self._frames_wait:
                break
            self._fetch(_SHORTEST_WAIT)
        self._sequence.skipped()

    def _probe(self, now: float) -> None:
        """Read a register, since a pulled cable and a belt at rest both bring nothing but silence."""
        self._probed = now
        with camera_errors("reach the camera; check its power and cable"):
            self._nodes.Width.get_value(False, True)  # the second argument bypasses GenApi's cache
        settings = self._settings
        if (settings.scan, settings.trigger) == ("area", "free") and now - self._heard > settings.timeout_ms / 1000:
            raise CameraError(f"the camera answers, but has sent nothing for {now - self._heard:.0f} s")

    def _pixels(self, buffer: Any) -> np.ndarray:
        width = _optional(buffer, "width") or self._size[0]
        height = _optional(buffer, "delivered_image_height") or _optional(buffer, "height") or self._size[1]
        padding, offset = _optional(buffer, "padding_x"), _optional(buffer, "image_offset")
        try:
            return self._format.decode(buffer.raw_buffer, width, height, padding, offset)
        except (ValueError, TypeError) as error:
            raise CameraError(f"a buffer is too small for {width} x {height} px in the camera's format") from error


def _optional(buffer: Any, name: str) -> int:
    try:
        return getattr(buffer, name)
    except gentl.GenericException:
        return 0
