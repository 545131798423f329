"""What acquisition asks of a camera."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from oksa_daemon.faults import Fault, Reason
from oksa_fastpath.errors import OksaError

LOST = Fault(Reason.LOST_FRAME, "the camera lost rows")


class CameraError(OksaError):
    """The camera is absent or has failed. Its process ends, and the supervisor starts a new one, which reconnects."""


@dataclass(slots=True)
class Strip:
    """Consecutive rows as the camera delivered them."""

    pixels: np.ndarray  # uint8 [rows, width, 1 or 3 (RGB)], any strides; valid until the next `read`
    last: bool = True  # these rows end one of the camera's images
    lost: bool = False  # rows are missing before these. After an incomplete buffer, `pixels` may have no rows.
    more: bool = False  # later rows are waiting already, so these are not fresh
    cause: Fault = LOST  # why, if rows are `lost`


class Camera(ABC):
    """A source of strips. A subclass is made as `Kind(settings, triggered)`: see `open_camera`."""

    on_demand: bool  # it sends nothing but one image after each `trigger`
    endless = False  # its strips are one stream of rows, which runs whatever the PLC does
    wired = False  # a wire starts its images, whatever becomes of the PLC's trigger

    @abstractmethod
    def trigger(self, piece: int, since: float) -> None:
        """Start a triggered piece, counted from 1. The trigger came no earlier than `since`, in monotonic seconds."""

    @abstractmethod
    def read(self, timeout: float) -> Strip | None:
        """Return the next rows, or None after `timeout` seconds (a few ms, never 0). Raises CameraError."""

    @abstractmethod
    def close(self) -> None:
        """Release the camera. A driver may hang here, and the supervisor then kills the process."""
