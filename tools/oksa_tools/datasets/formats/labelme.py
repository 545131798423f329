"""labelme: one JSON file an image, as X-AnyLabeling and others write it too."""

import base64
import math
from collections import defaultdict
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from msgspec import Struct
from PIL import Image

from oksa_fastpath.recipe.labels import Label
from oksa_fastpath.result import SOUND
from oksa_tools.datasets.dataset import bounds
from oksa_tools.datasets.entries import Entry, Reading, blame
from oksa_tools.datasets.label_files import read_json
from oksa_tools.datasets.shapes import ellipse, joined, outlined, regions, stroke


class _LabelmeShape(Struct):
    label: str
    points: tuple[tuple[float, float], ...]
    shape_type: str | None = None
    group_id: int | str | None = None
    mask: str | None = None  # a PNG file in base 64


class _LabelmeFile(Struct, rename="camel"):
    shapes: list[_LabelmeShape]
    image_path: str
    image_width: float | None = None
    image_height: float | None = None
    flags: dict[str, Any] | None = None


def read_labelme(sources: Sequence[Path]) -> Reading:
    """Read labelme's own files."""
    return Reading([_entry(source) for source in sources])


def _entry(source: Path) -> Entry:
    file = read_json(source, _LabelmeFile, "labelme")
    written = PureWindowsPath(file.image_path)
    # A renamed file keeps its stale path, so the file's own name goes first if the two differ.
    names = (file.image_path,) if written.stem == source.stem else (source.stem + written.suffix, file.image_path)
    entry = Entry(source, names, (file.image_width or 0, file.image_height or 0))
    defects: dict[object, list[tuple[str, Label]]] = defaultdict(list)  # shapes of one class and group are one defect
    for index, shape in enumerate(file.shapes):
        place = f"shapes[{index}]"
        with blame(f"{source}: {place}"):
            label = None if shape.label == "__ignore__" else _label(shape)
        if label is None:
            entry.complete = False
        else:
            defects[index if shape.group_id is None else (shape.label, shape.group_id)].append((place, label))
    for parts in defects.values():
        entry.add(parts[0][0], joined([label for _, label in parts]))
    entry.tag(flag for flag, is_set in (file.flags or {}).items() if is_set)
    return entry


def _label(shape: _LabelmeShape) -> Label | None:
    name, points = SOUND if shape.label == "_background_" else shape.label, shape.points
    match (shape.shape_type or "polygon").strip().lower(), len(points):
        case _, 0:
            raise ValueError("the shape has no points")
        case "polygon" | "oriented_rectangle" | "rotation", _:
            return outlined(name, [points])
        case "rectangle", 2 | 4:
            return Label(name, bounds((points,)))
        case "circle", 2:
            radius = math.dist(*points)
            return ellipse(name, points[0], (radius, radius))
        case "line" | "linestrip" | "point", _:
            return stroke(name, points)
        case "mask", 2:
            left, top, _, _ = bounds((points,))
            return joined(regions(name, _decoded(shape.mask or ""), (int(left), int(top))))
    raise ValueError(f"a '{shape.shape_type}' of {len(points)} points outlines no defect")


def _decoded(mask: str) -> np.ndarray:
    try:
        return np.array(Image.open(BytesIO(base64.b64decode(mask)), formats=["PNG"]).convert("L"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError("its mask is damaged") from error
