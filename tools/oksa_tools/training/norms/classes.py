"""The looks and the sizes of each class, from its labels."""

import math
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from oksa_fastpath.recipe.labels import box_window
from oksa_fastpath.recipe.norms import ClassNorms
from oksa_fastpath.regions.look_axes import OFF_PIECE
from oksa_fastpath.regions.looks import SPOT_ROWS
from oksa_fastpath.regions.probes import SPOT
from oksa_fastpath.regions.readings import RARE, STRETCH
from oksa_tools.datasets import Label, Sample
from oksa_tools.training.norms.faces import FaceSource, ReadFace
from oksa_tools.training.norms.surface import distances_from
from oksa_tools.training.passes import Passes, spread_over

_IMAGES = 100  # of each class, that give its looks
_QUANTILE = 0.99
_CUT_BY_THE_IMAGE = 0.8  # A defect that covers so much of its image's rows may have been of any length.
_CUT_SHARE = 0.02  # of a class's defects, from which it has no greatest length
_MARGIN = 4  # px around a label that belong to it, since its edge has looks of its own


class DefectLooks(NamedTuple):
    """What one labelled defect shows."""

    name: str
    looks: np.ndarray
    hole_area: float  # px²
    rare: float  # spots of rare looks within a stretch


def learn_classes(
    source: FaceSource, samples: list[Sample], names: list[str], rows: float, passes: Passes
) -> tuple[ClassNorms, ...]:
    """Return the norms of each of the named classes that has labels. A typical image has so many `rows`."""
    labels: dict[str, list[Label]] = {name: [] for name in names}
    showing: dict[str, list[int]] = {name: [] for name in names}
    for index, sample in enumerate(samples):
        for label in sample.labels or []:
            if label.class_name in labels:
                labels[label.class_name].append(label)
                showing[label.class_name].append(index)
    chosen = sorted({index for indices in showing.values() for index in spread_over(indices, _IMAGES)})
    by_sample = passes.run("Measuring the classes", partial(_measure_sample, source), [samples[k] for k in chosen])
    measured = [each for defects in by_sample for each in defects]
    return tuple(
        class_norms(labels[name], [each for each in measured if each.name == name], rows, taught=False)
        for name in names
        if labels[name]
    )


def class_norms(labels: list[Label], measured: list[DefectLooks], rows: float, taught: bool) -> ClassNorms:
    """Return the norms of some defects of one class. The fewer they are, the wider is the margin."""
    doubt, sizes = 1 / math.sqrt(len(labels)), np.array([(*label.bbox[2:], _area(label)) for label in labels])
    width, length, area = np.quantile(sizes, _QUANTILE, axis=0, method="higher").tolist()
    bounded = bool(np.mean(sizes[:, 1] >= _CUT_BY_THE_IMAGE * rows) < _CUT_SHARE)
    factor = 1.5 + 5 * doubt
    near = distances_from(np.concatenate([each.looks for each in measured])) <= (
        1.5 if taught else 1.5 + 3 / math.sqrt(len(measured))
    )
    rare = float(np.quantile([each.rare for each in measured], _QUANTILE))
    return ClassNorms(
        name=labels[0].class_name,
        looks=np.packbits(near).tobytes(),
        width=(1.5 * factor * width + 16) * bounded,
        length=(1.5 * factor * length + 16) * bounded,
        area=factor * (1 + doubt) * area + 256,
        hole_area=factor * max(each.hole_area for each in measured),
        most_rare=factor * (1 + doubt) * rare + 200,
        taught=taught,
    )


def measure_defect(source: FaceSource, face: ReadFace, looks: np.ndarray, label: Label) -> DefectLooks:
    """Measure a label on a face that has these looks. The result has each look once."""
    (rows, columns, _), window = face.image.pixels.shape, box_window(label.bbox, _MARGIN)
    mask = np.zeros((rows, columns), np.uint8)
    label.draw(mask)
    if not (looks.size and mask[window].size):
        return DefectLooks(label.class_name, np.empty(0, np.int32), 0.0, 0.0)
    mask[window] = cv2.dilate(mask[window], np.ones((2 * _MARGIN + 1, 2 * _MARGIN + 1), np.uint8))
    covered, hole_area = mask[::SPOT_ROWS, SPOT // 2 :: SPOT] > 0, 0.0
    spots = looks[covered[:, : looks.shape[1]]]
    rare = np.count_nonzero(face.reader.table.take(spots) >> 8 * RARE) * min(1.0, STRETCH / max(label.bbox[3], 1))
    if source.belt:
        (length, width), top = mask[window].shape, window[0].start
        box = window[1].start, top, width, length
        hole_area = face.reader.belt_mask(face.image, face.readings, box, on_piece=True).mean() * width * length
    return DefectLooks(label.class_name, np.unique(spots[spots != OFF_PIECE]), float(hole_area), float(rare))


def _area(label: Label) -> float:
    """Return a label's px² within a stretch."""
    _, _, width, length = label.bbox
    area = sum(cv2.contourArea(np.array(polygon, np.float32)) for polygon in label.polygons) or width * length
    return area * min(1, STRETCH / max(length, 1))


def _measure_sample(source: FaceSource, sample: Sample) -> list[DefectLooks]:
    face = source.read(sample.read())
    looks = face.looks()
    return [measure_defect(source, face, looks, label) for label in sample.labels or []]
