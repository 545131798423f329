"""A graded piece: its image, its defects, and the grade with its reason."""

import textwrap

import numpy as np
from PIL import Image, ImageDraw

from oksa_fastpath.recipe.boundaries import Boundaries
from oksa_fastpath.result import Result
from oksa_tools.evaluation.matching import box_fits
from oksa_tools.pictures.lettering import INK, PAPER, class_colours, font, ink_on

_ACCEPTED, _REJECTED, _NOT_INSPECTED = "#00664b", "#a33200", "#555555"
_MIN_WIDTH = 360  # px, to leave room for the text


def draw_piece(image: np.ndarray, result: Result, boundaries: Boundaries, unit: str = "mm") -> Image.Image:
    """Draw the result on its image, which is uint8 [height, width] or [height, width, 3].

    The grade stands below the image, so that positions in the picture are those in the image. `unit` names the unit of
    the defects' sizes.
    """
    height, width = image.shape[:2]
    size = max(12, min(width, 8000) // 70)  # of the letters, in px
    canvas_width = max(width, _MIN_WIDTH)
    heading = f"{result.grade}: {'accept' if result.accept else 'reject'}" if result.inspected else result.grade
    reason_rows = textwrap.wrap(result.reason, int((canvas_width - size) / (0.58 * size)))
    picture = Image.new("RGB", (canvas_width, height + round(size * (2.6 + 1.3 * len(reason_rows)))), INK)
    picture.paste(Image.fromarray(image))
    draw = ImageDraw.Draw(picture)
    _draw_defects(draw, result, class_colours(boundaries), size, unit, (canvas_width, height))
    banner = _NOT_INSPECTED if not result.inspected else _ACCEPTED if result.accept else _REJECTED
    draw.rectangle((0, height, *picture.size), banner)
    draw.text((size / 2, height + size * 0.4), heading, PAPER, font(round(1.3 * size)))
    for number, text in enumerate(reason_rows):
        draw.text((size / 2, height + size * (2.1 + 1.3 * number)), text, PAPER, font(size))
    return picture


def _draw_defects(
    draw: ImageDraw.ImageDraw, result: Result, colours: dict[str, str], size: int, unit: str, room: tuple[int, int]
) -> None:
    """Frame and tag the defects; those that decided the grade more heavily. Frames come last, so no tag hides one."""
    deciding = set(result.cause.defects if result.cause else ())
    thicknesses = [size // 12 * (3 if index in deciding else 2) for index in range(len(result.defects))]
    frames = [
        np.add(defect.bbox, (-thickness, -thickness, 2 * thickness, 2 * thickness))
        for defect, thickness in zip(result.defects, thicknesses, strict=True)
    ]
    taken = np.array(frames, float).reshape(-1, 4)
    for defect, frame in zip(result.defects, frames, strict=True):
        text = f" {defect.class_name} {defect.bbox_mm[2]:.0f}\N{MULTIPLICATION SIGN}{defect.bbox_mm[3]:.0f} {unit} "
        tag = place_tag(frame, (font(size).getlength(text), round(1.25 * size)), taken, room)
        taken, colour = np.vstack([taken, tag]), colours[defect.class_name]
        draw.rectangle(_corners(tag), colour)
        draw.text((tag[0], tag[1]), text, ink_on(colour), font(size))
    for defect, frame, thickness in zip(result.defects, frames, thicknesses, strict=True):
        draw.rectangle(_corners(frame), None, colours[defect.class_name], thickness)


def place_tag(frame: np.ndarray, size: tuple[float, float], taken: np.ndarray, room: tuple[int, int]) -> np.ndarray:
    """Return a box of `size` beside the frame that covers least of the `taken` boxes [count, 4], preferably above it.

    Boxes are (x, y, width, height) in px. `size` and `room`, which is the picture's size, are (width, height).
    """
    (x, y, width, height), (wide, high) = frame, size
    places = [(left, top) for top in (y - high, y + height) for left in (x, x + width - wide)]
    corners = np.array([*places, (x + width, y), (x - wide, y)], float).clip(0, np.subtract(room, size).clip(0))
    boxes = np.c_[corners, np.tile(size, (len(corners), 1))]
    return np.asarray(boxes[box_fits(boxes, taken).sum(axis=1).argmin()])


def _corners(box: np.ndarray) -> list[float]:
    x, y, width, height = box.tolist()
    return [x, y, x + width - 1, y + height - 1]
