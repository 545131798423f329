"""A region's outlines below block size: the pixels in it that stand out from its surroundings (thesis 2.2.2)."""

import numpy as np

from oksa_fastpath.boundaries import Zone
from oksa_fastpath.kernels.compiled import allocating_kernel, allocating_step
from oksa_fastpath.regions.components import FOREST_FIELDS, close_regions
from oksa_fastpath.regions.region import Box, Outline, Region

_SUSPECT = int(Zone.SUSPECT)
_MAX_CELLS = 48  # a side; a larger region is looked at more coarsely, which bounds its cost
_COARSE = 20  # blocks; in a longer region, a cell is too large to measure a small defect by
_THRESHOLD = 0.4  # of the region's strongest contrast
_NOISE = 8  # two levels in each of a cell's four pixels
_BRIGHT_WEIGHT = 0.5  # glare is more common than a bright defect
_ROUNDS = 3
_MINOR_PART = 0.25  # parts with less of the heaviest part's contrast are specks


def outline_region(pixels: np.ndarray, spans: np.ndarray, region: Region, block: int) -> list[Outline]:
    found = _outline(pixels, spans, region.zones, region.row, region.column, block)
    if max(region.zones.shape) > _COARSE:
        found = _look_closer(pixels, spans, region, block, found)
    return [Outline(region, bbox, mask) for bbox, mask in found] or [_whole_blocks(region, block, *pixels.shape[:2])]


def _look_closer(
    pixels: np.ndarray, spans: np.ndarray, region: Region, block: int, coarse: list[tuple[Box, np.ndarray]]
) -> list[tuple[Box, np.ndarray]]:
    """Keep the large outlines, and outline what they leave on its own, such as a knot beside a long crack."""
    found = [each for each in coarse if 4 * max(each[0][2:]) > max(region.zones.shape) * block]
    if not found:
        return coarse
    rest = region.zones.copy()
    for (x, y, width, height), _ in found:
        top, left = y // block - region.row - 1, x // block - region.column - 1
        bottom, right = (y + height) // block - region.row + 2, (x + width) // block - region.column + 2
        rest[max(top, 0) : bottom, max(left, 0) : right] = Zone.SOUND
    for part in close_regions(rest, np.empty((*rest.shape, FOREST_FIELDS), np.int32), 0, len(rest), ended=True):
        found += _outline(pixels, spans, part.zones, region.row + part.row, region.column + part.column, block)
    return found


def _whole_blocks(region: Region, block: int, height: int, width: int) -> Outline:
    rows, columns = region.zones.shape
    x, y = region.column * block, region.row * block
    return Outline(region, (x, y, min(columns * block, width - x), min(rows * block, height - y)), region.zones > 0)


