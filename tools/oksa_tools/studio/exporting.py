"""Writes corrected labels where they harm no data set, and checks that they are read back onto the right images."""

from pathlib import Path

from oksa_fastpath.errors import OksaError
from oksa_tools.datasets import Dataset, load_dataset, write_coco
from oksa_tools.datasets.names import is_layout_folder
from oksa_tools.studio.restoring import unused_path

EXPORTS = "oksa-exports"  # No reader takes a folder of this name for the labels of the data set beside it.


def suggested_export(folder: Path) -> Path:
    """Return an unused path for the labels of this folder, outside the data set that it is a part of."""
    root = _data_set_of(folder)
    name = "-".join([root.stem, *folder.relative_to(root).parts])
    return unused_path(root.parent / EXPORTS / f"{name}.json")


def export_labels(dataset: Dataset, folder: Path, path: Path) -> int:
    """Write a new COCO file of the data set that was opened as `folder`, and return the number of its images."""
    if path.exists():
        raise OksaError(f"{path} exists already; choose another name")
    if path.suffix.lower() != ".json":
        raise OksaError("a COCO file's name ends in .json")
    if not any(sample.labels is not None for sample in dataset.samples):
        raise OksaError("no image has labels yet; pick some recognition nodes and use Label as")
    if path.parent.name == EXPORTS:
        path.parent.mkdir(exist_ok=True)
    write_coco(dataset, path)
    try:
        read_back = load_dataset(path, bit_depth=dataset.bit_depth).samples
        own = {sample.address.resolve() for sample in dataset.samples}
        if other := next((each for each in read_back if each.address.resolve() not in own), None):
            raise OksaError(f"they would be taken for those of {other.address}")
        root = _data_set_of(folder)
        for neighbour in {folder, root} if path.is_relative_to(root.parent) else ():
            load_dataset(neighbour, bit_depth=dataset.bit_depth)
    except OksaError as error:
        path.unlink()
        raise OksaError(f"the labels cannot go there, as then: {error}. Try {suggested_export(folder)}") from error
    return len(read_back)


def _data_set_of(folder: Path) -> Path:
    """Return the folder or, for a part such as `images` or `train`, the data set that holds it."""
    root = folder if folder.is_dir() else folder.parent
    while is_layout_folder(root.name):
        root = root.parent
    return root
