"""YOLO: one text file an image, with a class number and a box or polygon, in fractions of the image, on each line."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from oksa_fastpath.recipe.labels import Label
from oksa_tools.datasets.dataset import pairs
from oksa_tools.datasets.entries import Entry, Reading, blame
from oksa_tools.datasets.formats.yolo_project import ProjectFinder, YoloProject
from oksa_tools.datasets.label_files import number, read_lines
from oksa_tools.datasets.shapes import outlined

_OVERHANG = 0.5  # Tools let a box reach past the edge; further out, the numbers are pixels.
_LINES_TO_TELL = 3  # So many polygons that all end in 1 end in a track's number, and not on the image's edge.

_Lines = dict[Path, list[tuple[str, list[str]]]]  # of each file: a line's place, and its fields


def read_yolo(sources: Sequence[Path], project: YoloProject | None = None) -> Reading:
    """Read YOLO's label files. `project` names the classes, in place of the file that would be found for them."""
    reading, find_project = Reading(), ProjectFinder()
    by_folder: dict[Path, _Lines] = defaultdict(dict)
    for source in sources:
        by_folder[source.parent][source] = [(at, line.partition("#")[0].split()) for at, line in read_lines(source)]
    by_custom = any(part.lower() == "labels" for folder in by_folder for part in folder.parts[-2:])
    numbered: set[int] = set()
    for folder, lines in by_folder.items():
        own = project or find_project(folder)
        names, tracked = own.names if own else {}, _has_track_numbers(lines)
        reading.classes += names.values()
        if own and own.is_export:
            reading.loses = "CVAT and Label Studio leave most shapes but boxes out of YOLO; export their own format"
        if own:
            by_custom &= own.source.parent != folder  # labelImg keeps its list there, and has no file for the unseen.
        for source, own_lines in lines.items():
            entry = Entry(source, (source.name,), fractions=True)
            for place, (first, *fields) in own_lines:
                with blame(f"{source}: {place}"):
                    index = _class_index(first, own if names else None)
                    shape = fields[:4] if own and own.has_keypoints else _without_extras(fields, tracked)
                    entry.add(place, _label(names.get(index, f"class_{index}"), shape))
                numbered |= set() if names else {index}
                by_custom &= len(shape) == len(fields) or bool(
                    own and own.has_keypoints
                )  # A model's silence is a guess.
            by_custom &= bool(own_lines)  # An exporter that writes empty files writes them for every good piece.
            reading.entries.append(entry)
    if numbered:
        reading.classes += [f"class_{index}" for index in sorted(numbered)]
        reading.notes.append("no data.yaml or classes.txt names the YOLO classes, so they are called class_0 and so on")
    reading.helpers = {source for source, each in find_project.projects.items() if each.names}
    reading.good_without_file = by_custom
    return reading


def _has_track_numbers(lines: _Lines) -> bool | None:
    """Tell whether lines end in a confidence and a track's number, which look like one more corner of a polygon.

    It is None if the lines are too few to tell.
    """
    even = [fields for own in lines.values() for _, fields in own if len(fields) > 6 and len(fields) % 2]
    if any(fields[-1].isdecimal() and number(fields[-1]) > 1 for fields in even):
        return True
    if not even or not all(fields[-1] == "1" and "1" not in fields[1:-1] for fields in even):
        return False
    return True if len(even) >= _LINES_TO_TELL or all(len(fields) == 7 for fields in even) else None


def _without_extras(fields: list[str], tracked: bool | None) -> list[str]:
    """Drop what Ultralytics writes after a shape: a confidence, a track's number, or both."""
    if len(fields) % 2:
        return fields[:-1] if len(fields) > 4 else fields
    if len(fields) > 4 and fields[-1].isdecimal():
        if tracked is None:
            raise ValueError("the last 1 could be a track's number, or a corner on the edge, which is written 1.0")
        return fields[:-2] if tracked else fields
    return fields


def _class_index(field: str, project: YoloProject | None) -> int:
    if not re.fullmatch(r"[0-9]+([.,]0*(e\+00)?)?", field):
        raise ValueError(f"'{field[:40]}' is not a class number; a line is 'class x y width height', with spaces")
    index = int(number(field))
    if project and index not in project.names:
        count = len(project.names)
        raise ValueError(f"class {index} is not among the {count} named in {project.source}, which count from 0")
    return index


def _label(name: str, fields: list[str]) -> Label:
    numbers = [number(field) for field in fields]
    if len(numbers) < 4:
        raise ValueError(f"{len(numbers)} numbers follow the class, but a box has 4 and a polygon 6 or more")
    if not all(-_OVERHANG <= each <= 1 + _OVERHANG for each in numbers):
        raise ValueError("coordinates must be fractions of the image, from 0 to 1")
    if len(numbers) > 4:
        return outlined(name, [pairs(numbers)])
    x, y, width, height = numbers
    return Label(name, (x - width / 2, y - height / 2, width, height))
