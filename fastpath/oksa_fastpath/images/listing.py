"""Lists the files of a folder, and tells images by their names."""

import os
import re
from pathlib import Path

from oksa_fastpath.errors import OksaError

IMAGE_KINDS = "JPEG, PNG, BMP, TIFF, WebP or PPM"
_IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".pnm"})
_SYSTEM_NAMES = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "Thumbs.db", "desktop.ini"}
_NUMBER = re.compile(r"([0-9]+)")
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """Return a sort key that puts 2.png before 10.png."""
    runs = _NUMBER.split(str(path).casefold())
    return [int(run) if index % 2 else run for index, run in enumerate(runs)], str(path)


def spread_order(count: int) -> list[int]:
    """Return the indices of `count` images in an order whose every beginning is spread evenly over them all."""
    return sorted(range(count), key=lambda index: index * _GOLDEN_RATIO % 1)


def is_hidden(name: str) -> bool:
    """Tell by its name whether a file or folder is hidden, or is one that an operating system leaves about."""
    return name[0] == "." or name in _SYSTEM_NAMES


def list_files(folder: str | Path) -> list[Path]:
    """Return every file in and below a folder, in natural order, without the hidden ones."""

    def refuse(error: OSError) -> None:
        raise OksaError(f"{error.filename}: cannot list the folder: {error.strerror}") from error

    files: list[Path] = []
    seen: set[Path] = set()
    for name, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        parent = Path(name)
        if (real := parent.resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(each for each in folders if not is_hidden(each))
        files += [parent / each for each in names if not is_hidden(each)]
    return sorted(files, key=natural_order)


def is_image(path: Path) -> bool:
    """Tell by its name whether a file is an image of a kind that Oksa reads."""
    return path.suffix.lower() in _IMAGE_SUFFIXES


def list_images(folder: str | Path) -> list[Path]:
    """Return the images in and below a folder, in natural order. Raises `OksaError` if there is none."""
    images = [path for path in list_files(folder) if is_image(path)]
    if not images:
        raise OksaError(f"{folder}: holds no {IMAGE_KINDS} image")
    return images
