"""Folders of images, with COCO, YOLO or Pascal VOC labels or with none."""

from oksa_tools.datasets.coco import write_coco
from oksa_tools.datasets.dataset import Dataset, Label, Sample
from oksa_tools.datasets.loading import load_dataset

__all__ = ["Dataset", "Label", "Sample", "load_dataset", "write_coco"]
