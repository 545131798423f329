"""The stages of the pipeline, set up for a recipe and a camera. Threads may share them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from oksa_fastpath.features import make_extractor
from oksa_fastpath.features.extractor import BlockFeatures, Extractor
from oksa_fastpath.features.settings import FeatureSettings
from oksa_fastpath.pipeline.block_features import extract_features
from oksa_fastpath.pipeline.intake import Intake
from oksa_fastpath.pipeline.measurement import Gauge
from oksa_fastpath.pipeline.placement import BlockPlacer, MapLookup, PlacedBlocks
from oksa_fastpath.pipeline.reading import Reader
from oksa_fastpath.pipeline.recognition import Candidate, Recogniser
from oksa_fastpath.pipeline.review import Review
from oksa_fastpath.pipeline.score import FaceScorer
from oksa_fastpath.pipeline.shape import PieceShape, ShapeFinder
from oksa_fastpath.pipeline.silhouette import find_silhouette
from oksa_fastpath.pipeline.visibility import VisibilityCheck
from oksa_fastpath.recipe.calibration import Calibration
from oksa_fastpath.recipe.recipe import Recipe
from oksa_fastpath.regions.belt import Belt
from oksa_fastpath.regions.readings import Readings
from oksa_fastpath.regions.region import FaceImage
from oksa_fastpath.result import SOUND, Defect, Face, PixelSize


@dataclass(frozen=True)
class ExtractorSpec:
    """The stages up to the block features, which training runs before there is a map."""

    settings: FeatureSettings
    belt: Belt | None
    channels: int
    calibration: Calibration | None = None

    @classmethod
    def of(cls, recipe: Recipe, calibration: Calibration | None = None) -> "ExtractorSpec":
        """Return the spec that a recipe was trained with."""
        return cls(recipe.features, recipe.belt, recipe.channels, calibration)

    @cached_property
    def intake(self) -> Intake:
        """The converter of pixels."""
        return Intake(self.channels, self.calibration)

    @cached_property
    def extractor(self) -> Extractor:
        """The extractor of these settings."""
        return make_extractor(self.settings, self.channels)

    def extract(self, pixels: np.ndarray) -> tuple[FaceImage, BlockFeatures]:
        """Run stages 1 to 3 on a whole face."""
        image = find_silhouette(self.belt, self.intake.convert(pixels))
        return image, extract_features(self.extractor, image)

    def place(self, pixels: np.ndarray, detection: MapLookup) -> PlacedBlocks:
        """Run stages 1 to 4 on a whole face. The result may refer to the memory of `pixels`."""
        image, features = self.extract(pixels)
        rows, width, _ = image.pixels.shape
        return BlockPlacer(detection, self.settings.block, width, rows).advance(image, features)

    def __reduce__(self) -> tuple[Any, ...]:
        # The spec travels to a cluster's workers without its compiled parts.
        return ExtractorSpec, (self.settings, self.belt, self.channels, self.calibration)


class Inspection(NamedTuple):
    """A finished face, with what the stages found on the way."""

    face: Face
    number: int  # of the face on its piece, from 0
    blocks: PlacedBlocks
    candidates: list[Candidate]  # those dismissed as sound too
    fragments: dict[Candidate, Defect]  # the others as measured, before they were joined, placed and reviewed
    readings: Readings
    shape: PieceShape


class Stages:
    """What every face of one camera is inspected with."""

    def __init__(self, recipe: Recipe, pixel_size: PixelSize | None, calibration: Calibration | None) -> None:
        self.spec = ExtractorSpec.of(recipe, calibration)
        self.detection = MapLookup(recipe.detection)
        self.zones = recipe.boundaries.detection
        self.recogniser = Recogniser(self.spec.extractor, recipe.recognition, recipe.boundaries, recipe.examples)
        self._scaled, pixel_size = pixel_size is not None, pixel_size or PixelSize(1.0, 1.0)
        self.gauge = Gauge(pixel_size, recipe.outline_margin, recipe.features.block, recipe.crack_joining)
        self.reader = Reader.of(recipe)
        self._shapes = ShapeFinder(recipe, pixel_size)
        self._visibility = VisibilityCheck(recipe)
        self.scorer = FaceScorer(recipe)
        self._review = Review(recipe, self.reader, self.gauge)

    def measure(self, image: FaceImage, candidates: list[Candidate], number: int) -> dict[Candidate, Defect]:
        """Return the defect that each candidate is, leaving out those that the recognition map dismisses."""
        return {
            candidate: self.gauge.measure(image, candidate, name, number)
            for candidate in candidates
            if (name := self.recogniser.class_of(candidate)) != SOUND
        }

    def conclude(
        self,
        number: int,
        blocks: PlacedBlocks,
        readings: Readings,
        candidates: list[Candidate],
        fragments: dict[Candidate, Defect],
    ) -> Inspection:
        """Run the stages that need the whole face, once all of its rows have passed the others."""
        image, shape = blocks.image, self._shapes.find(blocks.image, readings)
        defects = self.gauge.join(image, shape, fragments)
        fault = self._visibility.find_fault(image, readings, shape, has_defects=bool(defects))
        if fault is None:
            defects = self._review(image, readings, shape, defects, number)
        width, length = round(shape.width_mm, 3), round(shape.length_mm, 3)
        face = Face(defects=defects, width_mm=width, length_mm=length, fault=fault, scaled=self._scaled)
        face.score = self.scorer(blocks, candidates, defects)
        return Inspection(face, number, blocks, candidates, fragments, readings, shape)

    def prepare(self, image: FaceImage, readings: Readings) -> None:
        """Compile or load the kernels that a small face of noise does not reach, on a face that has been read."""
        self._visibility.prepare(image, readings)
        self._review.prepare(image, readings)
