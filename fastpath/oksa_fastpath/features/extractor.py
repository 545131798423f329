"""What the inspector asks of a kind of feature."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from oksa_fastpath.regions.description import describe_outlines
from oksa_fastpath.regions.outline import outline_region
from oksa_fastpath.regions.region import Outline, Region


@dataclass(slots=True)
class View:
    """The rows of a face that have arrived, from its first."""

    pixels: np.ndarray  # uint8 [rows, width, channels], C order, calibrated
    spans: np.ndarray  # int32 [rows, 2]: the piece covers left <= x < right; (0, 0) in a row of belt
    features: np.ndarray  # float32 [block rows, block columns, features], as far as they are extracted
    vectors: np.ndarray = field(init=False)  # the same in the detection map's space, once they are placed on it
    memory: Any = None  # what the extractor carries from one band to the next


class Extractor(ABC):
    """Results must not depend on how many rows a view holds beyond those that `lookahead` asks for."""

    block: int  # px
    band: int  # block rows that are extracted together
    lookahead: int  # pixel rows past a band that its features read
    names: list[str]  # of the block features
    # Each feature's weight in the distance when there are no labels to learn it from. None: one over its spread.
    salience: np.ndarray | None = None
    confidence_feature: int | None = None  # where `describe` gives its own 0..1 belief in the defect

    @abstractmethod
    def extract(self, view: View, first: int, last: int) -> None:
        """Fill `view.features[first:last]`. Both are multiples of `band`, unless the face ends at `last`.

        The last block row and column may reach past the image. Features of blocks on the belt are not used.
        """

    def outline(self, view: View, regions: list[Region]) -> list[list[Outline]]:
        """Each region's outlines below block size: at least one, more where it holds several defects.

        May read pixels and features up to REGION_MARGIN blocks around the region.
        """
        return [outline_region(view.pixels, view.spans, region, self.block) for region in regions]

    def describe(self, view: View, outlines: list[Outline]) -> np.ndarray:
        """float32 [outlines, features] for the recognition map. May read as far as `outline`."""
        return describe_outlines(view.pixels, view.spans, view.vectors, outlines, self.block)
