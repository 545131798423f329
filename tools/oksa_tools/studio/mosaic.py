"""The JPEG pictures that the page shows."""

import io
import math
from itertools import product

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.maps import Map

_BACKGROUND = "#101215"
_TILE, _LOUPE_TILE, _LOUPE_COLUMNS = 64, 96, 3
_MOSAIC_SIDE = 6000  # px, at most
_LARGEST_THUMBNAIL = 1024 * 1024  # px
_LONGEST_SIDE = 16_000  # px: browsers draw nothing larger


def mosaic(trained: Map, split: int, turn: int) -> bytes:
    """Draw the map with `split` x `split` thumbnails in each node's cell. Each `turn` shows the next ones."""
    side = min(_TILE, _MOSAIC_SIDE // (split * max(trained.columns, trained.rows))) or 1
    sheet = Image.new("RGB", (trained.columns * split * side, trained.rows * split * side), _BACKGROUND)
    for cell, thumbnails in zip(trained.cells.tolist(), trained.thumbnails, strict=True):
        if not thumbnails:
            continue
        row, column = divmod(cell, trained.columns)
        for index, (down, across) in enumerate(product(range(split), repeat=2)):
            tile = _tile(thumbnails[(turn * split * split + index) % len(thumbnails)], side)
            sheet.paste(tile, ((column * split + across) * side, (row * split + down) * side))
    return _jpeg(sheet)


def loupe(thumbnails: list[bytes], of_blocks: bool) -> bytes:
    """Draw one node's thumbnails side by side. With `of_blocks`, the block is framed: it is the middle ninth."""
    shown, step = thumbnails[: 2 * _LOUPE_COLUMNS], _LOUPE_TILE + 2
    columns, rows = min(len(shown), _LOUPE_COLUMNS) or 1, math.ceil(len(shown) / _LOUPE_COLUMNS) or 1
    sheet = Image.new("RGB", (columns * step - 2, rows * step - 2), _BACKGROUND)
    for index, thumbnail in enumerate(shown):
        tile = _tile(thumbnail, _LOUPE_TILE)
        if of_blocks:
            start, end = _LOUPE_TILE // 3, 2 * _LOUPE_TILE // 3
            ImageDraw.Draw(tile, "RGBA").rectangle((start, start, end, end), outline="#fffa")
        sheet.paste(tile, (index % columns * step, index // columns * step))
    return _jpeg(sheet)


def board_picture(pixels: np.ndarray, longest_side: int = _LONGEST_SIDE) -> bytes:
    """Encode uint8 [height, width] or [height, width, 3], each side shrunk to at most `longest_side` px."""
    image = Image.fromarray(pixels)
    return _jpeg(image.reduce([math.ceil(side / longest_side) for side in image.size]))  # type: ignore[arg-type]


def _tile(thumbnail: bytes, side: int) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(thumbnail), formats=("JPEG", "PNG"))
        if image.width * image.height > _LARGEST_THUMBNAIL:
            raise ValueError("it is too large")
        picture = image.convert("RGB")
        # A thumbnail that is not square is padded with the colour of its first and last rows.
        surface = tuple(np.median(np.asarray(picture)[[0, -1]], axis=(0, 1)).astype(int).tolist())
        return ImageOps.pad(picture, (side, side), Image.Resampling.BICUBIC, surface)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise OksaError("a thumbnail in the recipe is damaged; retrain the map") from error


def _jpeg(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=92, subsampling=0)
    return file.getvalue()
