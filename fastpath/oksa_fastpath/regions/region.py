from dataclasses import dataclass, field

import numpy as np

Box = tuple[int, int, int, int]  # px: x, y, width, height

REGION_MARGIN = 3  # blocks around a region that have arrived before it is outlined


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
    bbox: Box
    mask: np.ndarray  # bool, stretched over `bbox`; it may be coarser than the pixels
    fill: float = field(init=False)  # the share of the box that the mask covers

    def __post_init__(self) -> None:
        self.fill = int(np.count_nonzero(self.mask)) / self.mask.size
