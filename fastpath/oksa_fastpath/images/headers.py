"""Opens image files, and says what their headers tell: size, orientation, depth and pages."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from PIL import Image, UnidentifiedImageError

from oksa_fastpath.errors import OksaError
from oksa_fastpath.images.listing import IMAGE_KINDS

if TYPE_CHECKING:
    from tifffile import TiffFile

MAX_PIXELS = 1 << 29  # our own choice: 1.5 GB in colour, which an engineer's machine can still hold
Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit is below a long line-scan board

Turn = tuple[bool, bool, bool]  # transpose, then flip top to bottom, then flip left to right
UPRIGHT = (False, False, False)
_TURNS = {  # by EXIF orientation
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "PPM", "WEBP")
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ORIENTATION_TAG, _MAX_SAMPLE_TAG = 274, 281
_CAMERA_WHITES = (1023, 4095, 16383)


@dataclass(frozen=True)
class Header:
    """What is known of one page of an image file before its pixels are decoded."""

    stored_size: tuple[int, int]  # px: width, height
    turn: Turn  # from the stored pixels to the upright ones
    deep: bool  # whether a channel has over 8 bits
    white: int | None = None  # the level of white in a deep image, if the file states one below 65535

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height in px of the upright image."""
        return self.stored_size[::-1] if self.turn[0] else self.stored_size


def read_header(path: str | Path, page: int = 0) -> Header:
    """Return the header of a page, which counts from 0."""
    with opened(path) as file:
        if is_tiff(file):
            with open_tiff(file) as tiff:
                return tiff_header(tiff.pages[page])
        return pillow_header(open_pillow(file, page))


def image_size(path: str | Path, page: int = 0) -> tuple[int, int]:
    """Return the width and the height in px of what `read_image` gives, from the header alone."""
    return read_header(path, page).size


def page_headers(path: Path) -> dict[int, Header]:
    """Return the header of each page by its number. A TIFF's thumbnails and a JPEG's previews are not pages."""
    with opened(path) as file:
        if is_tiff(file):
            with open_tiff(file) as tiff:
                pages: list[Any] = list(tiff.pages)
                full = {n: tiff_header(page) for n, page in enumerate(pages) if not (page.is_reduced or page.is_mask)}
                return full or {0: tiff_header(pages[0])}
        image = open_pillow(file)
        count = getattr(image, "n_frames", 1) if image.format in ("PNG", "WEBP") else 1
        return dict.fromkeys(range(count), pillow_header(image))


@contextmanager
def opened(path: str | Path) -> Iterator[IO[bytes]]:
    """Open an image file. Whatever goes wrong in decoding it becomes an OksaError that names the file."""
    try:
        with Path(path).open("rb") as file:
            yield file
    except OksaError as error:
        raise OksaError(f"{path}: {error}") from None
    except Image.DecompressionBombError:
        raise OksaError(f"{path}: more than {MAX_PIXELS:,} pixels; cut it into pieces") from None
    except UnidentifiedImageError:
        raise OksaError(f"{path}: not a {IMAGE_KINDS} image; remove or replace it") from None
    except MemoryError:
        raise OksaError(f"{path}: too large for this machine's memory; cut it into pieces") from None
    except Exception as error:  # The decoders raise nearly every kind of error on a damaged file.
        if cause := getattr(error, "strerror", None):
            raise OksaError(f"{path}: cannot read the image: {cause}") from error
        raise OksaError(f"{path}: the image is damaged ({error}); remove or replace it") from error


def is_tiff(file: IO[bytes]) -> bool:
    """Tell by its first bytes whether a file that was just opened is a TIFF."""
    signature = file.read(4)
    file.seek(0)
    return signature in _TIFF_SIGNATURES


def open_tiff(file: IO[bytes]) -> "TiffFile":
    """Open a TIFF. Pillow would keep only the top byte of deep colour, and is slow to reach a late page."""
    from tifffile import TiffFile

    return TiffFile(file)


def open_pillow(file: IO[bytes], page: int = 0) -> Image.Image:
    """Open a page with Pillow, without decoding it."""
    image = Image.open(file, formats=_FORMATS)
    if page:
        image.seek(page)
    return image


def tiff_header(page: Any) -> Header:
    """Return the header of a `tifffile.TiffPage`."""
    bits = page.bitspersample if isinstance(page.bitspersample, int) else max(page.bitspersample)
    stated = page.tags.valueof(_MAX_SAMPLE_TAG)
    stated = stated[0] if isinstance(stated, tuple) else stated
    # Some writers put the image's own brightest value in that tag, so only a camera's white level is believed.
    white = (1 << bits) - 1 if 8 < bits < 16 else stated if stated in _CAMERA_WHITES else None
    turn = _TURNS.get(page.tags.valueof(_ORIENTATION_TAG), UPRIGHT)
    return _checked(Header((int(page.imagewidth), int(page.imagelength)), turn, bits > 8, white))


def pillow_header(image: Image.Image) -> Header:
    """Return the header of an image that is not a TIFF, and has not been decoded yet."""
    deep, white = False, None
    if image.format in ("PNG", "PPM") and image.tile:  # type: ignore[attr-defined]
        arguments = image.tile[0].args  # type: ignore[attr-defined]
        # Pillow keeps a PPM's maxval only in its decoder's arguments.
        maxval = arguments[-1] if image.format == "PPM" and isinstance(arguments, tuple) else 0
        deep = ";16" in str(arguments) or image.mode == "F" or maxval > 255
        white = maxval if 255 < maxval < 0xFFFF else None
    # Asking a PNG that has no such chunk for its EXIF would decode it.
    orientation = image.getexif().get(_ORIENTATION_TAG, 1) if "exif" in image.info else 1
    return _checked(Header(image.size, _TURNS.get(orientation, UPRIGHT), deep, white))


def _checked(header: Header) -> Header:
    width, height = header.stored_size
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if min(width, height) < 1:
        raise ValueError("it has no pixels")
    return header
