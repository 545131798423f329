"""Stage 5: the detection boundaries give each block a zone, and suspect blocks that touch become regions."""

import numpy as np

from oksa_fastpath.kernels.compiled import kernel
from oksa_fastpath.kernels.row_buffer import RowBuffer
from oksa_fastpath.pipeline.placement import PlacedBlocks
from oksa_fastpath.regions.components import FOREST_FIELDS, close_regions
from oksa_fastpath.regions.region import REGION_MARGIN, Region
from oksa_fastpath.regions.zones import Zone

_SUSPECT = int(Zone.SUSPECT)


class RegionFinder:
    """Finds the regions of one face. `painted` holds a Zone for each node of the detection map."""

    def __init__(self, painted: bytes, columns: int, room: int) -> None:
        self._zone_of = np.frombuffer(painted + bytes([Zone.SOUND]), np.uint8)  # BELT indexes the last
        self._zones = RowBuffer(np.uint8, columns, room=room)
        self._forest = RowBuffer(np.int32, columns, FOREST_FIELDS, room=room)

    def advance(self, blocks: PlacedBlocks, ended: bool) -> list[Region]:
        """Return the regions that have closed since the last call, and whose surroundings have arrived."""
        first, last = len(self._zones.rows), len(blocks.nodes) - (0 if ended else REGION_MARGIN)
        if last <= first and not ended:
            return []
        zones = self._zones.extend_to(last)
        _assign_zones(blocks.nodes, blocks.novelty, self._zone_of, first, zones)
        return close_regions(zones, self._forest.extend_to(last), first, last, ended)


def find_regions(blocks: PlacedBlocks, painted: bytes) -> list[Region]:
    """Run this stage on a whole face."""
    return RegionFinder(painted, *blocks.nodes.shape[::-1]).advance(blocks, ended=True)


@kernel
def _assign_zones(nodes: np.ndarray, novelty: np.ndarray, zone_of: np.ndarray, first: int, zones: np.ndarray) -> None:
    """zone = SUSPECT if novelty > 1, else the zone painted on the block's node"""
    for row in range(first, len(zones)):
        for column in range(zones.shape[1]):
            zones[row, column] = _SUSPECT if novelty[row, column] > 1 else zone_of[nodes[row, column]]
