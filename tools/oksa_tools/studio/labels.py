"""Correcting labels in bulk: every candidate on some recognition nodes gets one class."""

import dataclasses
from collections.abc import Collection, Sequence

import numpy as np
from msgspec.structs import replace

from oksa_fastpath import Inspector
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.labels import Box
from oksa_fastpath.result import SOUND, UNKNOWN
from oksa_tools.datasets import Dataset, Label, Sample
from oksa_tools.evaluation.matching import box_fits
from oksa_tools.parallel import parallel_map
from oksa_tools.studio.boards import printable
from oksa_tools.studio.library import Library
from oksa_tools.studio.painting import Painting
from oksa_tools.training import Progress
from oksa_tools.training.corrections import corrected_by

# A sample and a label are one defect above this intersection over union, so that a speck renames no large label.
SAME_DEFECT = 0.25


def best_fit(bbox: Box, boxes: Sequence[Box], least: float = 0) -> int | None:
    """Return the index of the box with the largest intersection over union with `bbox`, if that is above `least`."""
    fits = box_fits(np.array([bbox], float), np.array(boxes, float).reshape(-1, 4))[0]
    return int(fits.argmax()) if fits.max(initial=0) > least else None


def label_under(bbox: Box, labels: Sequence[Label], least_fit: float = 0) -> Label | None:
    """Return the label that fits the box best, if their intersection over union is above `least_fit`."""
    index = best_fit(bbox, [label.bbox for label in labels], least_fit)
    return None if index is None else labels[index]


def relabel(labels: Sequence[Label], samples: Sequence[Box], name: str) -> list[Label]:
    """Return one image's labels after the boxes in `samples` are given the class `name`.

    A sample's own label is renamed, or removed if the name is SOUND. A sample that touches no label becomes one.
    """
    own = [label_under(bbox, labels, SAME_DEFECT) for bbox in samples]
    if name == SOUND:
        return [label for label in labels if label not in own]
    renamed = [replace(label, class_name=name) if label in own else label for label in labels]
    return renamed + [Label(name, bbox) for bbox in samples if not label_under(bbox, labels)]


def correct(
    library: Library, painting: Painting, nodes: Collection[int], name: str, progress: Progress
) -> tuple[dict[str, list[Label]], list[OksaError]]:
    """Give every candidate on `nodes` the class `name`, in every image that can be used.

    Returns the new labels of each changed image by its correction's key, and why the other images could not be used.

    An image without labels first gets all its painted defects as labels, since any left out would count as sound. For
    the same reason it stays without labels if it has an unknown candidate on another node, or was not inspected.
    """
    inspector, samples = Inspector(painting.recipe), library.dataset.samples
    names = painting.recipe.boundaries.class_names

    def new_labels(index: int) -> list[Label] | OksaError | None:
        try:
            inspection = (library.held.get(index) or library.new_board(index)).inspect_face(inspector)
        except OksaError as error:
            return error
        boxes = [candidate.outline.bbox for candidate in inspection.candidates if candidate.node in nodes]
        if not boxes:
            return None
        old = library.labels(samples[index].address, painting)
        unnamed = any(
            inspector.stages.recogniser.class_of(each) == UNKNOWN and each.node not in nodes
            for each in inspection.candidates
        ) or any(each.class_name == UNKNOWN and each.node not in nodes for each in inspection.face.defects)
        if old is None and (unnamed or inspection.face.fault):
            return None
        painted = [Label(each.class_name, each.bbox) for each in inspection.face.defects if each.class_name in names]
        new = relabel(painted if old is None else old, boxes, name)
        return None if new == old else new

    corrections, faults = {}, []
    for index, outcome in enumerate(parallel_map(new_labels, range(len(samples)))):
        progress("Finding the samples in every image", index / len(samples))
        if isinstance(outcome, OksaError):
            faults.append(outcome)
        elif outcome is not None:
            corrections[library.correction_key(printable(str(samples[index].address)))] = _as_stored(outcome, painting)
    return corrections, faults


def _as_stored(labels: list[Label], painting: Painting) -> list[Label]:
    """Labels follow renamed classes when they are read. One of a class that has taken over an old name must not."""
    names = painting.label_names
    old_names = {name: label for label, name in names.items() if name in names}
    return [replace(label, class_name=old_names.get(label.class_name, label.class_name)) for label in labels]


def corrected_dataset(library: Library, painting: Painting, part: Dataset | None = None) -> Dataset:
    """Return the open data set, or a part of it, as the corrections, the examples and new class names leave it."""
    dataset, names = part or library.dataset, painting.label_names

    def corrected(sample: Sample) -> Sample:
        labels = library.labels(sample.address, painting)
        if labels is None:
            flaw_class = sample.flaw_class and names.get(sample.flaw_class, sample.flaw_class)
            return dataclasses.replace(
                sample, labels=library.marks(sample.address, painting) or None, flaw_class=flaw_class
            )
        return dataclasses.replace(sample, labels=labels, flawed=False, flaw_class=None, complete=True)

    classes = list(dict.fromkeys(names.get(name, name) for name in dataset.classes))
    return corrected_by(
        painting.recipe.examples,
        dataclasses.replace(dataset, samples=list(map(corrected, dataset.samples)), classes=classes),
    )
