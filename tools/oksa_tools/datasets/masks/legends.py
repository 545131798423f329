"""Reads the files that say which class each colour or level of a mask stands for."""

import csv
import re
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from oksa_fastpath.errors import OksaError
from oksa_tools.datasets.entries import blame
from oksa_tools.datasets.label_files import FilesAbove, number, read_lines
from oksa_tools.datasets.masks.pixels import Colour, MaskPaint

_NOT_DEFECTS = {"background", "_background_", "void", "unlabeled", "unlabelled", "ignored"}


class Legend(NamedTuple):
    """The names of a mask's classes."""

    source: Path
    by_number: dict[int, str]
    by_colour: dict[Colour, str]

    def name(self, paint: MaskPaint, mask: Path) -> str | None:
        """Return the class of a paint in the file `mask`, or None if it is the background."""
        name = self.by_colour.get(paint.colour) if paint.colour else None
        if name is None and paint.number is not None:
            name = self.by_number.get(paint.number)
        defects = self.classes
        if name is None and paint.number == 255 and len(defects) == 1:  # a mask in black and white
            return defects[0]
        if name is None:
            shown = f"colour {paint.colour}" if paint.number is None else f"level {paint.number}"
            raise OksaError(f"{mask}: has the {shown}, for which {self.source} names no class; add it there")
        return None if name.lower() in _NOT_DEFECTS else name

    @property
    def classes(self) -> list[str]:
        """The names of the defects."""
        names = dict.fromkeys([*self.by_number.values(), *self.by_colour.values()])
        return [name for name in names if name.lower() not in _NOT_DEFECTS]


def _read_labelmap(legend: Legend) -> None:
    """Read CVAT's `name:red,green,blue:parts:actions`. A mask of levels numbers the lines from 0."""
    for index, (place, line) in enumerate(read_lines(legend.source)):
        with blame(f"{legend.source}: {place}"):
            name, colour, *_ = [*map(str.strip, line.split(":")), ""]
            legend.by_number[index] = name
            if colour:
                legend.by_colour[_colour(colour)] = name


def _read_label_colours(legend: Legend) -> None:
    """Read CamVid's `red green blue name`."""
    for place, line in read_lines(legend.source):
        with blame(f"{legend.source}: {place}"):
            *colour, name = line.split(maxsplit=3)
            legend.by_colour[_colour(" ".join(colour))] = name


def _read_class_names(legend: Legend) -> None:
    """Read labelme's list, which numbers the lines from 0."""
    legend.by_number.update(enumerate(line for _, line in read_lines(legend.source)))


def _read_pixel_values(legend: Legend) -> None:
    """Read Roboflow's `Pixel Value, Class`."""
    for place, line in read_lines(legend.source):
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=max(",;\t", key=line.count)))]
        if levels := [cell for cell in cells if re.fullmatch(r"[0-9][0-9.,eE+]*", cell)]:  # The heading has none.
            with blame(f"{legend.source}: {place}"):
                cells.remove(levels[0])
                if not any(cells):
                    raise ValueError("the class has no name")
                legend.by_number[int(number(levels[0]))] = next(filter(None, cells))


def _colour(text: str) -> Colour:
    if not (match := re.fullmatch(r"([0-9]{1,3})[,;\s]+([0-9]{1,3})[,;\s]+([0-9]{1,3})", text)):
        raise ValueError(f"{text[:40]!r} is not a colour, which is three whole numbers such as 128,0,0")
    return int(match[1]), int(match[2]), int(match[3])


def _read_specification(legend: Legend) -> None:
    """Read the lumber set's, in which a line `KEY=name` comes before a line `KEY=RRGGBB`."""
    values = [line.partition("=")[2].strip() for _, line in read_lines(legend.source) if "=" in line]
    for name, colour in pairwise(values):
        if re.fullmatch(r"[0-9A-Fa-f]{6}", colour):
            red, green, blue = bytes.fromhex(colour)
            legend.by_colour[red, green, blue] = name


_READERS = {
    "labelmap.txt": _read_labelmap,
    "label_colors.txt": _read_label_colours,
    "class_names.txt": _read_class_names,
    "_classes.csv": _read_pixel_values,
    "semantic map specification.txt": _read_specification,
}


def find_legends(folders: set[Path]) -> dict[Path, Legend]:
    """Return the nearest legend of each folder of masks that has one."""
    files, legends, read = FilesAbove(*_READERS), {}, {}
    for folder in folders:
        if source := next((each for own in files(folder) for each in own if each.name.lower() in _READERS), None):
            if source not in read:
                read[source] = Legend(source, {}, {})
                _READERS[source.name.lower()](read[source])
            if read[source].classes:
                legends[folder] = read[source]
    return legends
