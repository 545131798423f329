"""From a folder to a data set, whichever labels it holds."""

import os
from collections import defaultdict
from pathlib import Path
from statistics import median_high

from oksa_fastpath.errors import OksaError
from oksa_fastpath.images import image_size, is_image, natural_order
from oksa_fastpath.result import SOUND
from oksa_tools.datasets.coco import read_coco
from oksa_tools.datasets.dataset import Dataset, Label, Sample
from oksa_tools.datasets.folder import Folder, Labelling, read_bytes
from oksa_tools.datasets.voc import read_voc
from oksa_tools.datasets.yolo import read_yolo

# A label is debris, as a stray click or a speck in a traced mask leaves, when its longer side is below all three.
DEBRIS_PX = 12
DEBRIS_OF_IMAGE_WIDTH = 0.0043
DEBRIS_OF_USUAL_LABEL = 0.2

_NATIVE_FORMATS = {
    "CVAT": (b"<annotations>", b"<image"),
    "Label Studio": (b'"result"', b'"from_name"'),
    "labelme": (b'"shapes"', b'"imagePath"'),
}


def load_dataset(path: str | Path, labels: bool = True) -> Dataset:
    """Load a folder of images with or without labels, a COCO file with only the images it lists, or one image.

    With `labels` false, a folder's label files are not even read, so broken ones do no harm.
    """
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a cluster's workers run in folders of their own)
    if not path.exists():
        raise OksaError(f"{path}: no such folder")
    if path.is_file() and is_image(path):
        return Dataset([Sample(path, None)], [], source=path)
    if path.is_file() and path.suffix.lower() != ".json":
        raise OksaError(f"{path}: not a folder or a COCO file; give the folder that holds the images and labels")
    folder = Folder(_root_of(path))
    notes: list[str] = []
    if path.is_file():
        labelling = read_coco(folder, only=path)
    else:
        labelling = _find_labels(folder, notes) if labels else Labelling("none")
    images = sorted({*folder.images, *labelling.labels}, key=natural_order)
    if path.is_file():
        images = [image for image in images if image in labelling.labels]
    elif folder.root != path:
        images = [image for image in images if image.is_relative_to(path)]
        labelling.labels = {image: labelling.labels[image] for image in images if image in labelling.labels}
    if labelling.absent and not labelling.labels:
        raise OksaError(f"{labelling.absent[0]}: no image under {folder.root} has this name; add the labelled images")
    if not images:
        raise OksaError(f"{path}: holds no JPEG, PNG, BMP, TIFF or PPM image")
    if labelling.absent:
        notes.append(f"left out the labels of {len(labelling.absent)} missing images, such as {labelling.absent[0]}")
    if labelling.labels and (bare := [image for image in images if image not in labelling.labels]):
        notes.append(f"{len(bare)} of {len(images)} images are not labelled, such as {bare[0]}")
    names = {name.lower() for image in images if image.is_relative_to(path) for name in image.relative_to(path).parts}
    if "train" in names and (held := names & {"val", "valid", "test"}):
        notes.append(f"{path} holds both train and {min(held)}, and all are used; give one's folder to keep them apart")
    if not labels:
        return Dataset([Sample(image, None) for image in images], [], notes, path)
    _drop_debris(labelling.labels, notes)
    samples = [_sample(image, labelling) for image in images]
    return Dataset(samples, [name for name in dict.fromkeys(labelling.classes) if name != SOUND], notes, path)


def _sample(image: Path, labelling: Labelling) -> Sample:
    if (marks := labelling.labels.get(image)) is None:
        return Sample(image, None)
    labels = [label for label in marks if label.class_name != SOUND]
    sound, complete = tuple(label for label in marks if label.class_name == SOUND), image not in labelling.incomplete
    return Sample(image, labels if labels or complete else None, complete=complete, sound=sound)


def _root_of(path: Path) -> Path:
    """Exports keep `images` and `labels` or `annotations` side by side, so a part of one needs the folder above."""
    if path.is_file():
        return path.parent.parent if path.parent.name.lower() == "annotations" else path.parent
    for images in path, path.parent:
        if images.name.lower() in ("images", "jpegimages"):
            beside = {each.name.lower() for each in images.parent.iterdir()}
            if beside & {"labels", "annotations", "labels.json", "result.json"}:
                return images.parent
    return path


def _find_labels(folder: Folder, notes: list[str]) -> Labelling:
    """Where several formats label one image, the richest counts."""
    merged = Labelling("mixed")
    for read in read_coco, read_voc, read_yolo:
        found = read(folder)
        merged.absent += found.absent
        merged.incomplete |= found.incomplete
        if twice := found.labels.keys() & merged.labels.keys():
            notes.append(f"left out the {found.format} labels of {len(twice)} images that are also in another format")
        if len(twice) < len(found.labels):
            merged.labels = found.labels | merged.labels
            merged.classes += found.classes
            if good := [image for image in found.presumed_good if image not in merged.labels]:
                notes.append(f"{len(good)} images have no label file and count as good, such as {good[0]}")
                merged.labels |= {image: [] for image in good}
    if not merged.labels:
        _refuse_native_formats(folder)
    return merged


def _refuse_native_formats(folder: Folder) -> None:
    """Training as if there were no labels would be a silent loss."""
    for source in [*folder.with_suffix(".json"), *folder.with_suffix(".xml")]:
        data = read_bytes(source)
        for tool, marks in _NATIVE_FORMATS.items():
            if all(mark in data for mark in marks):
                raise OksaError(f"{source}: this is {tool}'s own format; export the labels as COCO, YOLO or Pascal VOC")


def _drop_debris(labelled: dict[Path, list[Label]], notes: list[str]) -> None:
    sizes = defaultdict(list)
    for labels in labelled.values():
        for label in labels:
            sizes[label.class_name].append(max(label.bbox[2:]))
    limits = {name: min(DEBRIS_PX, DEBRIS_OF_USUAL_LABEL * median_high(each)) for name, each in sizes.items()}

    def is_debris(label: Label, image: Path) -> bool:
        size = max(label.bbox[2:])
        return size < limits[label.class_name] and size < DEBRIS_OF_IMAGE_WIDTH * image_size(image)[0]

    dropped: list[Path] = []
    for image, labels in labelled.items():
        labelled[image] = [label for label in labels if not is_debris(label, image)]
        dropped += [image] * (len(labels) - len(labelled[image]))
    if dropped:
        notes.append(f"left out {len(dropped)} labels of a few pixels as debris, the first on {dropped[0]}")
