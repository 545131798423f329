"""From samples to pictures: the working scale, and as many images as fit in memory."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.learned.light import light_of, shrink
from oksa_fastpath.features.learned_settings import MAX_SCALE, WORKING_BLOCK
from oksa_fastpath.pipeline.intake import Intake
from oksa_fastpath.pipeline.silhouette import find_silhouette
from oksa_fastpath.result import UNKNOWN
from oksa_tools.datasets import Sample
from oksa_tools.training.evidence import Evidence
from oksa_tools.training.learned.pictures import (
    BELT,
    FIRST_DEFECT,
    NO_CLASS,
    SOUND,
    UNLABELLED,
    UNSURE,
    Picture,
    label_mask,
)
from oksa_tools.training.passes import Passes, spread_over
from oksa_tools.training.scene import Scene

_SMALL_SIDE = 14  # working px: the shorter side of a smallish defect
_WORKING_WIDTH = 640  # px. An image is not shrunk to much less, since its texture would go and little time be saved.
_DEBRIS = 1.5  # working px: a label that is shorter both ways is a slip of the mouse
_MEMORY = 1_500_000_000  # bytes


def choose_scale(evidence: Evidence, width: int, block: int | None) -> int:
    """Return the image px to one working px: by the block if one is given, else by the defects and the `width`."""
    if block is not None:
        if block % WORKING_BLOCK or not WORKING_BLOCK <= block <= WORKING_BLOCK * MAX_SCALE:
            raise OksaError(
                f"the block is {block} px; learned features take a multiple of {WORKING_BLOCK}, "
                f"up to {WORKING_BLOCK * MAX_SCALE}"
            )
        return block // WORKING_BLOCK
    sides = [min(label.bbox[2:]) for sample in evidence.samples for label in sample.labels or []]
    by_width = width / _WORKING_WIDTH
    scale = min(round(np.quantile(sides, 0.25) / _SMALL_SIDE), math.ceil(by_width)) if sides else round(by_width)
    return int(np.clip(scale, 1, MAX_SCALE))


def load_pictures(evidence: Evidence, scene: Scene, scale: int, passes: Passes) -> list[Picture]:
    """Load as many as fit in memory. Images with defects get three quarters of it or more, if they need that."""
    samples = evidence.samples
    size = np.mean([np.prod(sample.size()) for sample in spread_over(samples, 200)])
    room = max(int(_MEMORY * scale**2 / (size * (scene.channels + 1))), 2)
    telling, rest = ([each for each in samples if bool(each.defective or each.sound) == side] for side in (True, False))
    telling = spread_over(telling, room - min(len(rest), room // 4))
    chosen = telling + spread_over(rest, room - len(telling))
    pictures = list(passes.run("Reading the images", partial(_load, evidence, scene, scale), chosen))
    if any(sample.labels for sample in chosen) and not any(picture.marks for picture in pictures):
        raise OksaError(f"no labelled defect is larger than {_DEBRIS * scale:g} px; check the labels, and --block")
    return pictures


def _load(evidence: Evidence, scene: Scene, scale: int, sample: Sample) -> Picture:
    pixels = shrink(Intake(scene.channels).convert(sample.read()), scale)
    background = SOUND if sample.fully_labelled else UNSURE if sample.flawed else UNLABELLED
    spans, columns = find_silhouette(scene.belt, pixels).spans, np.arange(pixels.shape[1], dtype=np.int32)
    owners = np.where((spans[:, :1] <= columns) & (columns < spans[:, 1:]), np.uint8(background), np.uint8(BELT))
    picture, classes = Picture(pixels, light_of(pixels), owners, background=background), evidence.classes
    if sample.flawed:
        picture = replace(picture, flaw_number=classes.index(sample.flaw_class) if sample.flaw_class else NO_CLASS)
    proposals = evidence.proposals.get(sample.address, [])
    for label in proposals:
        if label.class_name == UNKNOWN:
            owners[label_mask(label, scale, owners.shape)] = UNSURE
    picture = picture.with_labels(
        [each for each in proposals if each.class_name != UNKNOWN], scale, classes, "proposal"
    )
    labels = [label for label in sample.labels or [] if max(label.bbox[2:]) >= _DEBRIS * scale]
    picture = picture.with_labels(labels, scale, classes, "label", evidence.weight_of(sample))
    for label in sample.sound:
        picture.owners[label_mask(label, scale, owners.shape) & (picture.owners < FIRST_DEFECT)] = SOUND
    boxes = [(x / scale, y / scale, w / scale, h / scale) for x, y, w, h in (label.bbox for label in sample.sound)]
    return replace(picture, shown_sound=boxes, is_fresh=evidence.is_fresh(sample))
