"""What the inspector asks of a kind of feature."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from oksa_fastpath.regions.region import FaceImage, Outline, Region


class BlockFeatures(NamedTuple):
    """The features of a face's blocks, as far as they have been extracted."""

    values: np.ndarray  # float32 [block rows, block columns, features]; those of blocks on the belt mean nothing
    lights: np.ndarray = np.empty(0)  # float32 [bands, channels]: the light that learned features are relative to


class FeatureStream(ABC):
    """Extracts the features of one face, band by band."""

    @abstractmethod
    def extract(self, image: FaceImage, first: int, last: int, values: np.ndarray) -> BlockFeatures:
        """Fill block rows `first` to `last` of `values`, which has a row for each that the image has begun.

        Both are multiples of the band, unless the face ends at `last`. The last block row and column may reach past
        the image. The result must not depend on how many rows the image holds beyond the extractor's lookahead.
        """


class Extractor(ABC):
    """A kind of feature, with its settings. Threads may share it, each with streams of its own."""

    block: int  # px a side
    band: int  # block rows that are extracted together
    lookahead: int  # pixel rows past a band that its features read
    names: list[str]  # of the block features
    # Each feature's weight in the distance when there are no labels to learn it from. None: one over its spread.
    salience: np.ndarray | None = None
    confidence_feature: int | None = None  # where a description holds the extractor's own belief in the defect

    @abstractmethod
    def stream(self, width: int) -> FeatureStream:
        """Begin a face that is `width` px wide."""

    @abstractmethod
    def outline(
        self, image: FaceImage, features: BlockFeatures, vectors: np.ndarray, regions: list[Region]
    ) -> tuple[list[Outline], np.ndarray]:
        """Return the regions' outlines, at least one each, and their descriptions as float32 [outlines, features].

        `vectors` holds the blocks' features in the detection map's space. Pixels and blocks may be read up to
        REGION_MARGIN blocks around a region.
        """

    @abstractmethod
    def description_names(self, dimensions: int) -> list[str]:
        """Return the names of a description's features, when the detection map's space has so many dimensions."""
