"""Option values that several commands take, as people type them."""

import os
import re
from pathlib import Path

from oksa_fastpath.errors import OksaError
from oksa_fastpath.result import PixelSize

_TIMES = re.compile(r"\s*[xX*\N{MULTIPLICATION SIGN}]\s*")


def check_recipe_output(output: Path) -> None:
    """Raise OksaError unless a recipe can be written there. Call it before the long work, which would be lost."""
    if output.is_dir():
        raise OksaError(f"{output} is a folder; name the recipe file, like {output / 'pine.oksa'}")
    if not (output.parent.is_dir() and os.access(output.parent, os.W_OK)):
        raise OksaError(f"cannot write {output}: the folder {output.parent} does not exist, or is not writable")


def parse_map_size(text: str) -> tuple[int, int]:
    """Parse a text like "18x12" into (columns, rows)."""
    try:
        columns, rows = map(int, _TIMES.split(text))
    except ValueError:
        raise OksaError(f"{text!r} is not a map's size; write columns x rows, like 18x12") from None
    return columns, rows


def parse_pixel_size(text: str) -> PixelSize:
    """Parse mm per pixel, like "0.28x0.69" (across, along) or one number for both. A decimal comma will do."""
    try:
        sizes = [float(size.replace(",", ".")) for size in _TIMES.split(text)]
        across, along = sizes * 2 if len(sizes) == 1 else sizes
        return PixelSize(across, along)
    except ValueError:
        raise OksaError(f"{text!r} is not mm per pixel; write across x along, like 0.28x0.69, or one number") from None
