"""What the tables of the station file have in common."""

from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Annotated

from msgspec import Meta, Struct

Port = Annotated[int, Meta(ge=1, le=65_535)]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of the station file.

    Give each number its bounds with `msgspec.Meta`. A `Path` is taken relative to the station file. A ValueError from
    `__post_init__` starts with the key's name, and the loader puts the table's name before it.
    """


def own_address(key: str, address: str) -> IPv4Address | IPv6Address:
    """Parse an IP address to listen on. Call it in `__post_init__`: its ValueError starts with `key`."""
    try:
        return ip_address(address)
    except ValueError:
        raise ValueError(f'{key} is "{address}"; use an IP address of this machine') from None
