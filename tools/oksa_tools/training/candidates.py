"""The suspected defects that given detection boundaries find in the training images."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress, product
from typing import Any, NamedTuple

import numpy as np

from oksa_fastpath.pipeline.detection import find_regions
from oksa_fastpath.pipeline.placement import MapLookup, PlacedBlocks
from oksa_fastpath.pipeline.stages import ExtractorSpec
from oksa_fastpath.recipe.maps import Map
from oksa_fastpath.regions.region import Outline, PixelBox
from oksa_tools.datasets import Label, Sample
from oksa_tools.evaluation import match
from oksa_tools.evaluation.matching import box_fits
from oksa_tools.training.blocks import SOUND
from oksa_tools.training.passes import Passes, TrainingImage

_IMAGES = 5000  # small data sets are mirrored up to this many images
_BUDGET = 60_000  # candidates


class Unnamed(NamedTuple):
    """An outline, as far as matching with labels needs it."""

    bbox: PixelBox
    class_name: str = ""


@dataclass(frozen=True)
class OutlineFinder:
    """The inspector's stages up to the outlines, for use while there is no recognition map."""

    spec: ExtractorSpec
    detection: Map

    @cached_property
    def _lookup(self) -> MapLookup:
        return MapLookup(self.detection)

    def place(self, pixels: np.ndarray) -> PlacedBlocks:
        """Place an image's blocks on the detection map."""
        return self.spec.place(pixels, self._lookup)

    def outlines(self, blocks: PlacedBlocks, zones: bytes) -> tuple[list[Outline], np.ndarray]:
        """Return the outlines that these detection boundaries give, and their descriptions."""
        if not (regions := find_regions(blocks, zones)):
            return [], np.empty(0)
        return self.spec.extractor.outline(blocks.image, blocks.features, blocks.vectors, regions)

    def __reduce__(self) -> tuple[Any, ...]:
        return OutlineFinder, (self.spec, self.detection)


@dataclass(frozen=True)
class Candidates:
    """Described outlines, one to a row."""

    features: np.ndarray  # float32 [candidates, features]
    truth: np.ndarray  # SOUND, or a class counted from 1
    places: list[tuple[TrainingImage, PixelBox]]

    def only(self, kept: np.ndarray) -> "Candidates":
        """Return those for which `kept` is true."""
        return Candidates(self.features[kept], self.truth[kept], list(compress(self.places, kept)))


def collect_candidates(
    samples: list[Sample], classes: list[str], finder: OutlineFinder, boundaries: list[bytes], passes: Passes
) -> Candidates | None:
    """Collect the candidates of each boundary, so that the recognition map still fits once that is moved."""
    flips = list(product((False, True), repeat=2))[: max(1, _IMAGES // len(samples))]
    images = [TrainingImage(sample, *flip) for flip in flips for sample in samples]
    find = partial(_find, finder, classes, boundaries, max(_BUDGET // len(images), 1))
    found = [
        (features, truth, (image, bbox))
        for image, own in zip(images, passes.run("Finding defects", find, images), strict=True)
        for features, truth, bbox in own
    ]
    if not found:
        return None
    features, truth, places = zip(*found, strict=True)
    return Candidates(np.array(features), np.array(truth), list(places))


def _find(
    finder: OutlineFinder, classes: list[str], boundaries: list[bytes], quota: int, image: TrainingImage
) -> list[tuple[np.ndarray, int, PixelBox]]:
    pixels, labels = image.read()
    blocks = finder.place(pixels)
    described: dict[PixelBox, np.ndarray] = {}
    for zones in boundaries:
        described |= {outline.bbox: vector for outline, vector in zip(*finder.outlines(blocks, zones), strict=True)}
    boxes = list(described)[:: 1 + len(described) // (2 * quota + 1)]
    truth = _truth(labels, classes, boxes, (pixels.shape[1], pixels.shape[0]))
    return [(described[box], number, box) for box, number in zip(boxes, truth, strict=True)]


def _truth(labels: list[Label], classes: list[str], boxes: list[PixelBox], size: tuple[int, int]) -> np.ndarray:
    """Return the class of the label that each box fits best, where it is on target at all."""
    if not (labels and boxes):
        return np.full(len(boxes), SOUND)
    on_target = match(labels, [Unnamed(box) for box in boxes], size).on_target
    fits = box_fits(np.array([label.bbox for label in labels], float), np.array(boxes, float))
    numbers = np.array([1 + classes.index(label.class_name) for label in labels])
    return np.where(on_target, numbers[fits.argmax(axis=0)], SOUND)
