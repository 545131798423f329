"""The `[control]` table of the station file."""

from oksa_daemon.config.section import Port, Section, own_address


class ControlSettings(Section, frozen=True, kw_only=True):
    """Where the control socket listens. No setting turns encryption or the key check off."""

    host: str = "127.0.0.1"
    port: Port = 5570

    def __post_init__(self) -> None:
        own_address("host", self.host)
