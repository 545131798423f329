"""CVAT for images 1.1: one XML file of all the images of a task or a project, with every shape that CVAT draws."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from oksa_fastpath.recipe.labels import Label, Polygon
from oksa_tools.datasets.dataset import pairs
from oksa_tools.datasets.entries import Entry, Reading, blame
from oksa_tools.datasets.label_files import number, read_xml
from oksa_tools.datasets.shapes import between, ellipse, joined, mask_of_runs, outlined, rectangle, regions, stroke


def read_cvat(sources: Sequence[Path]) -> Reading:
    """Read CVAT's own files."""
    reading = Reading()
    for source in sources:
        root = read_xml(source)
        reading.classes += [(name.text or "").strip() for name in root.iterfind("meta/*/labels/label/name")]
        reading.entries += [_entry(source, image) for image in root.iterfind("image")]
    return reading


def _entry(source: Path, image: Any) -> Entry:
    # The export of a project keeps each image in the folder of its subset.
    entry = Entry(source, (image.get("name", ""),), title=image.get("subset") or source.stem)
    with blame(entry.where):
        entry.size = number(image.get("width", "0")), number(image.get("height", "0"))
    for shape in image:
        if shape.tag != "tag":
            place = f"line {shape.sourceline}"
            with blame(f"{source}: {place}"):
                for label in _labels(shape):
                    entry.add(place, label)
    entry.tag(tag.get("label", "") for tag in image.iterfind("tag"))
    return entry


def _labels(shape: Any) -> list[Label | None]:
    name, degrees = shape.get("label", ""), number(shape.get("rotation", "0"))

    def numbers(*keys: str) -> list[float]:
        return [number(shape.get(key)) for key in keys]

    match shape.tag:
        case "box":
            return [rectangle(name, between(*numbers("xtl", "ytl", "xbr", "ybr")), degrees)]
        case "ellipse":
            x, y, across, along = numbers("cx", "cy", "rx", "ry")
            return [ellipse(name, (x, y), (across, along), degrees)]
        case "polygon":
            return [outlined(name, [_points(shape)])]
        case "polyline":
            return [stroke(name, _points(shape))]
        case "points":
            return [stroke(name, (point,)) for point in _points(shape)]
        case "mask":
            left, top, width, height = map(int, numbers("left", "top", "width", "height"))
            mask = mask_of_runs([int(run) for run in shape.get("rle", "").split(",")], height, width)
            return [joined(regions(name, mask, (left, top)))]
    raise ValueError(f"a <{shape.tag}> outlines no defect")


def _points(shape: Any) -> Polygon:
    return pairs([number(each) for each in shape.get("points", "").replace(";", ",").split(",")])
