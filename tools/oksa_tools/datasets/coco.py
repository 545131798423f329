"""COCO: one JSON file of images, categories and annotations with boxes, polygons or run-length masks."""

import json
import os
from collections import defaultdict
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from oksa_fastpath.errors import OksaError
from oksa_fastpath.result import SOUND
from oksa_fastpath.storage import write_durably
from oksa_tools.datasets.dataset import Box, Dataset, Label, Polygon, Sample, bounds, pairs
from oksa_tools.datasets.folder import Canvas, Folder, Labelling, blame, read_bytes, read_text
from oksa_tools.datasets.masks import trace_runs

Id = int | str


class _CocoImage(Struct):
    id: Id
    file_name: str
    width: float | None = None
    height: float | None = None
    complete: bool = True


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


class _CocoFile(Struct):
    images: list[_CocoImage]
    annotations: list[_CocoAnnotation] = []
    categories: list[_CocoCategory] = []


def read_coco(folder: Folder, only: Path | None = None) -> Labelling:
    """Read every COCO file in the folder, or `only` that one."""
    labelling = Labelling("COCO")
    for source in [only] if only else folder.with_suffix(".json"):
        if only or _looks_like_coco(source):
            _read_file(source, folder, labelling)
    return labelling


def _looks_like_coco(path: Path) -> bool:
    data = read_bytes(path).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")  # whatever its encoding
    keys = b'"file_name"', b'"category_id"', b'"supercategory"'
    # A list is a file of detections. An empty file is an export that failed, which the user must hear of.
    return not data or (not data.startswith(b"[") and any(key in data for key in keys))


def _read_file(source: Path, folder: Folder, labelling: Labelling) -> None:
    try:
        file = msgspec.json.decode(read_text(source), type=_CocoFile, strict=False)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise OksaError(f"{source}: not a valid COCO file: {error}; export it again") from error
    names = {str(category.id): category.name.strip() for category in file.categories}
    by_image = defaultdict(list)
    for index, annotation in enumerate(file.annotations):
        by_image[str(annotation.image_id)].append((index, annotation))
    image_ids = {str(image.id) for image in file.images}
    if len(image_ids) < len(file.images) or len(names) < len(file.categories):
        raise OksaError(f"{source}: two images or two categories have the same id; export it again")
    if strays := by_image.keys() - image_ids:
        raise OksaError(f"{source}: an annotation names image {min(strays)}, which is not listed; export it again")

    for image in file.images:
        path = folder.image_for(image.file_name, source)
        if path is None:
            labelling.absent.append(f"{source}: {image.file_name}")
            continue
        with blame(f"{source}: {image.file_name}"):
            canvas = Canvas(path, (image.width or 0, image.height or 0))
        labels = []
        for index, annotation in by_image[str(image.id)]:
            with blame(f"{source}: annotations[{index}] of {image.file_name}"):
                if str(annotation.category_id) not in names:
                    raise ValueError(f"category {annotation.category_id} is not listed")
                labels.append(canvas.place(Label(names[str(annotation.category_id)], *_shape(annotation))))
        labelling.add(path, labels, source)
        if not image.complete:
            labelling.incomplete.add(path)

    used = {str(annotation.category_id) for annotation in file.annotations}
    parents = {category.supercategory for category in file.categories if category.supercategory != category.name}
    # Roboflow lists the project as a category of its own.
    labelling.classes += [name for key, name in names.items() if key in used or name not in parents]


def _shape(annotation: _CocoAnnotation) -> tuple[Box, tuple[Polygon, ...]]:
    if isinstance(annotation.segmentation, _CocoRuns):
        box, polygons = trace_runs(annotation.segmentation.counts, *annotation.segmentation.size)
    else:
        polygons = tuple(pairs(numbers) for numbers in annotation.segmentation or [] if numbers)
        box = bounds(polygons) if polygons else None
    if annotation.bbox and (any(annotation.bbox) or box is None):
        if len(annotation.bbox) != 4:
            raise ValueError("bbox is not [x, y, width, height]")
        x, y, width, height = annotation.bbox
        box = x, y, width, height
    if box is None:
        raise ValueError("it has neither a box nor a segmentation")
    return box, polygons


def write_coco(dataset: Dataset, path: str | Path) -> None:
    """Write the labelled samples. File names are relative to the folder of `path`."""
    path = Path(path)
    samples = [sample for sample in dataset.samples if sample.labels is not None or sample.sound]
    names = [*dataset.classes, *(label.class_name for sample in samples for label in _marks(sample))]
    categories = {name: number for number, name in enumerate(dict.fromkeys(names), 1)}
    images, annotations = [], []
    for number, sample in enumerate(samples, 1):
        width, height = sample.size()
        name = Path(os.path.relpath(sample.path, path.parent)).as_posix()
        images.append({"id": number, "file_name": name, "width": width, "height": height})
        if not sample.fully_labelled:
            images[-1]["complete"] = False
        for label in _marks(sample):
            outlines = [np.asarray(polygon, float) for polygon in label.polygons]
            annotations.append(
                {
                    "image_id": number,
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


def _marks(sample: Sample) -> list[Label]:
    return [*(sample.labels or []), *(replace(place, class_name=SOUND) for place in sample.sound)]


def _area(outline: np.ndarray) -> float:
    x, y = outline.T
    return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)
