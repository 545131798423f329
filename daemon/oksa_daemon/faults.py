"""Why a piece was graded, forced or not inspected."""

from enum import IntEnum

from msgspec import Struct


class Reason(IntEnum):
    """How a piece came by its result. The PLC reads these numbers, so they never change."""

    GRADED = 1
    FORCED = 2
    MISSED_TRIGGER = 10
    LATE = 11
    LOST_FRAME = 12
    CAMERA_DOWN = 13
    RING_FULL = 14
    WORKER_DOWN = 15
    BAD_IMAGE = 16
    TOO_LONG = 17
    FACE_MISSING = 18
    INTERNAL_ERROR = 19
    PLC_RESTARTED = 20


class Fault(Struct, frozen=True, array_like=True):
    """The reason why a piece is not inspected, with a sentence for its record."""

    reason: Reason
    text: str
