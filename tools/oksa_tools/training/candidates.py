"""The suspected defects that given detection boundaries find in the training images."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from oksa_fastpath.detection import BlockNodes, Mapper, RegionFinder
from oksa_fastpath.features.extractor import View
from oksa_fastpath.maps import Map
from oksa_fastpath.regions.region import Outline
from oksa_tools.datasets import Label, Sample
from oksa_tools.evaluation import match
from oksa_tools.evaluation.matching import box_fits
from oksa_tools.training.blocks import SOUND
from oksa_tools.training.passes import Passes, Shot, Surveyor

_SHOTS = 5000  # small data sets are mirrored up to this many images
_BUDGET = 60_000  # candidates


class Box(NamedTuple):
    class_name: str
    bbox: tuple[int, int, int, int]


@dataclass(frozen=True)
class Finder:
    """The inspector up to its outlines, for use while there is no recognition map."""

    surveyor: Surveyor
    detection: Map

    @cached_property
    def mapper(self) -> Mapper:
        return Mapper(self.detection)

    def place(self, image: np.ndarray) -> BlockNodes:
        blocks = BlockNodes(self.surveyor(image), self.mapper)
        blocks.advance()
        return blocks

    def outlines(self, blocks: BlockNodes, zones: bytes) -> list[Outline]:
        regions = RegionFinder(blocks, zones).advance(blocks.survey.extracted, ended=True)
        found = self.surveyor.extractor.outline(blocks.survey.view, regions) if regions else []
        return [outline for parts in found for outline in parts]

    def __reduce__(self) -> tuple[Any, ...]:
        return Finder, (self.surveyor, self.detection)


@dataclass(frozen=True)
class Candidates:
    features: np.ndarray
    truth: np.ndarray  # SOUND, or a class counted from 1
    boundary: np.ndarray  # which of the boundaries found it first
    places: list[tuple[Shot, tuple[int, int, int, int]]]


def collect_candidates(
    samples: list[Sample], classes: list[str], finder: Finder, boundaries: list[bytes], passes: Passes
) -> Candidates | None:
    """Those of every boundary, so that the recognition map still fits after someone has moved it."""
    flips = list(product((False, True), repeat=2))[: max(1, _SHOTS // len(samples))]
    shots = [Shot(sample, *flip) for flip in flips for sample in samples]
    find = partial(_find, finder, classes, boundaries, max(_BUDGET // len(shots), 1))
    found = [
        (features, truth, boundary, (shot, bbox))
        for shot, own in zip(shots, passes.run("Finding defects", find, shots), strict=True)
        for features, truth, boundary, bbox in own
    ]
    if not found:
        return None
    features, truth, boundary, places = zip(*found, strict=True)
    return Candidates(np.array(features), np.array(truth), np.array(boundary), list(places))


def _find(
    finder: Finder, classes: list[str], boundaries: list[bytes], quota: int, shot: Shot
) -> list[tuple[np.ndarray, int, int, tuple[int, int, int, int]]]:
    image, labels = shot.read()
    blocks = finder.place(image)
    distinct: dict[tuple[int, ...], tuple[Outline, int]] = {}
    for number, zones in enumerate(boundaries):
        for outline in finder.outlines(blocks, zones):
            distinct.setdefault(outline.bbox, (outline, number))
    found = list(distinct.values())
    found = found[:: 1 + len(found) // (2 * quota + 1)]
    if not found:
        return []
    view, outlines = blocks.survey.view, [outline for outline, _ in found]
    features = finder.surveyor.extractor.describe(view, outlines)
    truth = _truth(labels, classes, outlines, view)
    return [(*row, number, outline.bbox) for *row, (outline, number) in zip(features, truth, found, strict=True)]


def _truth(labels: list[Label], classes: list[str], outlines: list[Outline], view: View) -> Iterator[int]:
    """The class of the label that each outline fits best, where it is on target at all."""
    size = view.pixels.shape[1], view.pixels.shape[0]
    boxes = [Box("", outline.bbox) for outline in outlines]
    on_target = match(labels, boxes, size).on_target
    fits = (
        box_fits(np.array([label.bbox for label in labels], float), np.array([box.bbox for box in boxes], float))
        if labels
        else None
    )
    for index, hit in enumerate(on_target):
        yield 1 + classes.index(labels[fits[:, index].argmax()].class_name) if hit and fits is not None else SOUND
