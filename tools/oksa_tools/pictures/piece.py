"""A graded piece: its image, its defects, and the grade with its reason."""

import textwrap

import numpy as np
from PIL import Image, ImageDraw

from oksa_fastpath.boundaries import Boundaries
from oksa_fastpath.result import Result
from oksa_tools.pictures.lettering import INK, PAPER, class_colours, font, ink_on

_ACCEPTED, _REJECTED, _NOT_INSPECTED = "#00664b", "#a33200", "#555555"
_MIN_WIDTH = 360  # px, for the words


def draw_piece(image: np.ndarray, result: Result, boundaries: Boundaries, unit: str = "mm") -> Image.Image:
    """The verdict stands below the image, so that positions in the picture are those in the image."""
    height, width = image.shape[:2]
    size, canvas_width = max(12, min(width, 8000) // 70), max(width, _MIN_WIDTH)
    verdict = f"{result.grade}: {'accept' if result.accept else 'reject'}" if result.inspected else result.grade
    lines = textwrap.wrap(result.reason, int((canvas_width - size) / (0.58 * size)))
    picture = Image.new("RGB", (canvas_width, height + round(size * (2.6 + 1.3 * len(lines)))), INK)
    picture.paste(Image.fromarray(image))
    draw = ImageDraw.Draw(picture)
    _draw_defects(draw, result, class_colours(boundaries), size, unit, canvas_width)
    banner = _NOT_INSPECTED if not result.inspected else _ACCEPTED if result.accept else _REJECTED
    draw.rectangle((0, height, *picture.size), banner)
    draw.text((size / 2, height + size * 0.4), verdict, PAPER, font(round(1.3 * size)))
    for number, line in enumerate(lines):
        draw.text((size / 2, height + size * (2.1 + 1.3 * number)), line, PAPER, font(size))
    return picture


def _draw_defects(
    draw: ImageDraw.ImageDraw, result: Result, colours: dict[str, str], size: int, unit: str, width: int
) -> None:
    """The defects that decided the grade have a heavier frame."""
    deciding = set(result.cause.defects if result.cause else ())
    for index, defect in enumerate(result.defects):
        x, y, box_width, box_height = defect.bbox
        colour, line = colours[defect.class_name], size // 12 * (3 if index in deciding else 2)
        draw.rectangle((x - line, y - line, x + box_width + line - 1, y + box_height + line - 1), None, colour, line)
        text = f" {defect.class_name} {defect.bbox_mm[2]:.0f}\N{MULTIPLICATION SIGN}{defect.bbox_mm[3]:.0f} {unit} "
        tag_width, tag_height = font(size).getlength(text), round(1.25 * size)
        left = max(min(x - line, width - tag_width), 0)
        top = y - line - tag_height if y >= line + tag_height else y + box_height + line
        draw.rectangle((left, top, left + tag_width, top + tag_height), colour)
        draw.text((left, top), text, ink_on(colour), font(size))
