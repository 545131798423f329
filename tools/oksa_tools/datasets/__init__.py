"""Folders of images, with labels in any of several formats, with masks, with verdicts, or with nothing."""

from oksa_fastpath.recipe.labels import Label
from oksa_tools.datasets.dataset import Dataset, Sample
from oksa_tools.datasets.formats.coco import write_coco
from oksa_tools.datasets.loading import load_dataset

__all__ = ["Dataset", "Label", "Sample", "load_dataset", "write_coco"]
