from typing import Annotated

from msgspec import Meta, Struct

DEFAULT_PORT = 5570


class ControlSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The `[control]` table. No setting turns encryption or the key check off."""

    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65535)] = DEFAULT_PORT
