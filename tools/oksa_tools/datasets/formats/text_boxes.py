"""Three formats with a named box on each line of text: the VSB lumber set's, DOTA's and the Oulu wood set's."""

from collections.abc import Sequence
from pathlib import Path

from oksa_fastpath.recipe.labels import Label
from oksa_tools.datasets.dataset import pairs
from oksa_tools.datasets.entries import Entry, Reading, blame
from oksa_tools.datasets.label_files import number, read_lines
from oksa_tools.datasets.shapes import between, outlined


def read_lumber(sources: Sequence[Path]) -> Reading:
    """Read NAME_anno.txt for each image: a class, then left, top, right and bottom as fractions of the image."""
    reading = Reading()
    for source in sources:
        entry = Entry(source, (source.stem[: -len("_anno")],), fractions=True)
        for place, line in read_lines(source):
            with blame(f"{source}: {place}"):
                name, *sides = line.rsplit(maxsplit=4)
                if len(sides) < 4 or not all(-0.5 <= number(side) <= 1.5 for side in sides):
                    raise ValueError("a line of _anno.txt is 'class left top right bottom', in fractions of the image")
                entry.add(place, Label(name, between(*map(number, sides))))
        reading.entries.append(entry)
    return reading


def read_dota(sources: Sequence[Path]) -> Reading:
    """Read NAME.txt for each image, as Roboflow's oriented boxes are too: four corners in px, a class, a difficulty."""
    reading = Reading()
    for source in sources:
        entry = Entry(source, (source.name,))
        for place, line in read_lines(source):
            if not line.startswith(("imagesource:", "gsd:")):
                with blame(f"{source}: {place}"):
                    if len(fields := line.split()) < 9:
                        raise ValueError("a line of DOTA is 'x1 y1 x2 y2 x3 y3 x4 y4 class difficulty'")
                    name = " ".join(fields[8:-1] if len(fields) > 9 and fields[-1].isdecimal() else fields[8:])
                    entry.add(place, outlined(name, [pairs([number(field) for field in fields[:8]])]))
        reading.entries.append(entry)
    return reading


def read_oulu(sources: Sequence[Path]) -> Reading:
    """Read manlabel.txt, of all images: an image's name, then top, left, bottom and right in px, and a class."""
    entries: dict[tuple[Path, str], Entry] = {}
    for source in sources:
        for place, line in read_lines(source):
            with blame(f"{source}: {place}"):
                if len(fields := line.split()) != 6:
                    raise ValueError("a line of manlabel.txt is 'image top left bottom right class'")
                top, left, bottom, right = map(number, fields[1:5])
            entry = entries.setdefault((source, fields[0]), Entry(source, (fields[0],), title=source.stem))
            entry.add(place, Label(fields[5], between(left, top, right, bottom)))
    return Reading(list(entries.values()))
