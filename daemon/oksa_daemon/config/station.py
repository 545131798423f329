"""The top level of the station file. Each table has a module beside this one, with its defaults and bounds."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, field

from oksa_daemon.config.cameras import ConveyorSettings, GeneratedSettings, ReplaySettings
from oksa_daemon.config.control import ControlSettings
from oksa_daemon.config.ejector import EjectorSettings
from oksa_daemon.config.genicam import GenicamSettings
from oksa_daemon.config.listeners import OpcUaSettings, StreamSettings
from oksa_daemon.config.pieces import PieceSettings
from oksa_daemon.config.plc import PlcSettings
from oksa_daemon.config.processes import ProcessSettings, RingSettings
from oksa_daemon.config.records import RecordsSettings
from oksa_daemon.config.section import Section
from oksa_daemon.config.web import WebSettings
from oksa_fastpath.geometry.mounting import repeated_side, rows_to_wait
from oksa_fastpath.result import PixelSize, Side

MAX_FACES = 4
AnyCameraSettings = ReplaySettings | GeneratedSettings | ConveyorSettings | GenicamSettings


class Station(Section, frozen=True, kw_only=True):
    """A whole station file, checked, with absolute paths."""

    version: Annotated[int, Meta(ge=1, le=1)] = 1
    name: Annotated[str, Meta(min_length=1, max_length=64)] = "oksa"
    recipe: Path  # number 1
    other_recipes: dict[Annotated[int, Meta(ge=2, le=65_535)], Path] = field(default_factory=dict)  # by number
    state: Path  # a folder for all that the station writes; `state` beside the station file when left out
    cameras: Annotated[list[AnyCameraSettings], Meta(min_length=1, max_length=MAX_FACES)] = field(name="camera")
    pieces: PieceSettings = PieceSettings()
    plc: PlcSettings = PlcSettings()
    ejector: EjectorSettings | None = None
    processes: ProcessSettings = ProcessSettings()
    ring: RingSettings = RingSettings()
    control: ControlSettings = ControlSettings()
    records: RecordsSettings = RecordsSettings()
    stream: StreamSettings | None = None
    opcua: OpcUaSettings | None = None
    web: WebSettings | None = None  # the pieces are lengths of a web, as they are with `pieces.by = "length"` anyway

    def __post_init__(self) -> None:
        if self.pieces.by == "length" and len(self.cameras) > 1:
            raise ValueError(
                'pieces.by is "length", but several cameras would not agree where a length starts; '
                'let the PLC trigger each length, with by = "trigger" and pieces.rows'
            )
        if self.web and self.pieces.rows is None:
            raise ValueError("[web] needs pieces.rows, the rows of one length")
        if side := repeated_side(self.sides):
            second = self.sides.index(side, self.sides.index(side) + 1) + 1
            raise ValueError(f'camera[{second}].side is "{side}", as is an earlier one; give each camera its own side')
        first_mm = min(camera.offset_mm for camera in self.cameras)
        for number, camera in enumerate(self.cameras, 1):
            try:
                camera.check_pieces(self.pieces)
                camera.check_offset(camera.offset_mm - first_mm)
            except ValueError as error:
                raise ValueError(f"camera[{number}].{error}") from None
        for output in self.ejector.outputs if self.ejector else ():
            if output.delay_ms is not None and output.delay_ms <= self.plc.deadline_ms:
                raise ValueError(
                    f"ejector.output.delay_ms is {output.delay_ms}, so a piece could reach coil {output.coil} before "
                    f"its result; use more than plc.deadline_ms, which is {self.plc.deadline_ms}"
                )

    @property
    def sides(self) -> list[Side | None]:
        """The side that each camera sees, where it is stated."""
        return [camera.side for camera in self.cameras]

    @property
    def camera_delays(self) -> list[int]:
        """How many of its rows each camera sees a piece after the first camera on the belt does."""
        sizes = [camera.pixel_size or PixelSize(1, 1) for camera in self.cameras]  # One that waits has a size.
        delays = rows_to_wait([camera.mounting for camera in self.cameras], sizes)
        return [delay * camera.sees_belt for delay, camera in zip(delays, self.cameras, strict=True)]

    @property
    def recipes(self) -> dict[int, Path]:
        """The files of all recipes that the PLC can select, by number."""
        return {1: self.recipe} | self.other_recipes

    @property
    def recipe_names(self) -> dict[int, str]:
        """The name of each recipe number, which is that of its file without the suffix."""
        return {number: path.stem for number, path in self.recipes.items()}

    @property
    def web_settings(self) -> WebSettings | None:
        """The settings for an endless web, or None if the station sorts separate pieces."""
        return self.web or (WebSettings() if self.pieces.by == "length" else None)
