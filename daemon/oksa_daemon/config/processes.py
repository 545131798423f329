"""The `[processes]` and `[ring]` tables of the station file."""

from typing import Annotated

from msgspec import Meta

from oksa_daemon.config.section import Section


class ProcessSettings(Section, frozen=True, kw_only=True):
    """How many workers there are, and how the processes are scheduled and watched."""

    workers: Annotated[int, Meta(ge=1, le=64)] | None = None  # one for each camera, as far as there are cores
    cores: tuple[Annotated[int, Meta(ge=0, le=4095)], ...] = ()  # all that the service may use
    realtime_priority: Annotated[int, Meta(ge=0, le=90)] = 0  # SCHED_FIFO for the line's processes; 0 is off
    hang_ms: Annotated[int, Meta(ge=200, le=600_000)] = 3000  # a process that is silent this long is restarted


class RingSettings(Section, frozen=True, kw_only=True):
    """Each camera's shared memory. A strip takes one slot, or several if it is larger."""

    slots: Annotated[int, Meta(ge=2, le=4000)] = 128
    slot_kilobytes: Annotated[int, Meta(ge=4, le=65_536)] = 1024
