"""Label Studio's JSON: one file of tasks, each with an image and the annotations that people made of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from oksa_fastpath.errors import OksaError
from oksa_fastpath.images import MAX_PIXELS, is_image
from oksa_fastpath.recipe.labels import Label
from oksa_tools.datasets.dataset import UNNAMED
from oksa_tools.datasets.entries import Entry, Reading, blame
from oksa_tools.datasets.label_files import read_json
from oksa_tools.datasets.shapes import ellipse, joined, outlined, rectangle, regions, stroke


class _StudioValue(Struct, rename={"radius_x": "radiusX", "radius_y": "radiusY"}):
    """A region's geometry, in percent of the image, and its labels."""

    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    radius_x: float | None = None
    radius_y: float | None = None
    rotation: float = 0
    points: list[tuple[float, float]] | None = None
    rle: list[int] | None = None
    labels: list[str] = []
    rectanglelabels: list[str] = []
    polygonlabels: list[str] = []
    ellipselabels: list[str] = []
    keypointlabels: list[str] = []
    brushlabels: list[str] = []
    choices: list[str] = []

    @property
    def names(self) -> list[str]:
        """The labels, whichever tool gave them."""
        drawn = self.rectanglelabels + self.polygonlabels + self.ellipselabels + self.keypointlabels
        return self.labels + drawn + self.brushlabels

    @property
    def is_region(self) -> bool:
        """Whether it has a geometry of a kind that is read."""
        return self.x is not None or self.points is not None or self.rle is not None


class _StudioResult(Struct):
    id: str | int | None = None
    type: str = ""
    value: _StudioValue | None = None
    original_width: int | None = None
    original_height: int | None = None
    item_index: int | None = None


class _StudioAnnotation(Struct):
    result: list[_StudioResult] = []
    was_cancelled: bool = False
    ground_truth: bool = False


class _StudioTask(Struct):
    data: dict[str, Any]
    annotations: list[_StudioAnnotation] = []
    completions: list[_StudioAnnotation] = []  # their name before version 1.0


def read_label_studio(sources: Sequence[Path]) -> Reading:
    """Read Label Studio's own files. Each annotation of a task is an entry; a model's predictions are none."""
    reading = Reading()
    for source in sources:
        tasks: Any = read_json(source, list[_StudioTask] | _StudioTask, "Label Studio")  # type: ignore[arg-type]
        for count, task in enumerate(tasks if isinstance(tasks, list) else [tasks], 1):
            name = _image_of(task, f"{source}: task {count}")
            done = [each for each in task.annotations + task.completions if not each.was_cancelled]
            done = [each for each in done if each.ground_truth] or done
            reading.entries += [_entry(source, name, each) for each in done]
            if not done:
                reading.entries.append(Entry(source, (name,), title=source.stem, complete=False))
    return reading


def _image_of(task: _StudioTask, where: str) -> str:
    texts = [value for value in task.data.values() if isinstance(value, str)]
    images = {text for text in texts if is_image(Path(text)) or is_image(Path(text.partition("?")[0]))}
    if isinstance(named := task.data.get("image"), str):
        return named
    if len(images) != 1:
        raise OksaError(f"{where}: it names {len(images)} images; label one image in each task")
    return images.pop()


def _entry(source: Path, name: str, annotation: _StudioAnnotation) -> Entry:
    entry = Entry(source, (name,), title=source.stem)
    by_region: dict[object, list[tuple[_StudioResult, _StudioValue]]] = {}  # a region's label may be a result apart
    tags: list[str] = []
    for index, result in enumerate(annotation.result):
        if result.value and result.value.is_region:
            by_region.setdefault(result.id or index, []).append((result, result.value))
        elif result.value and result.type == "choices":
            tags += result.value.choices
        elif result.type not in ("relation", "textarea", "rating", "number", "datetime"):
            entry.complete = False  # Something was marked with a tool that is not read.
    for key, parts in by_region.items():
        (result, value), place = parts[0], f"region {key} of {name}"
        with blame(f"{source}: {place}"):
            if not (result.original_width and result.original_height):
                raise ValueError("it lacks original_width or original_height")
            entry.size = result.original_width, result.original_height
            names = [each for _, part in parts for each in part.names]
            entry.add(place, _label(names[0] if names else UNNAMED, value, *entry.size))
    entry.tag(tags)
    return entry


def _label(name: str, value: _StudioValue, width: int, height: int) -> Label | None:
    if value.rle is not None:
        return joined(regions(name, _brush_mask(value.rle, width, height)))
    across, along = width / 100, height / 100
    if value.points is not None:
        return outlined(name, [tuple((x * across, y * along) for x, y in value.points)])
    x, y = (value.x or 0) * across, (value.y or 0) * along
    if value.radius_x is not None and value.radius_y is not None:
        return ellipse(name, (x, y), (value.radius_x * across, value.radius_y * along), value.rotation)
    if value.width is not None and value.height is not None:  # It turns about its first corner.
        return rectangle(name, (x, y, value.width * across, value.height * along), value.rotation, (x, y))
    return stroke(name, ((x, y),))


def _brush_mask(data: list[int], width: int, height: int) -> np.ndarray:
    """Return the alpha of a brush's RGBA image as uint8 [height, width].

    The bytes are a stream of bits: the count of values, the bits of a value, and the bits of each of four kinds of
    length. Each run then says whether it repeats one value or lists them, its kind of length, its length and values.
    """
    bits, position = "".join(f"{byte:08b}" for byte in bytes(data)), 0

    def take(count: int) -> int:
        nonlocal position
        position += count
        if position > len(bits):
            raise ValueError("its brush strokes are cut short")
        return int(bits[position - count : position], 2)

    total, value_bits = take(32), take(5) + 1
    length_bits = [take(4) + 1 for _ in range(4)]
    if total != 4 * width * height or not 0 < width * height <= MAX_PIXELS or width < 0:
        raise ValueError("its brush strokes do not add up to the image's size")
    alpha, done = np.zeros(width * height, np.uint8), 0
    while done < total:
        repeats, end = take(1), done + take(length_bits[take(2)]) + 1
        if repeats:
            alpha[done // 4 : end // 4] = bool(take(value_bits))  # Every fourth value is an alpha.
        else:
            values = [bool(take(value_bits)) for _ in range(done, end)]
            alpha[done // 4 : end // 4] = values[(3 - done) % 4 :: 4]
        done = end
    return alpha.reshape(height, width)
