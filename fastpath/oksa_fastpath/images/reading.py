"""Decodes an image file into 8-bit grey or RGB pixels."""

from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import Image

from oksa_fastpath.errors import OksaError
from oksa_fastpath.images.bit_depth import Levels
from oksa_fastpath.images.headers import (
    UPRIGHT,
    Header,
    is_tiff,
    open_pillow,
    open_tiff,
    opened,
    pillow_header,
    tiff_header,
)

_BAND_PIXELS = 1 << 24  # A larger image is taken out of Pillow in bands, as each step of that makes a copy.
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2  # TIFF's photometric interpretations
_MAX_TIFF_CHANNELS = 4


class StoredImage(NamedTuple):
    """An image's levels as its file holds them."""

    pixels: np.ndarray  # uint8 or uint16, [rows, columns] or [rows, columns, 3]
    header: Header
    negative: bool = False  # whether level 0 is white


def read_image(path: str | Path, page: int = 0, bit_depth: int | None = None) -> np.ndarray:
    """Return an image as uint8 [rows, columns, 3] in RGB, or as [rows, columns] if it is grey.

    It is turned as its EXIF tag says, and alpha is dropped. `bit_depth` is the bits that the camera fills in a 16-bit
    file that does not say so. Without it the file's own levels decide, so give it wherever there are several files.
    """
    pixels, header, negative = read_stored(path, page)
    if header.deep:
        pixels = _scaled(pixels, header.white or _white_level(pixels, bit_depth, path))
    if negative:
        np.invert(pixels, out=pixels)
    transpose, flip_rows, flip_columns = header.turn
    pixels = pixels.swapaxes(0, 1) if transpose else pixels
    return np.ascontiguousarray(pixels[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1])


def read_stored(path: str | Path, page: int = 0) -> StoredImage:
    """Decode a page without scaling or turning it."""
    with opened(path) as file:
        if is_tiff(file):
            return _read_tiff(file, page)
        image = open_pillow(file, page)
        header = pillow_header(image)
        if not header.deep:
            return StoredImage(_read_with_pillow(image), header)
        pixels = _read_deep_png(file) if image.format == "PNG" else _read_deep_ppm(file, image)
        return StoredImage(_without_alpha(pixels), header)


def _white_level(pixels: np.ndarray, bit_depth: int | None, path: str | Path) -> int:
    white = (1 << (bit_depth or Levels.of(pixels).depths[0])) - 1
    if white < 0xFFFF and (highest := int(pixels.max())) > white:
        raise OksaError(
            f"{path}: has level {highest}, which {bit_depth} bits cannot hold; state the camera's bit depth, "
            "and keep the images of another camera apart"
        )
    return white


def _scaled(pixels: np.ndarray, white: int) -> np.ndarray:
    import cv2

    return cv2.convertScaleAbs(pixels, alpha=255 / white)


def _without_alpha(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 2 else pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]


def _read_tiff(file: IO[bytes], number: int) -> StoredImage:
    with open_tiff(file) as tiff:
        page: Any = tiff.pages[number]
        header, plain = tiff_header(page), page.photometric in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB)
        if page.dtype not in (np.uint8, np.uint16, np.bool_):
            raise OksaError(f"has pixels of type {page.dtype}; save it with 8 or 16 unsigned bits")
        if page.samplesperpixel > _MAX_TIFF_CHANNELS or page.imagedepth > 1 or (header.deep and not plain):
            raise OksaError("is neither grey nor RGB; save it as one of these")
        if not all(page.databytecounts):
            raise ValueError("a part of its pixels is missing")
        if header.deep or (plain and page.bitspersample == 8):
            pixels = page.asarray(maxworkers=1, buffersize=_BAND_PIXELS, squeeze=False)[:, 0]
            # That is [planes, rows, columns, channels], and either the planes or the channels number 1.
            pixels = pixels[0] if len(pixels) == 1 else np.moveaxis(pixels[..., 0], 0, 2)
            return StoredImage(_without_alpha(pixels), header, page.photometric == _WHITE_IS_ZERO)
    # Pillow knows palettes, CMYK, YCbCr and shallow pixels. It turns a TIFF upright by itself.
    file.seek(0)
    return StoredImage(_read_with_pillow(open_pillow(file, number)), Header(header.size, UPRIGHT, False))


def _read_deep_png(file: IO[bytes]) -> np.ndarray:
    from imagecodecs import png_decode

    file.seek(0)
    return png_decode(file.read())


def _read_deep_ppm(file: IO[bytes], image: Image.Image) -> np.ndarray:
    if image.mode == "F":
        raise OksaError("has pixels of type float32; save it with 8 or 16 unsigned bits")
    decoder, _, offset, _ = image.tile[0]  # type: ignore[attr-defined]
    shape = image.height, image.width, len(image.getbands())
    file.seek(offset)
    if decoder == "ppm_plain":
        return np.array(file.read().split(), np.uint16).reshape(shape)
    words = np.fromfile(file, ">u2", int(np.prod(shape))).reshape(shape)
    return words if words.dtype.isnative else words.byteswap(inplace=True).view(np.uint16)


def _read_with_pillow(image: Image.Image) -> np.ndarray:
    """Return 8-bit pixels, grey or RGB, in little more memory than Pillow needs to hold the image."""
    grey = image.mode in ("1", "L", "LA") or (image.mode == "P" and _has_grey_palette(image))
    if image.width * image.height <= _BAND_PIXELS:
        return _converted(image, grey)
    if image.format == "TIFF":
        image.load()  # It may be turned in loading, which changes its size.
    width, height = image.size
    shape = (height, width) if grey else (height, width, 3)
    # Pillow keeps 4 bytes a pixel for any image of several channels. It decodes into this buffer, and each band is then
    # packed towards the buffer's start, where nothing is left to read. Pages that are never touched cost no memory.
    buffer = np.empty(height * width * 4, np.uint8)
    if len(image.getbands()) > 1 and image.format != "TIFF" and not image.tell():
        image.im = Image.core.map_buffer(buffer, image.size, "raw", 0, (image.mode, 0, 1))
    pixels, rows = buffer[: np.prod(shape)].reshape(shape), max(_BAND_PIXELS // width, 1)
    for top in range(0, height, rows):
        pixels[top : top + rows] = _converted(image.crop((0, top, width, min(top + rows, height))), grey)
    image.close()
    del pixels
    buffer.resize(shape, refcheck=False)
    return buffer


def _converted(image: Image.Image, grey: bool) -> np.ndarray:
    if image.mode in ("L", "RGB"):
        return np.array(image)
    return np.array(image.convert("LA").getchannel(0)) if grey else np.array(image.convert("RGBA"))[..., :3]


def _has_grey_palette(image: Image.Image) -> bool:
    colours = np.reshape(image.getpalette() or [], (-1, 3))
    return bool((colours == colours[:, :1]).all())
