"""The suspected defects that given detection boundaries find in the training images."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from oksa_fastpath.features.extractor import View
from oksa_fastpath.pipeline.placement import BlockNodes, Mapper, RegionFinder
from oksa_fastpath.recipe.maps import Map
from oksa_fastpath.regions.region import Box, Outline
from oksa_tools.datasets import Label, Sample
from oksa_tools.evaluation import match
from oksa_tools.evaluation.matching import box_fits
from oksa_tools.training.blocks import SOUND
from oksa_tools.training.passes import Passes, Shot, Surveyor

_SHOTS = 5000  # small data sets are mirrored up to this many images
_BUDGET = 60_000  # candidates


class Unnamed(NamedTuple):
    """An outline, as far as matching with labels needs it."""

    bbox: Box
    class_name: str = ""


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
    places: list[tuple[Shot, Box]]


def collect_candidates(
    samples: list[Sample], classes: list[str], finder: Finder, boundaries: list[bytes], passes: Passes
) -> Candidates | None:
    """Those of every boundary, so that the recognition map still fits after someone has moved it."""
    flips = list(product((False, True), repeat=2))[: max(1, _SHOTS // len(samples))]
    shots = [Shot(sample, *flip) for flip in flips for sample in samples]
    find = partial(_find, finder, classes, boundaries, max(_BUDGET // len(shots), 1))
    found = [
        (features, truth, (shot, bbox))
        for shot, own in zip(shots, passes.run("Finding defects", find, shots), strict=True)
        for features, truth, bbox in own
    ]
    if not found:
        return None
    features, truth, places = zip(*found, strict=True)
    return Candidates(np.array(features), np.array(truth), list(places))


def _find(
    finder: Finder, classes: list[str], boundaries: list[bytes], quota: int, shot: Shot
) -> list[tuple[np.ndarray, int, Box]]:
    image, labels = shot.read()
    blocks = finder.place(image)
    outlines = list({each.bbox: each for zones in boundaries for each in finder.outlines(blocks, zones)}.values())
    outlines = outlines[:: 1 + len(outlines) // (2 * quota + 1)]
    if not outlines:
        return []
    features = finder.surveyor.extractor.describe(blocks.survey.view, outlines)
    truth = _truth(labels, classes, outlines, blocks.survey.view)
    return list(zip(features, truth, (outline.bbox for outline in outlines), strict=True))


def _truth(labels: list[Label], classes: list[str], outlines: list[Outline], view: View) -> np.ndarray:
    """The class of the label that each outline fits best, where it is on target at all."""
    if not labels:
        return np.full(len(outlines), SOUND)
    on_target = match(labels, [Unnamed(each.bbox) for each in outlines], view.pixels.shape[1::-1]).on_target
    fits = box_fits(*(np.array([each.bbox for each in boxed], float) for boxed in (labels, outlines)))
    numbers = np.array([1 + classes.index(label.class_name) for label in labels])
    return np.where(on_target, numbers[fits.argmax(axis=0)], SOUND)
