"""COCO: one JSON file of images, categories and annotations with boxes, polygons or run-length masks."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.labels import Label
from oksa_fastpath.result import SOUND
from oksa_fastpath.storage import write_durably
from oksa_tools.datasets.dataset import Dataset, Sample, pairs
from oksa_tools.datasets.entries import Entry, Reading, blame
from oksa_tools.datasets.label_files import number, read_json
from oksa_tools.datasets.shapes import joined, mask_of_runs, outlined, rectangle, regions
from oksa_tools.datasets.verdicts import NameVerdict

Id = int | str


class _CocoImage(Struct):
    id: Id
    file_name: str
    width: float | None = None
    height: float | None = None
    # These four are Oksa's own, and are as in `Sample`.
    page: int | None = None
    complete: bool = True
    flawed: bool = False
    flaw_class: str | None = None


class _CocoCategory(Struct):
    id: Id
    name: str
    supercategory: str | None = None


class _CocoRuns(Struct):
    counts: list[int] | str
    size: tuple[int, int]


class _CocoAnnotation(Struct):
    image_id: Id
    category_id: Id
    bbox: list[float] | None = None
    segmentation: list[list[float]] | _CocoRuns | None = None
    attributes: Any = None  # CVAT's


class _CocoFile(Struct):
    images: list[_CocoImage]
    annotations: list[_CocoAnnotation] | None = None  # None in a mere list of images
    categories: list[_CocoCategory] = []
    info: Any = None


def read_coco(sources: Sequence[Path]) -> Reading:
    """Read COCO files."""
    reading = Reading()
    for source in sources:
        _read_file(source, reading)
    return reading


def _read_file(source: Path, reading: Reading) -> None:
    file = read_json(source, _CocoFile, "COCO")
    from_label_studio = isinstance(file.info, dict) and file.info.get("contributor") == "Label Studio"
    if from_label_studio:
        reading.loses = "Label Studio leaves brush strokes and choices out of COCO; export its own JSON"
    names = {str(category.id): category.name.strip() for category in file.categories}
    entries = {
        str(image.id): Entry(
            source,
            (image.file_name,),
            (image.width or 0, image.height or 0),
            title=source.stem,
            page=image.page,
            drawn_upright=from_label_studio,
            complete=image.complete and not image.flawed and file.annotations is not None,
            verdict=NameVerdict(False, image.flaw_class) if image.flawed else None,
        )
        for image in file.images
    }
    if len(entries) < len(file.images) or len(names) < len(file.categories):
        raise OksaError(f"{source}: two images or two categories have the same id; export it again")
    used = set()
    for index, annotation in enumerate(file.annotations or []):
        if (entry := entries.get(str(annotation.image_id))) is None:
            stray = annotation.image_id
            raise OksaError(f"{source}: an annotation names image {stray}, which is not listed; export it again")
        place, category = f"annotations[{index}] of {entry.names[0]}", str(annotation.category_id)
        with blame(f"{source}: {place}"):
            if category not in names:
                raise ValueError(f"category {category} is not listed")
            entry.add(place, _label(names[category], annotation))
        used.add(category)
    reading.entries += entries.values()
    parents = {category.supercategory for category in file.categories if category.supercategory != category.name}
    # Roboflow lists the project as a category of its own.
    reading.classes += [name for key, name in names.items() if key in used or name not in parents]


def _label(name: str, annotation: _CocoAnnotation) -> Label:
    if isinstance(runs := annotation.segmentation, _CocoRuns):
        lengths = _unpack(runs.counts) if isinstance(runs.counts, str) else runs.counts
        outline = joined(regions(name, mask_of_runs(lengths, *runs.size[::-1]).T))  # COCO's runs go down the columns.
    else:
        polygons = [pairs(numbers) for numbers in runs or [] if numbers]
        outline = outlined(name, polygons) if polygons else None
    if annotation.bbox and (any(annotation.bbox) or outline is None):
        if len(annotation.bbox) != 4:
            raise ValueError("bbox is not [x, y, width, height]")
        x, y, width, height = annotation.bbox
        if outline:  # A segmentation has been turned already, and its box with it.
            return replace(outline, bbox=(x, y, width, height))
        degrees = annotation.attributes.get("rotation") if isinstance(annotation.attributes, dict) else None
        return rectangle(name, (x, y, width, height), number(str(degrees or 0)))
    if outline is None:
        raise ValueError("it has neither a box nor a segmentation")
    return outline


def _unpack(text: str) -> list[int]:
    """Return the run lengths of a compressed mask. pycocotools would fill runs that stop short with stray memory.

    They are signed numbers in groups of 5 bits, a character each; from the fourth on, relative to the run two before.
    """
    runs: list[int] = []
    value = shift = 0
    for character in text:
        group = ord(character) - 48
        if not 0 <= group < 64 or shift > 40:
            raise ValueError("the run lengths of the mask are garbled")
        value |= (group & 0x1F) << shift
        shift += 5
        if not group & 0x20:
            if group & 0x10:
                value -= 1 << shift
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


def write_coco(dataset: Dataset, path: str | Path) -> None:
    """Write the samples of which anything is known. File names are relative to the folder of `path`."""
    path = Path(path)
    samples = [sample for sample in dataset.samples if sample.labels is not None or sample.sound or sample.flawed]
    names = [*dataset.classes, *(label.class_name for sample in samples for label in _marks(sample))]
    categories = {name: number for number, name in enumerate(dict.fromkeys(names), 1)}
    images, annotations = [], []
    for image_id, sample in enumerate(samples, 1):
        images.append({"id": image_id} | _image(sample, path.parent))
        for label in _marks(sample):
            outlines = [np.asarray(polygon, float) for polygon in label.polygons]
            annotations.append(
                {
                    "image_id": image_id,
                    "category_id": categories[label.class_name],
                    "bbox": [float(value) for value in label.bbox],
                    "area": sum(map(_area, outlines)) or float(label.bbox[2] * label.bbox[3]),
                    "iscrowd": 0,
                    "segmentation": [outline.ravel().tolist() for outline in outlines],
                }
            )
    document = {
        "info": {"description": "Oksa labels", "version": "1"},
        "images": images,
        "annotations": [{"id": number} | annotation for number, annotation in enumerate(annotations, 1)],
        "categories": [{"id": number, "name": name} for name, number in categories.items()],
    }
    try:
        write_durably(path, json.dumps(document).encode())
    except OSError as error:
        raise OksaError(f"{path}: cannot write the labels: {error.strerror}") from error


def _image(sample: Sample, folder: Path) -> dict[str, Any]:
    width, height = sample.size()
    image = {"file_name": Path(os.path.relpath(sample.path, folder)).as_posix(), "width": width, "height": height}
    own = {"page": sample.page, "flawed": sample.flawed, "flaw_class": sample.flaw_class}
    return image | ({} if sample.fully_labelled else {"complete": False}) | {key: own[key] for key in own if own[key]}


def _marks(sample: Sample) -> list[Label]:
    return [*(sample.labels or []), *(replace(place, class_name=SOUND) for place in sample.sound)]


def _area(outline: np.ndarray) -> float:
    x, y = outline.T
    return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)
