"""The font and the colours that the pictures share."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PIL import ImageColor, ImageFont

from oksa_fastpath.recipe.boundaries import Boundaries
from oksa_fastpath.result import MISSING, UNKNOWN

PAPER, INK = "#ffffff", "#1c1c1c"
MISSING_COLOUR, UNKNOWN_COLOUR = "#00e5ff", "#ff00ff"


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """Return Matplotlib's DejaVu Sans at `size` px. Pillow's own font lacks the letters of most languages."""
    package = find_spec("matplotlib")
    assert package and package.origin
    return ImageFont.truetype(Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)


def class_colours(boundaries: Boundaries) -> dict[str, str]:
    """Return the colour of each class name, the built-in ones included."""
    return {MISSING: MISSING_COLOUR, UNKNOWN: UNKNOWN_COLOUR} | {each.name: each.colour for each in boundaries.classes}


def ink_on(colour: str) -> str:
    """Return the text colour, dark or white, that can be read on this background."""
    return INK if ImageColor.getcolor(colour, "L") > 140 else PAPER  # type: ignore[operator]
