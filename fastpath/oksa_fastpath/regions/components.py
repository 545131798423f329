"""Connected components of suspect and doubtful blocks, found row by row as the strips arrive."""

import numpy as np

from oksa_fastpath.kernels.compiled import allocating_kernel
from oksa_fastpath.kernels.union_find import find_root
from oksa_fastpath.regions.region import Region
from oksa_fastpath.regions.zones import Zone

# A block's entry in the forest. Only a root's bounds and count are kept up to date.
_PARENT, _TOP, _LEFT, _BOTTOM, _RIGHT, _SUSPECTS = range(6)
FOREST_FIELDS = 6
_SUSPECT = int(Zone.SUSPECT)


def close_regions(zones: np.ndarray, forest: np.ndarray, first: int, last: int, ended: bool) -> list[Region]:
    """Join block rows `first` to `last` to those above, and return the regions that can no longer grow.

    Blocks that touch at a corner are connected. A region needs a suspect block. `forest` is int32
    [rows, columns, FOREST_FIELDS], and carries the open regions from call to call.
    """
    blocks = forest.reshape(-1, FOREST_FIELDS)
    closed = _link_rows(zones, blocks, first, last, ended).tolist()
    return [Region(row, column, _cut_out(zones, blocks, root)) for root, row, column in closed]


@allocating_kernel
def _link_rows(zones: np.ndarray, blocks: np.ndarray, first: int, last: int, ended: bool) -> np.ndarray:
    """Return int64 [regions, 3]: the root, top row and left column of each region that has closed."""
    columns = zones.shape[1]
    closed, count = np.empty(((last - first + 1) * ((columns + 1) // 2), 3), np.int64), 0
    for row in range(first, last + ended):
        for column in range(columns if row < last else 0):
            if not zones[row, column]:
                continue
            own = row * columns + column
            new = blocks[own]
            new[_PARENT], new[_SUSPECTS] = own, zones[row, column] == _SUSPECT
            new[_TOP], new[_LEFT], new[_BOTTOM], new[_RIGHT] = row, column, row + 1, column + 1
            for y, x in (row, column - 1), (row - 1, column - 1), (row - 1, column), (row - 1, column + 1):
                if y < 0 or x < 0 or x == columns or not zones[y, x]:
                    continue
                other = find_root(blocks[:, _PARENT], y * columns + x)
                if other != own:
                    own, other = min(own, other), max(own, other)
                    kept, gone = blocks[own], blocks[other]
                    gone[_PARENT] = own
                    kept[_LEFT], kept[_RIGHT] = min(kept[_LEFT], gone[_LEFT]), max(kept[_RIGHT], gone[_RIGHT])
                    kept[_BOTTOM] = row + 1
                    kept[_SUSPECTS] += gone[_SUSPECTS]
        for column in range(columns if row else 0):
            if zones[row - 1, column]:
                root = find_root(blocks[:, _PARENT], (row - 1) * columns + column)
                if blocks[root, _BOTTOM] == row and blocks[root, _SUSPECTS]:
                    blocks[root, _SUSPECTS] = 0  # so that its other blocks in this row do not report it again
                    report = closed[count]
                    report[0], report[1], report[2] = root, blocks[root, _TOP], blocks[root, _LEFT]
                    count += 1
    return closed[:count]


@allocating_kernel
def _cut_out(zones: np.ndarray, blocks: np.ndarray, root: int) -> np.ndarray:
    top, left = blocks[root, _TOP], blocks[root, _LEFT]
    own = np.zeros((blocks[root, _BOTTOM] - top, blocks[root, _RIGHT] - left), np.uint8)
    for y in range(own.shape[0]):
        for x in range(own.shape[1]):
            zone = zones[top + y, left + x]
            if zone and find_root(blocks[:, _PARENT], (top + y) * zones.shape[1] + left + x) == root:
                own[y, x] = zone
    return own
