"""The `[plc]` table of the station file."""

from ipaddress import ip_network
from typing import Annotated, Literal

from msgspec import Meta

from oksa_daemon.config.section import Port, Section, own_address

WordOrder = Literal["high-first", "low-first"]
JITTER = 0.02  # seconds: a trigger or a strip that is delayed by less counts as on time


class PlcSettings(Section, frozen=True, kw_only=True):
    """The settings of the Modbus TCP server and its handshake."""

    address: str = "127.0.0.1"
    port: Port = 5020
    allow: tuple[str, ...] = ()  # addresses or networks that may connect; needed off loopback
    word_order: WordOrder = "high-first"
    deadline_ms: Annotated[int, Meta(ge=1, le=60_000)] = 2000  # from a piece's start to its result
    trigger_ms: Annotated[int, Meta(ge=50, le=600_000)] = 100  # a trigger that is held up for longer is missed
    acknowledge: bool = True  # false: each result replaces the one before
    queue: Annotated[int, Meta(ge=1, le=4096)] = 64  # results that wait for their acknowledgement
    heartbeat_timeout_ms: Annotated[int, Meta(ge=100, le=600_000)] = 3000
    allow_forced_results: bool = False

    def __post_init__(self) -> None:
        if not own_address("address", self.address).is_loopback and not self.allow:
            raise ValueError('allow is empty, but the address is on a network; list the PLCs, as in ["192.168.0.10"]')
        for entry in self.allow:
            try:
                everyone = ip_network(entry).prefixlen == 0
            except ValueError:
                raise ValueError(f'allow holds "{entry}"; use an IP address, or a network like "10.0.0.0/29"') from None
            if everyone:
                raise ValueError(f'allow holds "{entry}", which is everyone; list the PLCs')
