"""From a folder to a data set, whichever labels it holds."""

from pathlib import Path

from oksa_fastpath.errors import OksaError
from oksa_fastpath.images import is_image
from oksa_tools.datasets.coco import read_coco
from oksa_tools.datasets.dataset import Dataset, Sample
from oksa_tools.datasets.folder import Folder, Labelling
from oksa_tools.datasets.voc import read_voc
from oksa_tools.datasets.yolo import read_yolo


def load_dataset(path: str | Path) -> Dataset:
    """`path` is a folder of images with or without labels, a COCO file in such a folder, or one image."""
    path = Path(path)
    if not path.exists():
        raise OksaError(f"{path}: no such folder")
    if path.is_file() and is_image(path):
        return Dataset([Sample(path, None)], [])
    folder = Folder(path if path.is_dir() else path.parent)
    labelling = read_coco(folder, only=path) if path.is_file() else _find_labels(folder)
    samples = [Sample(image, labelling.labels.get(image)) for image in folder.images]
    return Dataset(samples, list(dict.fromkeys(labelling.classes)))


def _find_labels(folder: Folder) -> Labelling:
    for read in read_coco, read_voc, read_yolo:
        if (labelling := read(folder)).labels:
            return labelling
    return Labelling("none")
