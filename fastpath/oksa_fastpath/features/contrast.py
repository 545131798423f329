"""What classic and context features have in common: they outline a defect by its contrast."""

import numpy as np

from oksa_fastpath.features.extractor import BlockFeatures, Extractor
from oksa_fastpath.features.settings import ContrastTuning
from oksa_fastpath.regions.description import describe_outlines, description_names
from oksa_fastpath.regions.outline import outline_region
from oksa_fastpath.regions.region import FaceImage, Outline, Region


class ContrastExtractor(Extractor):
    """Outlines what stands out from a region's surroundings, and describes it by its shape and rings."""

    def __init__(self, block: int, tuning: ContrastTuning) -> None:
        self.block = block
        self._limits = tuning.threshold, tuning.noise_levels, tuning.least_blob

    def outline(
        self, image: FaceImage, features: BlockFeatures, vectors: np.ndarray, regions: list[Region]
    ) -> tuple[list[Outline], np.ndarray]:
        outlines = [each for region in regions for each in outline_region(image, region, self.block, self._limits)]
        return outlines, describe_outlines(image, vectors, outlines, self.block)

    def description_names(self, dimensions: int) -> list[str]:
        return description_names(dimensions)
