"""Checks an entry's shapes against their image, and brings them into the px of the image as it is read."""

import math
import re

from oksa_fastpath.images import Header
from oksa_fastpath.recipe.labels import Box, Label, Polygon
from oksa_tools.datasets.dataset import bounds
from oksa_tools.datasets.entries import Entry, blame


def place_shapes(entry: Entry, image: str, header: Header) -> list[Label]:
    """Return the entry's labels on the image with this name and header, or raise OksaError."""
    size, stated = header.size, entry.size
    as_stored = bool(stated and all(stated) and stated != size)
    if stated and as_stored and stated != header.stored_size:
        with blame(entry.where):
            raise ValueError(f"labelled at {stated[0]:g} x {stated[1]:g} px, but {image} is {size[0]} x {size[1]}")
    labels = []
    for place, label in entry.shapes:
        with blame(f"{entry.source}: {place}"):
            if entry.fractions:
                label = _scaled(label, *size)
            elif as_stored and not entry.drawn_upright:
                label = _upright(label, header)
            elif as_stored and label.polygons:  # Label Studio scales a polygon's percentages by the stored size.
                label = _scaled(label, size[0] / size[1], size[1] / size[0])
            labels.append(_checked(label, size))
    return labels


def _scaled(label: Label, across: float, along: float) -> Label:
    x, y, width, height = label.bbox
    polygons = tuple(tuple((x * across, y * along) for x, y in polygon) for polygon in label.polygons)
    return Label(label.class_name, (x * across, y * along, width * across, height * along), polygons)


def _upright(label: Label, header: Header) -> Label:
    """Turn a label of a tool that ignored an EXIF tag which transposes the image."""
    (_, flip_rows, flip_columns), (columns, rows) = header.turn, header.size

    def turned(points: Polygon) -> Polygon:
        return tuple((columns - y if flip_columns else y, rows - x if flip_rows else x) for x, y in points)

    return Label(label.class_name, bounds((turned(_diagonal(label.bbox)),)), tuple(map(turned, label.polygons)))


def _diagonal(box: Box) -> Polygon:
    return (box[0], box[1]), (box[0] + box[2], box[1] + box[3])


def _checked(label: Label, size: tuple[int, int]) -> Label:
    name, box = label.class_name.replace("\xa0", " ").strip(), label.bbox
    if not math.isfinite(sum(box) + sum(sum(map(sum, polygon)) for polygon in label.polygons)):
        raise ValueError("a coordinate is not a number")
    if 0 < max(box) < 1:
        raise ValueError("the box is smaller than a pixel; its numbers must be pixels, not fractions")
    if not name:
        raise ValueError("the class has no name")
    if re.search(r"[\x00-\x1f\x7f]", name):
        raise ValueError(f"the class name {name!r} has a control character")
    if min(box[2:]) < 0:  # Some tools keep the direction of the drag.
        box = bounds((_diagonal(box),))
    left, top = max(box[0], 0), max(box[1], 0)
    right, bottom = min(box[0] + box[2], size[0]), min(box[1] + box[3], size[1])
    if right < left or bottom < top:
        shown = ", ".join(f"{number:g}" for number in box)
        raise ValueError(f"the box ({shown}) lies outside the image of {size[0]} x {size[1]} px")
    polygons = tuple(polygon for polygon in label.polygons if len(polygon) >= 3)
    return Label(name, (left, top, right - left, bottom - top), polygons)
