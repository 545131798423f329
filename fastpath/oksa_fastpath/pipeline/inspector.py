"""The one inspector behind the line, the command line, evaluation and the studio."""

from collections.abc import Sequence

import numpy as np

from oksa_fastpath.features import make_extractor
from oksa_fastpath.features.extractor import View
from oksa_fastpath.grading import grade
from oksa_fastpath.kernels.copying import copy_past_cache
from oksa_fastpath.pipeline.condition import condition
from oksa_fastpath.pipeline.intake import Intake
from oksa_fastpath.pipeline.measurement import Gauge
from oksa_fastpath.pipeline.placement import Mapper
from oksa_fastpath.pipeline.scan import Candidate, Scan
from oksa_fastpath.pipeline.visibility import find_fault
from oksa_fastpath.recipe.calibration import Calibration
from oksa_fastpath.recipe.recipe import Recipe
from oksa_fastpath.regions.region import Region
from oksa_fastpath.regions.zones import Zone
from oksa_fastpath.result import Face, PixelSize, Result


class Inspector:
    """Judges pieces by one recipe. Threads may share it, each with scans of its own.

    Sizes in mm come from `pixel_size`, else from the recipe's, else a pixel counts as 1 mm.
    """

    def __init__(
        self, recipe: Recipe, pixel_size: PixelSize | None = None, calibration: Calibration | None = None
    ) -> None:
        self.recipe = recipe
        self.pixel_size = pixel_size or recipe.pixel_size or PixelSize(1.0, 1.0)
        self.gauge = Gauge(recipe.outline_margin, self.pixel_size)
        self._calibration = calibration
        self.intake = Intake(recipe.channels, calibration)
        self.extractor = make_extractor(recipe.features, recipe.channels)
        self.detector = Mapper(recipe.detection)
        self.recogniser = Mapper(recipe.recognition)
        self.expected_pixels = 0  # of the largest face of late: a scan reserves that much, rather than growing into it
        names = recipe.boundaries.class_names
        self._painted = [names[index] for index in recipe.boundaries.recognition]
        self._suspicion: list[float] = recipe.recognition.suspicion.astype(float).round(3).tolist()

    def inspect(self, image: np.ndarray) -> Result:
        """`image` is uint8, H x W x 3 (RGB) or H x W, with the piece travelling down it."""
        return self.grade([self.scan(image).finish()])

    def begin(self, face: int = 0) -> Scan:
        return Scan(self, face)

    def scan(self, image: np.ndarray, face: int = 0) -> Scan:
        """The finished scan of a whole image. It refers to the image's memory."""
        scan = self.begin(face)
        scan.take_whole(image)
        scan.finish()
        return scan

    def rejudge(self, earlier: Scan) -> Scan:
        """A finished scan, made with the same maps, under this recipe's boundaries."""
        scan = self.begin(earlier.face_number)
        scan.take_blocks(earlier)
        scan.finish()
        return scan

    def grade(self, faces: Sequence[Face]) -> Result:
        return grade(self.recipe.grading, list(faces), self.recipe.revision)

    def class_of(self, candidate: Candidate) -> str:
        return candidate.class_name(self._painted[candidate.node])

    def confidence_in(self, candidate: Candidate) -> float:
        """How likely it is to be a real defect, 0 to 1."""
        own = self.extractor.confidence_feature
        return self._suspicion[candidate.node] if own is None else round(float(candidate.features[own]), 3)

    def expect_like(self, view: View) -> None:
        rows, width, _ = view.pixels.shape
        self.expected_pixels = max(rows * width, self.expected_pixels * 15 // 16)

    def prepare(self) -> None:
        """Compile or load every kernel, so that the first piece is as quick as the rest."""
        block = self.extractor.block
        calibration = self._calibration
        shape = (4 * block, self.recipe.channels) if calibration is None else calibration.dark.shape
        image = np.random.default_rng(0).integers(0, 256, (4 * block, *shape), np.uint8)
        Intake(1).convert(np.zeros((1, 1, 3), np.uint8))
        copy_past_cache(image, image.copy())
        scan = self.begin()
        scan.feed(image)
        scan.finish()
        condition(scan)
        # Whatever the boundaries and the belt made of that image, run the later stages too.
        view = scan.view
        view.spans[:] = 0, shape[0]
        outlines = self.extractor.outline(view, [Region(0, 0, np.full((1, 1), Zone.SUSPECT, np.uint8))])[0]
        features = self.extractor.describe(view, outlines)
        self.recogniser.place(self.recogniser.embed(features))
        find_fault(view, np.zeros(1, np.int32), self.recipe.exposure, has_defects=False)
        self.grade([Face(defects=[self.gauge.measure(view, 0, outlines[0], 0, 0)], width_mm=1, length_mm=1)])
