"""The colour of the belt, as a recipe stores it."""

from typing import Annotated

from msgspec import Meta

from oksa_fastpath.storage import Stored

Level = Annotated[int, Meta(ge=0, le=255)]


class Belt(Stored, frozen=True):
    """A pixel looks like the belt when each of its channels lies from `low` to `high`."""

    low: tuple[Level, ...]
    high: tuple[Level, ...]
