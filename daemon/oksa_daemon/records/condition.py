"""What the recorder knows that is not on the disk. It must reach the engineer even when the disk is full."""

from msgspec import Struct


class ActiveAlarm(Struct, frozen=True):
    """An alarm that has not cleared, with its latest text."""

    name: str
    since: float  # Unix seconds
    text: str


class Hits(Struct, kw_only=True):
    """How often each node was the nearest, over the latest pieces that these maps judged."""

    detection_map: str
    recognition_map: str
    pieces: int
    detection: list[int]  # blocks
    recognition: list[int]  # defects


class Condition(Struct, kw_only=True):
    """The recorder's alarms, rates and use of the disk."""

    alarms: list[ActiveAlarm]
    pieces_per_minute: float
    latency_ms: float | None  # the longest of the latest pieces
    records_lost: int  # this and the next count from the recorder's start
    images_skipped: int
    image_bytes: int
    free_bytes: int
