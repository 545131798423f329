"""The `[records]` table of the station file."""

from typing import Annotated

from msgspec import Meta

from oksa_daemon.config.section import Port, Section, own_address

Gigabytes = Annotated[float, Meta(ge=0, le=100_000)]
Every = Annotated[int, Meta(ge=0, le=1_000_000)]  # 0 is never
Share = Annotated[float, Meta(gt=0, le=1)]


class AlarmSettings(Section, frozen=True, kw_only=True):
    """The limits at which the recorder raises its alarms."""

    window: Annotated[int, Meta(ge=5, le=1000)] = 50  # pieces
    rejects: Share = 0.6  # the share of the pieces in the window
    lighting: Share = 0.15  # change of the level from the reference
    misfit: Share = 0.2  # the share of the blocks in four windows


class RecordsSettings(Section, frozen=True, kw_only=True):
    """What the recorder keeps and serves. A gigabyte is 10^9 bytes."""

    database_gb: Annotated[float, Meta(ge=0.001, le=100_000)] = 10
    images_gb: Gigabytes = 10
    keep_free_gb: Gigabytes = 1  # images give way, so that records and pushes find room
    downgraded_every: Every = 1  # one accepted piece below the best grade in so many has its images kept
    sample_every: Every = 20  # and one in so many of the other accepted ones
    recent_megabytes: Annotated[int, Meta(ge=32, le=1_000_000)] = 512  # of memory, for images that an overrule may want
    metrics_host: str = "127.0.0.1"
    metrics_port: Port | None = None
    alarms: AlarmSettings = AlarmSettings()

    def __post_init__(self) -> None:
        own_address("metrics_host", self.metrics_host)
