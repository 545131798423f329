"""The `[[camera]]` tables of a station: one for each face."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

from msgspec import Meta

from oksa_daemon.config.pieces import PieceSettings
from oksa_daemon.config.section import Section
from oksa_fastpath import Calibration
from oksa_fastpath.geometry import Mounting
from oksa_fastpath.result import PixelSize, Side

if TYPE_CHECKING:
    from oksa_fastpath.images import Page

BitDepth = Annotated[int, Meta(ge=8, le=16)]  # the bits that a camera filled in 16-bit image files
Millimetres = Annotated[float, Meta(ge=0.0001, le=1000)]


class CameraSettings(Section, frozen=True, kw_only=True, tag_field="source"):
    """The settings that every kind of camera has."""

    sees_belt: ClassVar[bool] = True  # Its images show what passes it, and so depend on where it stands.

    mm_per_pixel: tuple[Millimetres, Millimetres] | None = None  # across, along; the recipe's when left out
    calibration: Path | None = None
    timeout_ms: Annotated[int, Meta(ge=10, le=600_000)] = 2000  # the longest silence in the middle of a piece
    side: Side | None = None  # These three are its `Mounting`.
    offset_mm: Annotated[float, Meta(ge=-100_000, le=100_000)] = 0.0
    mirrored: bool = False

    @property
    def source(self) -> str:
        """The kind of camera, as the key `source` names it."""
        return str(self.__struct_config__.tag)

    @property
    def pixel_size(self) -> PixelSize | None:
        """The camera's mm per pixel, or None if the recipe's is to be used."""
        return PixelSize(*self.mm_per_pixel) if self.mm_per_pixel else None

    @property
    def mounting(self) -> Mounting:
        """Where the camera stands, and which side it sees."""
        return Mounting(side=self.side, offset_mm=self.offset_mm, mirrored=self.mirrored)

    @property
    def endless(self) -> bool:
        """Whether its frames are strips of one stream of rows, by which the belt's travel can be counted."""
        return False

    def check_offset(self, behind_mm: float) -> None:
        """Raise ValueError, starting with a key, unless it can stand so far after the first camera on the belt."""
        if not self.sees_belt:
            return
        if behind_mm and not self.endless:
            raise ValueError(
                f"offset_mm puts it {behind_mm:g} mm after the first camera, but it takes single frames, and only a "
                "running line-scan camera can count the rows until a piece has come that far; use one, or mount the "
                "cameras so that they take a piece at the same moment, and leave offset_mm out"
            )
        if (behind_mm or self.offset_mm) and self.mm_per_pixel is None:
            raise ValueError("mm_per_pixel is missing; with offset_mm, it says how many rows the belt's travel takes")

    def load_calibration(self) -> Calibration | None:
        """Read the camera's dark and white profiles, or return None if it has none."""
        return Calibration.load(self.calibration) if self.calibration else None

    def black_level(self) -> float:
        """Return the raw level that the camera gives without light, or 0 if it is not calibrated."""
        calibration = self.load_calibration()
        return float(calibration.dark.mean()) if calibration else 0.0

    def check_pieces(self, pieces: PieceSettings) -> None:
        """Raise ValueError, starting with a key, if this camera cannot deliver pieces that way."""

    def check(self) -> None:
        """Raise OksaError for whatever can be found wrong without opening the camera."""


class PlaybackSettings(CameraSettings, frozen=True, kw_only=True):
    """The settings of a camera that plays images as a line-scan camera would deliver them."""

    sees_belt: ClassVar[bool] = False

    rows_per_second: Annotated[float, Meta(ge=1, le=1e9)] = 20_000
    strip_rows: Annotated[int, Meta(ge=1, le=65_536)] = 256
    gap_rows: Annotated[int, Meta(ge=0, le=1_000_000)] = 0  # black rows between two images, when not triggered
    lose_strips: Annotated[float, Meta(ge=0, le=1)] = 0  # the share to drop, to rehearse lost frames


class ReplaySettings(PlaybackSettings, frozen=True, kw_only=True, tag="replay"):
    """A camera that plays the images of a folder."""

    folder: Path
    bit_depth: BitDepth | None = None

    def check(self) -> None:
        """Raise OksaError if the folder holds no images, or their bit depth is in doubt."""
        folder_pages(self)


class GeneratedSettings(PlaybackSettings, frozen=True, kw_only=True, tag="generated"):
    """A camera that plays generated boards."""

    width: Annotated[int, Meta(ge=64, le=8192)] = 640  # px
    length: Annotated[int, Meta(ge=64, le=32_768)] = 960
    seed: Annotated[int, Meta(ge=0, le=2**32 - 1)] = 0
    boards: Annotated[int, Meta(ge=1, le=1000)] = 24  # different ones, played in turn


class ConveyorSettings(CameraSettings, frozen=True, kw_only=True, tag="conveyor"):
    """A line-scan camera over a belt that runs by the clock, and is made of the images of a folder."""

    folder: Path
    bit_depth: BitDepth | None = None
    rows_per_second: Annotated[float, Meta(ge=1, le=1e6)] = 20_000
    strip_rows: Annotated[int, Meta(ge=1, le=65_536)] = 256
    buffers: Annotated[int, Meta(ge=3, le=4096)] = 32  # strips that can wait
    frame_rows: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None  # a trigger starts a frame of so many rows

    @property
    def endless(self) -> bool:
        """Whether its frames are strips of one stream of rows."""
        return self.frame_rows is None

    def check_pieces(self, pieces: PieceSettings) -> None:
        """Raise ValueError unless frames are triggered exactly when each is a piece."""
        if (self.frame_rows is not None) != (pieces.by == "trigger" and pieces.rows is None):
            raise ValueError('frame_rows is needed with pieces.by = "trigger" without pieces.rows, and only there')

    def check(self) -> None:
        """Raise OksaError if the folder holds no images, or their bit depth is in doubt."""
        folder_pages(self)


def folder_pages(settings: ReplaySettings | ConveyorSettings) -> tuple[list["Page"], int | None]:
    """Return the pages that a camera plays, and the bit depth to read them with."""
    # Pillow is slow to import, and most processes never need it.
    from oksa_fastpath.images import list_images, list_pages, settle_bit_depth

    pages = list_pages(list_images(settings.folder))
    return pages, settle_bit_depth(pages, settings.bit_depth, "say which with the camera's key bit_depth")
