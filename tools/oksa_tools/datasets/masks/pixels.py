"""Reads a mask's pixels as the regions of each of its colours."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from oksa_fastpath.errors import OksaError
from oksa_fastpath.images.headers import open_pillow, opened, pillow_header
from oksa_fastpath.recipe.labels import Label
from oksa_tools.datasets.shapes import regions

Colour = tuple[int, int, int]

_MOST_LEVELS = 32  # A mask with more is black and white, with soft edges.
_MOST_GREY = 0.1  # In such a mask, at most this share of the pixels is neither nearly black nor nearly white.
_EDGE_PX = 2  # how far a soft edge reaches from the white
_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)
_VOID = (224, 224, 192)  # Pascal VOC draws it round each object.


class MaskPaint(NamedTuple):
    """What a class is painted with."""

    number: int | None  # the grey level, or the index in the palette; None in a mask of RGB pixels
    colour: Colour | None  # None above level 255


class Mask(NamedTuple):
    """A mask's size in px as (width, height), the regions of each paint but the background's, and their share of it."""

    size: tuple[int, int]
    regions: dict[MaskPaint, list[Label]]
    marked: float


def read_mask(path: Path) -> Mask:
    """Read a mask, or raise OksaError if it is damaged or is an ordinary picture."""
    with opened(path) as file:
        image = open_pillow(file)
        size, lossy = pillow_header(image).stored_size, image.format == "JPEG"
        # Most of a mask is black, and only the rest needs looking at.
        window = image.getbbox() if image.mode in ("1", "L", "RGB") else (0, 0, *size)
        if window is None:
            return Mask(size, {}, 0)
        levels, paints = _levels(image.crop(window))
        if lossy or len(paints) > _MOST_LEVELS or _has_soft_edges(levels, paints):
            brightest = np.array(image.crop(window).convert("RGB")).max(axis=2)
            if np.count_nonzero((brightest > 32) & (brightest < 224)) > _MOST_GREY * size[0] * size[1]:
                raise OksaError("lies where masks do, but is a picture; a mask has a few flat colours on black")
            # Faint marks are still marks, but a JPEG's noise is not.
            levels, paints = brightest > max(brightest.max() // 2, 32 if lossy else 0), {1: MaskPaint(255, _WHITE)}
    masks = {paint: levels == level for level, paint in paints.items()}
    found = {paint: regions("", mask, window[:2]) for paint, mask in masks.items()}
    marked = sum(map(np.count_nonzero, masks.values())) / (size[0] * size[1])
    return Mask(size, {paint: own for paint, own in found.items() if own}, float(marked))


def _levels(image: Image.Image) -> tuple[np.ndarray, dict[int, MaskPaint]]:
    """Return a level for each pixel, and the paint of each level that marks something."""
    if image.mode == "P":
        indices, palette = np.array(image), [*(image.getpalette() or []), *[0] * 768]
        used = np.flatnonzero(np.bincount(indices.ravel())).tolist()
        paints = {index: MaskPaint(index, tuple(palette[3 * index : 3 * index + 3])) for index in used}  # type: ignore[arg-type]
        # A program that shrinks PNG files puts the palette in another order.
        background = next((index for index in used if paints[index].colour == _BLACK), 0)
        marks = [index for index in used if index != background or paints[index].colour == _WHITE]
        return indices, {index: paints[index] for index in marks if paints[index].colour != _VOID}
    if len(image.getbands()) == 1:
        levels = np.array(image.convert("L") if image.mode == "1" else image)
        used = np.unique(levels[levels != 0]).tolist()
        return levels, {level: MaskPaint(int(level), (int(level),) * 3 if level < 256 else None) for level in used}
    pixels = np.array(image.convert("RGBA"))
    clear, levels = pixels[..., 3] == 0, pixels.view("<u4")[..., 0] & 0xFFFFFF
    if clear.any() and not clear.all():  # Strokes on a clear layer may be of any colour, black too.
        levels = np.where(clear, 0, levels if levels[~clear].any() else 0xFFFFFF)
    used = np.unique(levels[levels != 0])[: _MOST_LEVELS + 2].tolist()
    colours = {level: (level & 255, level >> 8 & 255, level >> 16) for level in used}
    paints = {level: MaskPaint(own[0] if len(set(own)) == 1 else None, own) for level, own in colours.items()}
    return levels, {level: paint for level, paint in paints.items() if paint.colour != _VOID}


def _has_soft_edges(levels: np.ndarray, paints: dict[int, MaskPaint]) -> bool:
    """Tell whether the levels below white are only the smoothed edge of the white, and not classes of their own."""
    import cv2

    white = next((level for level, paint in paints.items() if paint.colour == _WHITE), None)
    if white is None or len(paints) < 2:
        return False
    near = cv2.dilate((levels == white).view(np.uint8), np.ones((2 * _EDGE_PX + 1,) * 2, np.uint8))
    grey = np.isin(levels, [level for level in paints if level != white])
    return bool(near[grey].mean() > 0.9)
