"""The `[[camera]]` table of a GenICam camera."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, field

from oksa_daemon.config.cameras import CameraSettings
from oksa_daemon.config.pieces import PieceSettings
from oksa_fastpath.errors import OksaError

Features = dict[str, bool | int | float | str]
FeatureTables = Features | list[Features]  # set in order; a list can repeat a selector


def check_producer(producer: Path) -> None:
    """Raise OksaError unless the GenICam libraries load and the producer's file exists."""
    if not find_spec("harvesters"):
        raise OksaError("a GenICam camera needs harvesters: pip install '.[camera]' in Oksa's folder")
    try:
        import_module("genicam.gentl")
    except ImportError as error:
        raise OksaError(
            f"the genicam package cannot load: {error}; install the system package with that library"
        ) from error
    if not producer.is_file():
        raise OksaError(f"{producer}: no such GenTL producer; give the .cti file of the camera maker's driver")


class GenicamSettings(CameraSettings, frozen=True, kw_only=True, tag="genicam"):
    """A camera behind a GenTL producer."""

    producer: Path  # the driver's .cti file
    scan: Literal["line", "area"]
    serial: str | int | None = None  # may be left out while there is only one camera
    interface: str | None = None  # the network port or frame grabber; the first that can open the camera when left out
    trigger: Literal["free", "software", "hardware"] = "free"  # what starts a frame
    trigger_selector: str | None = None  # FrameStart or the like when left out; "none" leaves the trigger to `features`
    trigger_source: str | None = None  # "software": Software or the first SoftwareSignal when left out
    trigger_command: str | None = None  # "software": the command that goes with that source when left out
    trigger_line: str = "Line1"  # "hardware": the camera's input
    trigger_lead_ms: Annotated[int, Meta(ge=0, le=10_000)] = 100  # "hardware": a frame may beat the PLC by this much
    buffers: Annotated[int, Meta(ge=3, le=4096)] = 32
    features: FeatureTables = field(default_factory=dict)  # the camera's
    interface_features: FeatureTables = field(default_factory=dict)  # these three are the producer's modules
    device_features: FeatureTables = field(default_factory=dict)
    stream_features: FeatureTables = field(default_factory=dict)

    @property
    def endless(self) -> bool:
        """Whether the frames are strips of one stream of rows."""
        return self.scan == "line" and self.trigger == "free"

    def check(self) -> None:
        """Raise OksaError if the libraries or the producer are missing."""
        check_producer(self.producer)

    def check_pieces(self, pieces: PieceSettings) -> None:
        """Raise ValueError for a way of cutting pieces in which a strip could be taken for a whole piece."""
        one_frame = pieces.by == "image" or (pieces.by == "trigger" and pieces.rows is None)
        if self.trigger == "software" and pieces.by != "trigger":
            raise ValueError('trigger is "software", which needs pieces.by = "trigger"')
        if self.endless:
            if one_frame:
                raise ValueError(
                    'trigger is "free", so a frame of this line-scan camera is only a strip of a piece; '
                    'set pieces.rows, or pieces.by = "gate", "arrival" or "length"'
                )
        elif not one_frame:
            raise ValueError(
                f'scan is "{self.scan}" and trigger is "{self.trigger}", so each frame is a piece; '
                'use pieces.by = "trigger" or "image", without pieces.rows'
            )
