"""The types that pass between the stages that find and outline defects."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

PixelBox = tuple[int, int, int, int]  # x, y, width and height, in px
BlockBounds = tuple[float, float, float, float]  # left, top, right and bottom, in blocks

WHOLE_BOX = np.ones((1, 1), np.bool_)  # the mask of what fills its box
REGION_MARGIN = 3  # blocks around a region that have arrived before it is outlined


class FaceImage(NamedTuple):
    """A face's rows from its first, as far as it is settled where the piece lies in them."""

    pixels: np.ndarray  # uint8 [rows, width, channels], calibrated, in C order
    spans: np.ndarray  # int32 [rows, 2]: the piece covers left <= x < right; (0, 0) in a row of belt
    levels: np.ndarray  # int32 [rows]: the piece's brightness in grey levels; 0 in a row of belt
    # int32 [rows, 2]: the spans with their rims, and their notches not filled; left >= right in a row of belt
    edges: np.ndarray = np.empty((0, 2), np.int32)


@dataclass(slots=True)
class Region:
    """Connected suspect and doubtful blocks."""

    row: int  # of the first block of `zones`
    column: int
    zones: np.ndarray  # uint8 [rows, columns]: the Zone of each block; SOUND where it is not part of the region


@dataclass(slots=True)
class Outline:
    """One suspected defect, below block size."""

    region: Region
    bbox: PixelBox
    mask: np.ndarray  # bool, stretched over `bbox`; it may be coarser than the pixels
    fill: float = field(init=False)  # the share of the box that the mask covers

    def __post_init__(self) -> None:
        self.fill = int(np.count_nonzero(self.mask)) / self.mask.size


class Finding(NamedTuple):
    """A defect that the checks have found without the maps, before it is measured in mm."""

    name: str  # its class
    box: PixelBox
    mask: np.ndarray  # bool in C order, stretched over the box
    area: float  # px²
    across_mm: tuple[float, float] | None = None  # its place and width, where they are not those of the box
