"""The `[ejector]` table of the station file."""

import math
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, field

from oksa_daemon.config.plc import WordOrder
from oksa_daemon.config.section import Port, Section

_MAX_DRAIN_SECONDS = 20.0
_MIN_TOLERANCE_MS = 50  # a few requests on a serial line

Address = Annotated[int, Meta(ge=0, le=65_535)]


class OutputSettings(Section, frozen=True, kw_only=True):
    """One coil of the I/O module."""

    coil: Address
    when: Literal["reject", "accept"] = "reject"  # a piece that was not inspected is a reject
    grades: tuple[Annotated[int, Meta(ge=1, le=65_535)], ...] = ()  # only these grade numbers; all when empty
    delay_ms: Annotated[int, Meta(ge=1, le=600_000)] | None = None  # from the piece's start
    delay_counts: Annotated[int, Meta(ge=1, le=2**31 - 1)] | None = None  # the same, by the encoder
    pulse_ms: Annotated[int, Meta(ge=5, le=60_000)] = 100
    safe_state: Literal["on", "off"] | None = None  # by default, the state that rejects

    def __post_init__(self) -> None:
        if (self.delay_ms is None) == (self.delay_counts is None):
            raise ValueError("delay_ms or delay_counts is needed, and only one of them")

    def fires(self, grade_number: int, accept: bool) -> bool:
        """Whether a piece with this result gets a pulse on this coil."""
        return accept == (self.when == "accept") and (not self.grades or grade_number in self.grades)

    @property
    def tolerance(self) -> float:
        """The seconds by which a pulse may be late and still meet its piece."""
        return max(self.pulse_ms, _MIN_TOLERANCE_MS) / 1000

    @property
    def safe(self) -> bool:
        """The coil's state, True for on, while material passes that Oksa did not watch."""
        return self.fires(0, False) if self.safe_state is None else self.safe_state == "on"


class EncoderSettings(Section, frozen=True, kw_only=True):
    """A counter of the I/O module that rises as the conveyor moves, and wraps."""

    register: Address
    table: Literal["input", "holding"] = "input"
    bits: Literal[16, 32] = 32
    word_order: WordOrder = "high-first"


class EjectorSettings(Section, frozen=True, kw_only=True):
    """A remote I/O module, on Modbus TCP (`host`) or RTU (`device`)."""

    host: Annotated[str, Meta(min_length=1)] | None = None
    port: Port = 502
    device: Path | None = None
    baud: Annotated[int, Meta(ge=300, le=4_000_000)] = 19_200
    parity: Literal["even", "odd", "none"] = "even"
    stop_bits: Literal[1, 2] = 1
    unit: Annotated[int, Meta(ge=1, le=255)] = 1
    timeout_ms: Annotated[int, Meta(ge=5, le=5000)] = 200
    encoder: EncoderSettings | None = None
    outputs: Annotated[list[OutputSettings], Meta(min_length=1, max_length=32)] = field(name="output")

    def __post_init__(self) -> None:
        if (self.host is None) == (self.device is None):
            raise ValueError("host (Modbus TCP) or device (Modbus RTU) is needed, and only one of them")
        if len({output.coil for output in self.outputs}) < len(self.outputs):
            raise ValueError("output names one coil twice; give each output a coil of its own")
        if self.encoder is None and any(output.delay_counts for output in self.outputs):
            raise ValueError("encoder is missing; delay_counts needs the table [ejector.encoder]")
        if not any(output.fires(0, False) or output.when == "accept" for output in self.outputs):
            raise ValueError('output has no route for a piece that was not inspected; add a "reject" without grades')

    @property
    def drain_seconds(self) -> float:
        """The time for which a stopping station goes on ejecting the pieces that are on their way."""
        longest = max((output.delay_ms or math.inf) + output.pulse_ms for output in self.outputs)
        return min(longest / 1000 + 0.5, _MAX_DRAIN_SECONDS)