@allocating_kernel
def _outline(
    pixels: np.ndarray, spans: np.ndarray, zones: np.ndarray, row: int, column: int, block: int
) -> list[tuple[Box, np.ndarray]]:
    pad = block // 2
    top, left = max(row * block - pad, 0), max(column * block - pad, 0)
    height = min((row + zones.shape[0]) * block + pad, pixels.shape[0]) - top
    width = min((column + zones.shape[1]) * block + pad, pixels.shape[1]) - left
    step_y, step_x = max(-(-height // _MAX_CELLS), block // 8), max(-(-width // _MAX_CELLS), block // 8)
    cells = -(-height // step_y), -(-width // step_x)
    contrast, suspect = _contrast(pixels, spans, top, left, cells, step_y, step_x, zones, row, column, block)
    outlines = []
    # A faint defect beside a strong one falls below the strong one's threshold, so it gets a round of its own.
    for _ in range(_ROUNDS):
        parts, owner, boxes = _parts(contrast, max(1, block // 2 // step_y), max(1, block // 2 // step_x))
        for box in boxes:
            label, y0, x0, y1, x1 = box[0], box[1], box[2], box[3], box[4]
            mask = np.empty((y1 - y0, x1 - x0), np.bool_)
            for i in range(y1 - y0):
                for j in range(x1 - x0):
                    mask[i, j] = owner[np.uint32(parts[np.uint64(y0 + i), np.uint64(x0 + j)])] == label
            x, y = x0 * step_x, y0 * step_y
            outlines.append(((left + x, top + y, min(x1 * step_x, width) - x, min(y1 * step_y, height) - y), mask))
        if not len(boxes) or not _strike_out(
            contrast, boxes, max(1, block // step_y), max(1, block // step_x), suspect
        ):
            break
    return outlines


@allocating_step
def _contrast(
    pixels: np.ndarray,
    spans: np.ndarray,
    top: int,
    start: int,
    cells: tuple[int, int],
    step_y: int,
    step_x: int,
    zones: np.ndarray,
    row: int,
    column: int,
    block: int,
) -> tuple[np.ndarray, np.ndarray]:
    """How far each cell's level lies from the median around the region (0 away from it); which cells are suspect."""
    height, width, channels = pixels.shape
    channel, near = channels // 2, block // 4
    levels = np.zeros(cells, np.int32)  # 1 + the sum of four pixels; 0 where the cell does not count
    suspect = np.zeros(levels.shape, np.bool_)
    histogram = np.zeros(256, np.int32)
    columns = np.empty((cells[1], 3), np.uint32)  # a cell's own column in `padded`, and the nearest ones on either side
    for j in range(cells[1]):
        for k in range(3):
            x = start + j * step_x + step_x // 2 + (k - 1) * near
            columns[j, k] = min(x // block - column + 2, zones.shape[1] + 3)
    padded = np.zeros((zones.shape[0] + 4, zones.shape[1] + 4), np.uint8)
    for i in range(zones.shape[0]):
        for j in range(zones.shape[1]):
            padded[i + 2, j + 2] = zones[i, j]
    last_row = padded.shape[0] - 1
    around = 0
    for i in range(cells[0]):
        y0 = top + i * step_y
        y1 = min(y0 + step_y // 2, height - 1)
        own = padded[min(y1 // block - row + 2, last_row)]
        above = padded[min((y1 - near) // block - row + 2, last_row)]
        below = padded[min((y1 + near) // block - row + 2, last_row)]
        upper, lower = pixels[y0, :, channel], pixels[y1, :, channel]
        left, right = max(spans[y0, 0], spans[y1, 0]), min(spans[y0, 1], spans[y1, 1])
        for j in range(cells[1]):
            x0 = start + j * step_x
            x1 = min(x0 + step_x // 2, width - 1)
            if x0 < left or x1 >= right:
                continue
            a, b = np.uint64(x0), np.uint64(x1)  # unsigned, so that no index is tested for counting from the end
            level = np.int32(upper[a]) + upper[b] + lower[a] + lower[b]
            before, zone, after = columns[j, 0], own[columns[j, 1]], columns[j, 2]
            levels[i, j] = level + 1 if above[before] | above[after] | below[before] | below[after] else 0
            suspect[i, j] = zone == _SUSPECT
            histogram[level >> 2] += zone == 0
            around += zone == 0
    contrast = np.zeros(levels.shape, np.float32)
    if not around:
        return contrast, suspect
    median, seen = 0, histogram[0]
    while 2 * seen < around:
        median += 1
        seen += histogram[median]
    for i in range(cells[0]):
        for j in range(cells[1]):
            darker = np.float32(4 * median + 2) - np.float32(levels[i, j])
            contrast[i, j] = max(darker, np.float32(-_BRIGHT_WEIGHT) * darker) if levels[i, j] else np.float32(0)
    return contrast, suspect


@allocating_step
def _strike_out(contrast: np.ndarray, boxes: np.ndarray, block_y: int, block_x: int, suspect: np.ndarray) -> bool:
    """Clear the cells within a block of the boxes, and those not suspect. True if half a block's worth is left."""
    rows, columns = contrast.shape
    for box in boxes:
        for i in range(max(box[1] - block_y, 0), min(box[3] + block_y, rows)):
            for j in range(max(box[2] - block_x, 0), min(box[4] + block_x, columns)):
                suspect[i, j] = False
    left = 0
    for i in range(rows):
        for j in range(columns):
            contrast[i, j] *= suspect[i, j]
            left += suspect[i, j]
    return 2 * left >= block_y * block_x


@allocating_step
def _parts(contrast: np.ndarray, gap_y: int, gap_x: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Labels of the cells that stand out, each label's owner, and (owner, top, left, bottom, right) of each defect.

    Specks are dropped. Parts whose boxes lie within the gap of each other are one defect; others stay apart.
    """
    rows, columns = contrast.shape
    peak = np.float32(0)
    for i in range(rows):
        for j in range(columns):
            # The weaker of two neighbours, so that one noisy cell does not set the threshold.
            if contrast[i, j] > peak:
                neighbour = max(contrast[i - 1, j] if i else 0, contrast[i, j - 1] if j else 0)
                peak = max(peak, min(contrast[i, j], np.float32(neighbour)))
    threshold = max(_THRESHOLD * peak, _NOISE)
    labels = np.zeros((rows, columns), np.int32)
    boxes = np.empty((rows * columns + 1, 5), np.int32)
    weights = np.empty(rows * columns + 1, np.float32)
    stack = np.empty(rows * columns, np.int32)
    count, heaviest = 0, 0.0
    for start_i in range(rows):
        for start_j in range(columns):
            if contrast[start_i, start_j] <= threshold or labels[start_i, start_j]:
                continue
            count += 1
            top, left, bottom, right, weight = start_i, start_j, start_i, start_j, 0.0
            labels[start_i, start_j], stack[0], depth = count, start_i << 8 | start_j, 1
            while depth:
                depth -= 1
                i, j = stack[depth] >> 8, stack[depth] & 255
                left, bottom, right = min(left, j), max(bottom, i), max(right, j)
                weight += contrast[i, j] * contrast[i, j]
                for side in range(4):
                    y, x = i + (side == 1) - (side == 0), j + (side == 3) - (side == 2)
                    if 0 <= y < rows and 0 <= x < columns and contrast[y, x] > threshold and not labels[y, x]:
                        labels[y, x], stack[depth] = count, y << 8 | x
                        depth += 1
            box = boxes[count]
            box[0], box[1], box[2], box[3], box[4] = count, top, left, bottom + 1, right + 1
            weights[count], heaviest = weight, max(heaviest, weight)
    owner = np.zeros(count + 1, np.int32)
    for part in range(1, count + 1):
        if weights[part] < _MINOR_PART * heaviest:
            continue
        owner[part], box = part, boxes[part]
        for earlier in range(1, part):
            other = boxes[earlier]
            apart_y, apart_x = max(box[1] - other[3], other[1] - box[3]), max(box[2] - other[4], other[2] - box[4])
            if owner[earlier] == earlier and apart_y <= gap_y and apart_x <= gap_x:
                box[1], box[2] = min(box[1], other[1]), min(box[2], other[2])
                box[3], box[4] = max(box[3], other[3]), max(box[4], other[4])
                for member in range(1, part):
                    if owner[member] == earlier:
                        owner[member] = part
    kept = 0
    for part in range(1, count + 1):
        if owner[part] == part:
            for field in range(5):
                boxes[kept, field] = boxes[part, field]
            kept += 1
    return labels, owner, boxes[:kept]
