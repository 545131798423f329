"""The one inspector behind the line, the command line, evaluation and the studio."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from oksa_fastpath.grading import grade
from oksa_fastpath.kernels.copying import copy_past_cache
from oksa_fastpath.pipeline.condition import condition
from oksa_fastpath.pipeline.detection import find_regions
from oksa_fastpath.pipeline.intake import Intake
from oksa_fastpath.pipeline.scan import FaceSizeEstimate, Scan
from oksa_fastpath.pipeline.stages import Inspection, Stages
from oksa_fastpath.recipe.calibration import Calibration
from oksa_fastpath.recipe.recipe import Recipe
from oksa_fastpath.regions.region import Region
from oksa_fastpath.regions.zones import Zone
from oksa_fastpath.result import Face, PixelSize, Result


class Inspector:
    """Inspects and grades pieces by one recipe. Threads may share it, each with scans of its own.

    Sizes in mm come from `pixel_size`, else from the recipe's. With neither they are px, and hold no limit in mm.
    A pixel size that is far from the recipe's raises OksaError.
    """

    def __init__(
        self, recipe: Recipe, pixel_size: PixelSize | None = None, calibration: Calibration | None = None
    ) -> None:
        recipe.check_pixel_size(pixel_size)
        self.recipe = recipe
        self.pixel_size = pixel_size or recipe.pixel_size or PixelSize(1.0, 1.0)
        self.stages = Stages(recipe, pixel_size or recipe.pixel_size, calibration)
        self._face_sizes = defaultdict[int, FaceSizeEstimate](FaceSizeEstimate)  # An edge is smaller than a top.

    def inspect(self, image: np.ndarray) -> Result:
        """Grade a piece from one image: uint8, H x W x 3 (RGB) or H x W, with the piece travelling down it."""
        return self.grade([self.inspect_face(image).face])

    def inspect_face(self, image: np.ndarray, face: int = 0) -> Inspection:
        """Inspect a whole image as one face of a piece. The result may refer to the image's memory."""
        stages = self.stages
        blocks = stages.spec.place(image, stages.detection)
        candidates = stages.recogniser.find_candidates(blocks, find_regions(blocks, stages.zones))
        fragments = stages.measure(blocks.image, candidates, face)
        return stages.conclude(face, blocks, stages.reader.read(blocks.image), candidates, fragments)

    def begin(self, face: int = 0) -> Scan:
        """Begin a face whose rows are still to arrive. It gives the same result as `inspect_face`."""
        return Scan(self.stages, face, self._face_sizes[face])

    def grade(self, faces: Sequence[Face]) -> Result:
        """Grade a piece from all of its faces."""
        return grade(self.recipe.grading, list(faces), self.recipe.revision)

    def prepare(self) -> None:
        """Compile or load every kernel, so that the first piece is as quick as the rest."""
        stages, block, calibration = self.stages, self.recipe.features.block, self.stages.spec.calibration
        shape = (4 * block, self.recipe.channels) if calibration is None else calibration.dark.shape
        noise = np.random.default_rng(0).integers(0, 256, (4 * block, *shape), np.uint8)
        Intake(1).convert(np.zeros((1, 1, 3), np.uint8))
        copy_past_cache(noise, noise.copy())
        scan = self.begin()
        scan.feed(noise)
        scan.catch_up()
        blocks, readings = scan.inspection().blocks, scan.inspection().readings
        condition(blocks)
        stages.scorer.prepare(blocks)
        # Whatever the boundaries and the belt made of the noise, run the later stages on a piece with a defect.
        blocks.image.spans[:] = 0, shape[0]
        candidates = stages.recogniser.find_candidates(blocks, [Region(0, 0, np.full((1, 1), Zone.SUSPECT, np.uint8))])
        for candidate in candidates:
            candidate.novel = True
        face = stages.conclude(0, blocks, readings, candidates, stages.measure(blocks.image, candidates, 0)).face
        stages.prepare(blocks.image, readings)
        self.grade([Face(defects=face.defects, width_mm=1, length_mm=1)])
