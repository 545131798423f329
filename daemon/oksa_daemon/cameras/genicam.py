"""A line-scan or area camera behind a GenTL producer, through harvesters."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from genicam import gentl

from oksa_daemon.cameras.camera import Camera, CameraError, Strip
from oksa_daemon.cameras.genicam_buffers import BufferReader
from oksa_daemon.cameras.genicam_device import camera_errors, connect, load_producer, usb_memory_advice
from oksa_daemon.cameras.genicam_features import configure
from oksa_daemon.cameras.genicam_sequence import FrameSequence
from oksa_daemon.config.genicam import GenicamSettings

PROBE_SECONDS = 1.0

log = logging.getLogger(__name__)


class GenicamCamera(Camera):
    """A GenICam camera. It is configured and acquiring once it has been made."""

    def __init__(self, settings: GenicamSettings, triggered: bool) -> None:
        self.on_demand = settings.trigger == "software"
        self.wired = settings.trigger == "hardware"
        self.endless = settings.endless
        self._settings = settings
        self._lent: Any = None  # the buffer that the last strip may point into
        self._advice = ""  # added to each error
        self._harvester = load_producer(settings.producer)
        try:
            self._start(triggered)
        except CameraError:
            self.close()
            raise
        self._heard = self._probed = time.monotonic()

    def _start(self, triggered: bool) -> None:
        settings = self._settings
        self._acquirer = acquirer = connect(self._harvester, settings.serial, settings.interface)
        if len(acquirer.data_streams) != 1:
            raise CameraError(f"the camera has {len(acquirer.data_streams)} data streams; set it up to send one")
        self._stream = stream = acquirer.data_streams[0]
        # harvesters' own fetch times its wait by the wall clock, and so hangs for as long as that is stepped back.
        self._new_buffers = acquirer._new_buffer_event_monitor_dict[stream]
        self._nodes = nodes = acquirer.remote_device.node_map
        with self._errors("start the camera"):
            self._fire = configure(acquirer, settings)
            self._reader = BufferReader(nodes, varying_height=settings.scan == "line" and not self.on_demand)
            self._sequence = FrameSequence(settings, triggered, self._reader.format)
            acquirer.num_buffers = max(settings.buffers, acquirer.min_num_buffers)
            if acquirer.device.tl_type == "U3V":
                payload = stream.payload_size if stream.defines_payload_size() else nodes.PayloadSize.value
                self._advice = usb_memory_advice(acquirer.num_buffers * payload)
            if self._advice:  # some drivers then fail at once, some only stay silent, and some manage with less
                log.warning("this USB camera may deliver nothing%s", self._advice)
            acquirer.start()

    def trigger(self, piece: int, since: float) -> None:
        """Keep frames from before the trigger out of the piece, and fire the software trigger if there is one."""
        with self._errors("trigger the camera"):
            if self.wired:
                self._sequence.trigger(time.monotonic(), since)
            elif not self.endless:
                self._drop_waiting_frames()
            if self._fire:
                self._fire()

    def read(self, timeout: float) -> Strip | None:
        """Return the next frame as a strip, or None after `timeout` seconds.

        A frame that was lost, incomplete or sent before gives a strip marked `lost`.
        """
        ready = self._sequence.ready
        with self._errors("read from the camera"):
            if not ready:
                self._poll(timeout)
            strip = ready.popleft() if ready else None
            if strip:
                strip.more = bool(ready) or self._frames_wait
        return strip

    def close(self) -> None:
        """Stop acquiring and unload the producer, whatever errors it gives."""
        self._lent = self._new_buffers = None
        with suppress(CameraError), camera_errors("close the camera"):
            self._harvester.reset()

    @contextmanager
    def _errors(self, doing: str) -> Iterator[None]:
        try:
            with camera_errors(doing):
                yield
        except CameraError as error:
            raise CameraError(f"{error}{self._advice}") from error

    @property
    def _frames_wait(self) -> bool:
        return self._stream.num_awaiting_delivery > 0

    def _poll(self, timeout: float) -> None:
        buffer = self._fetch(timeout)
        now = time.monotonic()
        if buffer is None:
            if now - max(self._heard, self._probed) > PROBE_SECONDS and not self._frames_wait:
                self._probe(now)
            return
        self._heard = now
        if (samples := self._samples(buffer)) is None:
            self._sequence.unusable(now)
        else:
            self._sequence.frame(now, buffer.frame_id, samples)

    def _fetch(self, timeout: float) -> Any:
        """Give the last buffer back, and return the next, or None after `timeout` seconds."""
        if self._lent is not None:
            self._lent.parent.queue_buffer(self._lent)
            self._lent = None
        with suppress(gentl.TimeoutException):
            self._new_buffers.update_event_data(math.ceil(timeout * 1000))
            self._lent = self._new_buffers.buffer
        return self._lent

    def _samples(self, buffer: Any) -> np.ndarray | None:
        try:
            is_complete = buffer.is_complete()
        except gentl.GenericException:
            is_complete = False
        return self._reader.samples(buffer) if is_complete else None

    def _drop_waiting_frames(self) -> None:
        self._sequence.ready.clear()
        for _ in range(2 * self._acquirer.num_buffers):
            if not self._frames_wait:
                break
            if (buffer := self._fetch(0.001)) is not None:
                self._sequence.skipped(self._samples(buffer))
        self._sequence.skipped(None)

    def _probe(self, now: float) -> None:
        """Read a register, since a pulled cable and a belt at rest both bring nothing but silence."""
        self._probed = now
        with camera_errors("reach the camera; check its power and cable"):
            self._nodes.Width.get_value(False, True)  # the second argument bypasses GenApi's cache
        settings = self._settings
        if (settings.scan, settings.trigger) == ("area", "free") and now - self._heard > settings.timeout_ms / 1000:
            raise CameraError(f"the camera answers, but has sent nothing for {now - self._heard:.0f} s")
