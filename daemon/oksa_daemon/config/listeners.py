"""The `[stream]` and `[opcua]` tables of the station file. Each listener is off unless its table is there."""

import re

from oksa_daemon.config.section import Port, Section, own_address


class StreamSettings(Section, frozen=True, kw_only=True):
    """Where the result stream listens. No setting turns encryption or the key check off."""

    host: str = "127.0.0.1"
    port: Port = 5571

    def __post_init__(self) -> None:
        own_address("host", self.host)


class OpcUaSettings(Section, frozen=True, kw_only=True):
    """Where the OPC UA server listens. No setting turns encryption or the check of certificates off."""

    host: str = "127.0.0.1"
    port: Port = 4840
    names: tuple[str, ...] = ()  # other host names and addresses by which clients reach it, for its certificate

    def __post_init__(self) -> None:
        own_address("host", self.host)
        for name in self.names:
            if not re.fullmatch(r"[A-Za-z0-9_.:-]{1,253}", name):
                raise ValueError(f'names holds "{name}"; use a host name or an IP address')
