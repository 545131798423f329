"""YOLO: one text file an image, with a class number and a box or polygon, in fractions of the image, on each line."""

import re
from functools import cache
from pathlib import Path

import yaml

from oksa_fastpath.errors import OksaError
from oksa_tools.datasets.dataset import Label, bounds, pairs
from oksa_tools.datasets.folder import Canvas, Folder, Labelling, blame, read_bytes, read_text

_NAME_LISTS = ("classes.txt", "*.names", "_darknet.labels")
_LABEL_LINE = re.compile(rb"^\W{0,4}[\w.-]+([ \t,;]+-?[\d.][\d.eE+-]*){4}", re.MULTILINE)
_LEVELS_UP = 3  # from labels/train/1.txt to the folder with data.yaml
_OVERHANG = 0.5  # tools let a box reach past the edge; further out, the numbers are pixels


def read_yolo(folder: Folder) -> Labelling:
    """Read every YOLO label file in the folder."""
    labelling = Labelling("YOLO")
    names_near = cache(_names_near)
    texts = [(source, folder.image_for(source.name, source)) for source in folder.with_suffix(".txt")]
    # Cameras leave notes beside their images, so a text file is a label only among others that look like one.
    places = {source.parent for source, _ in texts if source.parent.name == "labels" or _looks_like_label(source)}
    numbered: dict[int, str] = {}
    for source, image in texts:
        if source.parent not in places and (image is None or read_bytes(source).strip()):
            continue
        if image is None:
            labelling.absent += [str(source)] * _looks_like_label(source)
            continue
        names, canvas = names_near(source.parent.absolute()), Canvas(image)
        labels = []
        for number, line in enumerate(read_text(source).splitlines(), 1):
            if fields := line.partition("#")[0].split():
                with blame(f"{source}: line {number}"):
                    index = _class_index(fields[0], names)
                    name = names[index] if names else numbered.setdefault(index, f"class_{index}")
                    labels.append(canvas.place(_label(name, fields[1:], *canvas.size)))
        labelling.add(image, labels, source)
    for place in sorted(places):
        labelling.classes += names_near(place.absolute()).values()
    labelling.classes += [name for _, name in sorted(numbered.items())]
    if all(labelling.labels.values()) and any("labels" in place.parts[-2:] for place in places):
        # Ultralytics' way, unless the exporter writes empty files. With labelImg, no file means not yet seen.
        folders = {image.parent for image in labelling.labels}
        labelling.presumed_good = [
            each for each in folder.images if each.parent in folders and each not in labelling.labels
        ]
    return labelling


def _looks_like_label(source: Path) -> bool:
    return bool(_LABEL_LINE.search(read_bytes(source)[:512].replace(b"\0", b"")))


def _class_index(field: str, names: dict[int, str]) -> int:
    if not re.fullmatch(r"[0-9]+(\.0*(e\+00)?)?", field):
        raise ValueError(f"'{field[:40]}' is not a class number; a line is 'class x y width height', with spaces")
    index = int(float(field))
    if names and index not in names:
        raise ValueError(f"class {index} is not among the {len(names)} named classes, which count from 0")
    return index


def _label(name: str, fields: list[str], width: int, height: int) -> Label:
    numbers = [float(field.replace(",", ".")) for field in fields]
    if len(numbers) < 4:
        raise ValueError(f"{len(numbers)} numbers follow the class, but a box has 4 and a polygon 6 or more")
    numbers = numbers[: len(numbers) // 2 * 2] if len(numbers) == 5 else numbers  # a fifth is a model's confidence
    if not all(-_OVERHANG <= number <= 1 + _OVERHANG for number in numbers):
        raise ValueError("coordinates must be fractions of the image, from 0 to 1")
    points = tuple((x * width, y * height) for x, y in pairs(numbers))
    if len(points) > 2:
        return Label(name, bounds((points,)), (points,))
    (x, y), (box_width, box_height) = points
    return Label(name, (x - box_width / 2, y - box_height / 2, box_width, box_height))


def _names_near(place: Path) -> dict[int, str]:
    for parent in [place, *place.parents][: _LEVELS_UP + 1]:
        for source in sorted([*parent.glob("*.yaml"), *parent.glob("*.yml")]):
            if names := _yaml_names(source):
                return names
        for pattern in _NAME_LISTS:
            for source in sorted(parent.glob(pattern)):
                return dict(enumerate(line.strip() for line in read_text(source).splitlines() if line.strip()))
    return {}


def _yaml_names(source: Path) -> dict[int, str]:
    if not re.search(rb"\bnames\W*:", read_bytes(source).replace(b"\0", b"")):
        return {}
    try:
        document = yaml.load(read_text(source), yaml.BaseLoader)  # every value stays text, `no` and `007` too
        names = document.get("names") if isinstance(document, dict) else None
        listed = names.items() if isinstance(names, dict) else enumerate(names if isinstance(names, list) else [])
        return dict(sorted((int(index), str.strip(name)) for index, name in listed))
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        raise OksaError(f"{source}: cannot read the class names: {error}") from error
