"""Finds image files, and reads them as the pixels that the inspector takes."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from oksa_fastpath.errors import OksaError

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".pnm"})
MAX_PIXELS = 1 << 29  # our own choice: 1.5 GB in colour, which an engineer's machine can still hold
Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit is below a long line-scan board

_DEPTH_SAMPLES = 12  # images of a folder that show its bit depth; our own choice, as each more takes a full read
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "PPM")
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}
_ORIENTATION_TAG, _BITS_TAG, _PLANES_TAG = 274, 258, 284
# EXIF orientation: (transpose, then flip top to bottom, then flip left to right)
TURNS = {
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}
UPRIGHT = (False, False, False)


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """Return a sort key that puts 2.png before 10.png."""
    runs = re.split(r"([0-9]+)", str(path).casefold())
    return [int(run) if index % 2 else run for index, run in enumerate(runs)], str(path)


def list_files(folder: str | Path) -> list[Path]:
    """Return every file in and below a folder, in natural order, without hidden files and system folders."""

    def refuse(error: OSError) -> None:
        raise OksaError(f"{error.filename}: cannot list the folder: {error.strerror}") from error

    files: list[Path] = []
    seen: set[Path] = set()
    for name, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        parent = Path(name)
        if parent.resolve() in seen:
            folders.clear()
            continue
        seen.add(parent.resolve())
        folders[:] = sorted(each for each in folders if each[0] != "." and each not in _SYSTEM_FOLDERS)
        files += [parent / each for each in names if each[0] != "."]
    return sorted(files, key=natural_order)


def is_image(path: Path) -> bool:
    """Tell by its name whether a file is an image of a kind that Oksa reads."""
    return path.suffix.lower() in IMAGE_SUFFIXES


def list_images(folder: str | Path) -> list[Path]:
    """Return the images in and below a folder, in natural order. Raises `OksaError` if there is none."""
    images = [path for path in list_files(folder) if is_image(path)]
    if not images:
        raise OksaError(f"{folder}: holds no JPEG, PNG, BMP, TIFF or PPM image")
    return images


def read_image(path: str | Path, page: int = 0, bit_depth: int | None = None) -> np.ndarray:
    """Return an image as uint8 [rows, columns, 3] in RGB, or as [rows, columns] if it is grey.

    It is turned as its EXIF tag says. Alpha is dropped, and deeper pixels are scaled to 8 bits.
    """
    with _opened(path) as image:
        image.seek(page) if page else None
        if _is_deep(image):
            return _turned(_read_deep(image, Path(path), bit_depth), image)
        if image.mode in ("1", "LA") or (image.mode == "P" and _has_grey_palette(image)):
            return _turned(np.array(image.convert("LA").getchannel(0)), image)
        if image.mode in ("L", "RGB"):
            return _turned(np.array(image), image)
        return _turned(np.array(image.convert("RGBA"))[..., :3], image)


def image_size(path: str | Path, page: int = 0) -> tuple[int, int]:
    """Return the width and the height in px of what `read_image` gives, from the header alone."""
    with _opened(path) as image:
        image.seek(page) if page else None
        return (image.height, image.width) if _turn(image)[0] else image.size


def image_turn(path: str | Path) -> tuple[bool, bool, bool]:
    """Return how `read_image` turns the stored pixels: one of TURNS, or UPRIGHT."""
    with _opened(path) as image:
        return _turn(image)


@contextmanager
def _opened(path: str | Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise OksaError(f"{path}: more than {MAX_PIXELS:,} pixels; cut it into pieces") from None
    except UnidentifiedImageError:
        raise OksaError(f"{path}: not a JPEG, PNG, BMP, TIFF or PPM image; remove or replace it") from None
    except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
        if cause := getattr(error, "strerror", None):
            raise OksaError(f"{path}: cannot read the image: {cause}") from error
        raise OksaError(f"{path}: the image is damaged ({error}); remove or replace it") from error


def _turn(image: Image.Image) -> tuple[bool, bool, bool]:
    # Both decoders turn a TIFF themselves. Asking a PNG without the chunk would decode it.
    if image.format == "TIFF" or "exif" not in image.info:
        return UPRIGHT
    return TURNS.get(image.getexif().get(_ORIENTATION_TAG, 1), UPRIGHT)


def _turned(pixels: np.ndarray, image: Image.Image) -> np.ndarray:
    transpose, flip_rows, flip_columns = _turn(image)
    pixels = pixels.swapaxes(0, 1) if transpose else pixels
    return np.ascontiguousarray(pixels[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1])


def _has_grey_palette(image: Image.Image) -> bool:
    colours = np.reshape(image.getpalette() or [], (-1, 3))
    return bool((colours == colours[:, :1]).all())


def _is_deep(image: Image.Image) -> bool:
    """Tell whether a channel has over 8 bits. Pillow would keep only the top byte of colour: 16 levels of 12 bits."""
    if image.format == "TIFF":
        return bool(np.max(image.getexif().get(_BITS_TAG, 1)) > 8)
    if image.format == "PNG":
        return ";16" in str(image.tile[0].args)  # type: ignore[attr-defined]
    return image.mode in ("I", "F") or (_declared_white(image) or 0) > 255


def _declared_white(image: Image.Image) -> int | None:
    """Return a PPM file's maxval, which Pillow keeps only in its decoder's arguments."""
    arguments = image.tile[0].args  # type: ignore[attr-defined]
    return arguments[-1] if image.format == "PPM" and isinstance(arguments, tuple) else None


def _read_deep(image: Image.Image, path: Path, bit_depth: int | None) -> np.ndarray:
    import cv2

    pixels, white = _read_words(image, path), _declared_white(image)
    if bit_depth and white in (None, 0xFFFF):
        return cv2.convertScaleAbs(pixels, alpha=255 / ((1 << bit_depth) - 1))
    if not white or white == 0xFFFF:
        white = _guess_white(pixels)
        if white < 0xFFFF:
            folder = path.absolute().parent
            white = max(white, _white_of_folder(folder, path.suffix, image.width, folder.stat().st_mtime_ns))
    return cv2.convertScaleAbs(pixels, alpha=255 / white)


@lru_cache(64)
def _white_of_folder(folder: Path, suffix: str, width: int, _changed: int) -> int:
    """Return the white level of the same camera's other images, so that a dark one is not taken to have fewer bits.

    `_changed` is the folder's time of change, which makes the cache forget it when files come or go.
    """
    paths = sorted(path for path in folder.iterdir() if path.suffix == suffix)
    white = 0
    for path in paths[:: -(-len(paths) // _DEPTH_SAMPLES)]:
        with suppress(OksaError), _opened(path) as image:
            if image.width == width and _is_deep(image):
                white = max(white, _guess_white(_read_words(image, path)))
    return white


def _read_words(image: Image.Image, path: Path) -> np.ndarray:
    """Return a deep image's pixels as they are stored: uint16, grey or RGB."""
    import cv2

    if image.format == "TIFF" and len(image.getbands()) > 1 and image.getexif().get(_PLANES_TAG) == 2:
        raise OksaError(f"{path}: has a 16-bit plane for each colour; save it with the channels interleaved")
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its pixels cannot be decoded")
    if pixels.dtype != np.uint16:
        raise OksaError(f"{path}: has pixels of type {pixels.dtype}; save it with 8 or 16 unsigned bits")
    if pixels.ndim == 3:
        stored_mode = str(image.tile[0].args)  # type: ignore[attr-defined]
        grey_with_alpha = ";16" in stored_mode and stored_mode.startswith("LA")
        pixels = pixels[..., 0] if grey_with_alpha else pixels[..., 2::-1]  # OpenCV gives BGR.
    return pixels


def _guess_white(pixels: np.ndarray) -> int:
    """Return the white level of 10, 12 or 16 bits. Cameras save all of these in 16-bit files, and do not say which."""
    used = int(np.bitwise_or.reduce(pixels, axis=None))
    # A dark image may also have been scaled up to 16 bits: by a shift, or from 8 bits by 257.
    if used >= 1 << 12 or used & 0xF == 0 or not (pixels % 257).any():
        return 0xFFFF
    return (1 << 12) - 1 if used >= 1 << 10 else (1 << 10) - 1
