"""A graded piece: its faces, their defects, the cuts, and the grade with its reason."""

import textwrap
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from oksa_fastpath.pipeline.stages import Inspection
from oksa_fastpath.recipe.boundaries import Boundaries
from oksa_fastpath.regions.silhouette import piece_rows
from oksa_fastpath.result import Defect, Part, PixelSize, Result
from oksa_tools.evaluation.matching import box_fits
from oksa_tools.pictures.lettering import INK, PAPER, class_colours, font, ink_on

_ACCEPTED, _REJECTED, _NOT_INSPECTED = "#00664b", "#a33200", "#555555"
_PART = "#1f4e79"
_PARTS_LETTERS = 8  # the width of the parts' bars, in letters' heights
_SMALLEST_LETTERS = 8  # px
_MIN_WIDTH = 360  # px, to leave room for the text


class FaceView(NamedTuple):
    """A face's image, and how its rows lie along the piece."""

    pixels: np.ndarray  # uint8 [height, width] or [height, width, 3]
    leading_row: int = 0  # where the piece begins
    mm_per_row: float = 1.0
    title: str = ""

    @staticmethod
    def of(pixels: np.ndarray, inspection: Inspection, pixel_size: PixelSize, titled: bool = False) -> "FaceView":
        """Return the view of an inspected image. The title is its side or its number."""
        title = inspection.face.side or f"face {inspection.number + 1}"
        return FaceView(pixels, piece_rows(inspection.blocks.image.spans)[0], pixel_size.along, title * titled)


def draw_piece(faces: Sequence[FaceView], result: Result, boundaries: Boundaries, unit: str = "mm") -> Image.Image:
    """Draw the result on the piece's faces, side by side. `unit` names the unit of the defects' sizes.

    The parts stand to the right and the grade below, so that positions on the first face are those in its image. The
    other faces are moved and stretched to lie level with it.
    """
    first, colours = faces[0], class_colours(boundaries)
    height, widths = len(first.pixels), [face.pixels.shape[1] for face in faces]
    size = max(12, min(sum(widths), 8000) // 70)  # of the letters, in px
    lefts = list(accumulate((width + size for width in widths), initial=0))
    faces_width = lefts[-1] - size
    canvas_width = max(faces_width + _PARTS_LETTERS * size * bool(result.parts), _MIN_WIDTH)
    heading = f"{result.grade}: {'accept' if result.accept else 'reject'}" if result.inspected else result.grade
    heading += f", value {result.value:.2f}" if result.value else ""
    reason_rows = textwrap.wrap(result.reason, int((canvas_width - size) / (0.58 * size)))
    top = height + (round(1.5 * size) if any(face.title for face in faces) else 0)  # of the banner
    picture = Image.new("RGB", (canvas_width, top + round(size * (2.6 + 1.3 * len(reason_rows)))), INK)
    draw = ImageDraw.Draw(picture)

    for number, face in enumerate(faces):
        room = canvas_width if len(faces) == 1 and not result.parts else widths[number]
        stretch = face.mm_per_row / first.mm_per_row
        shift = first.leading_row - round(face.leading_row * stretch)
        panel = Image.new("RGB", (room, height), INK)
        rows = max(round(len(face.pixels) * stretch), 1)
        panel.paste(Image.fromarray(face.pixels).resize((widths[number], rows)), (0, shift))
        scale, offset = np.array([1, stretch, 1, stretch]), np.array([0, shift, 0, 0])
        deciding = set(result.cause.defects if result.cause else ())
        marks = [
            _Mark(defect, np.round(defect.bbox * scale + offset), index in deciding)
            for index, defect in enumerate(result.defects)
            if defect.face == number or len(faces) == 1
        ]
        _draw_defects(ImageDraw.Draw(panel), marks, colours, size, unit, panel.size)
        picture.paste(panel, (lefts[number], 0))
        draw.text((lefts[number] + size / 2, height + size * 0.15), face.title, PAPER, font(size))
    _draw_parts(draw, result.parts, first, faces_width, size)

    banner = _NOT_INSPECTED if not result.inspected else _ACCEPTED if result.accept else _REJECTED
    draw.rectangle((0, top, *picture.size), banner)
    draw.text((size / 2, top + size * 0.4), heading, PAPER, font(round(1.3 * size)))
    for number, text in enumerate(reason_rows):
        draw.text((size / 2, top + size * (2.1 + 1.3 * number)), text, PAPER, font(size))
    return picture


class _Mark(NamedTuple):
    defect: Defect
    box: np.ndarray  # x, y, width and height in the picture
    deciding: bool


def _draw_defects(
    draw: ImageDraw.ImageDraw, marks: list[_Mark], colours: dict[str, str], size: int, unit: str, room: tuple[int, int]
) -> None:
    """Frame and tag the defects; those that decided the grade more heavily. Frames come last, so no tag hides one."""
    thicknesses = [size // 12 * (3 if mark.deciding else 2) for mark in marks]
    frames = [mark.box + np.multiply((-1, -1, 2, 2), each) for mark, each in zip(marks, thicknesses, strict=True)]
    taken = np.array(frames, float).reshape(-1, 4)
    for (defect, *_), frame in zip(marks, frames, strict=True):
        lines, letters = tag_lines(defect, unit, size, room[0])
        line_height = round(1.25 * letters)
        tag = place_tag(frame, (max(map(font(letters).getlength, lines)), line_height * len(lines)), taken, room)
        taken, colour = np.vstack([taken, tag]), colours[defect.class_name]
        draw.rectangle(_corners(tag), colour)
        for number, text in enumerate(lines):
            draw.text((tag[0], tag[1] + number * line_height), text, ink_on(colour), font(letters))
    for mark, frame, thickness in zip(marks, frames, thicknesses, strict=True):
        draw.rectangle(_corners(frame), None, colours[mark.defect.class_name], thickness)


def tag_lines(defect: Defect, unit: str, size: int, width: int) -> tuple[list[str], int]:
    """Return the lines of a defect's tag, and the size of their letters, so that they fit a face of `width` px."""
    name, sizes = defect.class_name, f"{defect.bbox_mm[2]:.0f}\N{MULTIPLICATION SIGN}{defect.bbox_mm[3]:.0f} {unit}"
    lines = [f" {name} {sizes} "]
    if font(size).getlength(lines[0]) > width:
        lines = [f" {name} ", f" {sizes} "]
    while size > _SMALLEST_LETTERS and max(map(font(size).getlength, lines)) > width:
        size -= 1
    return lines, size


def _draw_parts(draw: ImageDraw.ImageDraw, parts: list[Part], face: FaceView, width: int, size: int) -> None:
    """Draw each cut across the faces, which are `width` px wide, and a bar for each part beside them."""
    for part in parts:
        start, end = (face.leading_row + place / face.mm_per_row for place in (part.start_mm, part.end_mm))
        draw.rectangle((width + size / 2, start, width + _PARTS_LETTERS * size, end), _PART)
        lines = part.grade, f"{part.end_mm - part.start_mm:g} mm", f"from {part.start_mm:g}", f"value {part.value:.2f}"
        draw.text((width + size, start + size / 2), "\n".join(lines), PAPER, font(size))
        for row in start, end:
            draw.line((0, row, width + _PARTS_LETTERS * size, row), PAPER, size // 6)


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
