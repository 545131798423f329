"""The `[web]` table of the station file."""

from typing import Annotated

from msgspec import Meta, field

from oksa_daemon.config.section import Section

Circumference = Annotated[float, Meta(ge=50, le=100_000)]  # mm, as it shows on the web


class WebSettings(Section, frozen=True, kw_only=True):
    """How marks that repeat along an endless web are looked for."""

    rollers_mm: dict[str, Circumference] = field(default_factory=dict)  # by name
    longest_mm: Circumference = 10_000  # the longest period that is looked for, unless a roller's is longer
    lane_mm: Annotated[float, Meta(ge=0.1, le=1000)] = 10  # how far a mark may wander across the web
    repeats: Annotated[int, Meta(ge=0, le=50)] = 5  # the sightings that raise the alarm; 0 for no alarm

    def __post_init__(self) -> None:
        if 0 < self.repeats < 4:
            raise ValueError(f"repeats is {self.repeats}, which chance alone would reach; use 4 or more, or 0 for none")
