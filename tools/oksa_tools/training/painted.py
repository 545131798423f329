"""Painting feeds learning: what a painted recipe finds in unlabelled images becomes their labels."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.regions.region import Outline
from oksa_fastpath.result import UNKNOWN
from oksa_tools.datasets import Dataset, Label, Sample
from oksa_tools.training.options import Progress, silent
from oksa_tools.training.passes import Passes


def label_by_painting(recipe: Recipe, dataset: Dataset, progress: Progress = silent) -> Dataset:
    """Return the data set with the recipe's findings as labels. Images that have labels keep them.

    An image with an unknown look, or that cannot be inspected, stays unlabelled.
    """
    samples = list(
        Passes(progress).run("Labelling by the painting", partial(_label, Inspector(recipe)), dataset.samples)
    )
    classes = list(dict.fromkeys([*recipe.boundaries.class_names[1:], *dataset.classes]))
    labelled = replace(dataset, samples=samples, classes=classes)
    if not labelled.labelled:
        raise OksaError("the painted recipe finds no defect in these images, so there is nothing to learn from")
    return labelled


def _label(inspector: Inspector, sample: Sample) -> Sample:
    if sample.labels is not None:
        return sample
    inspection = inspector.inspect_face(sample.read())
    named = [(defect.class_name, candidate.outline) for candidate, defect in inspection.fragments.items()]
    unknown = any(defect.class_name == UNKNOWN for defect in inspection.face.defects)
    if inspection.face.fault or (sample.flawed and not named) or unknown:
        return sample
    labels = [_as_label(name, outline) for name, outline in named]
    return replace(sample, labels=labels, flawed=False, flaw_class=None, complete=True)


def _as_label(name: str, outline: Outline) -> Label:
    x, y, width, height = outline.bbox
    mask = cv2.resize(outline.mask.astype(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(x, y))
    return Label(
        name, outline.bbox, tuple(tuple(map(tuple, each[:, 0].tolist())) for each in contours if len(each) > 2)
    )
