"""An outline's features for the recognition map: its shape, its rings from the centre outwards, and its blocks."""

import math

import numpy as np

from oksa_fastpath.kernels.compiled import allocating_kernel, allocating_step, step
from oksa_fastpath.kernels.prefetch import prefetch_pixels
from oksa_fastpath.regions.region import REGION_MARGIN, FaceImage, Outline

_GRID = 28  # samples a side, over a window around the outline
_WINDOW = 2.2  # times the outline's box
_RING_EDGES = (0.4, 0.75, 1.05, 1.4, 1.85)  # of the ellipse in the box; the last ring is the surroundings
_RINGS = len(_RING_EDGES) + 1
_ROWS_AHEAD = 3
_CENTILES = (0.03, 0.15, 0.5, 0.85, 0.97)

_SHAPE_NAMES = ["width", "length", "aspect", "fill", "blocks", "suspect share", "edge distance", "belt share"]
_RING_NAMES = ["level", "red", "blue", "spread", "gradient across", "gradient along"]
_PIXEL_NAMES = [
    *(f"ring {ring + 1} {name}" for ring in range(_RINGS) for name in _RING_NAMES),
    *(f"centile {round(100 * share)}" for share in _CENTILES),
]
_SHAPE_COUNT, _PIXEL_COUNT, _PER_RING = len(_SHAPE_NAMES), len(_PIXEL_NAMES), len(_RING_NAMES)

_OFFSETS = ((np.arange(_GRID) + 0.5) / _GRID - 0.5) * _WINDOW
_RING_OF = np.searchsorted(_RING_EDGES, 2 * np.hypot(_OFFSETS[:, None], _OFFSETS)).astype(np.uint8)

# An outline's look is what a description says of its own pixels, whatever the features and the painting.
LOOK_NAMES = [name for name in (*_SHAPE_NAMES, *_PIXEL_NAMES) if name not in ("blocks", "suspect share")]
_LOOK = [[*_SHAPE_NAMES, *_PIXEL_NAMES].index(name) for name in LOOK_NAMES]
_NO_VECTORS = np.empty((0, 0, 0), np.float32)


def description_names(dimensions: int) -> list[str]:
    """Return the names of a description's features, when each block's vector has so many dimensions."""
    pooled = [f"{pool} of block look {n + 1}" for pool in ("mean", "maximum", "minimum") for n in range(dimensions)]
    return [*_SHAPE_NAMES, *_PIXEL_NAMES, *pooled]


def describe_outlines(image: FaceImage, vectors: np.ndarray, outlines: list[Outline], block: int) -> np.ndarray:
    """Return float32 [outlines, features], in the order of `description_names`."""
    pixels, spans = image.pixels, image.spans
    features = np.zeros((len(outlines), _SHAPE_COUNT + _PIXEL_COUNT + 3 * vectors.shape[2]), np.float32)
    for outline, out in zip(outlines, features, strict=True):
        region, fill = outline.region, outline.fill
        _describe(pixels, spans, vectors, region.zones, region.row, region.column, *outline.bbox, fill, block, out)
    return features


def describe_looks(image: FaceImage, outlines: list[Outline], block: int) -> np.ndarray:
    """Return float32 [outlines, features], in the order of LOOK_NAMES."""
    return describe_outlines(image, _NO_VECTORS, outlines, block).take(_LOOK, axis=1)


@allocating_kernel
def _describe(
    pixels: np.ndarray,
    spans: np.ndarray,
    vectors: np.ndarray,
    zones: np.ndarray,
    row: int,
    column: int,
    x: int,
    y: int,
    width: int,
    height: int,
    fill: float,
    block: int,
    out: np.ndarray,
) -> None:
    belt_share = _ring_profile(pixels, spans, x, y, width, height, (REGION_MARGIN - 1) * block, out[_SHAPE_COUNT:])
    pooled = out[_SHAPE_COUNT + _PIXEL_COUNT :]
    blocks, suspects = _pool_blocks(vectors, zones, row, column, x, y, width, height, block, pooled)
    left, right = spans[y + height // 2, 0], spans[y + height // 2, 1]
    shape = (
        math.log(width / block),
        math.log(height / block),
        math.log(height / width),
        fill,
        math.log1p(blocks),
        suspects / max(blocks, 1),
        min(max(min(x - left, right - x - width), 0) / block, 2.0),
        belt_share,
    )
    for k in range(_SHAPE_COUNT):
        out[k] = shape[k]


@allocating_step
def _sample_places(start: int, size: int, margin: int) -> np.ndarray:
    places = np.empty(_GRID, np.int64)
    for k in range(_GRID):
        places[k] = min(max(math.floor(start + size * (0.5 + _OFFSETS[k])), start - margin), start + size + margin)
    return places


@allocating_step
def _ring_profile(
    pixels: np.ndarray, spans: np.ndarray, x: int, y: int, width: int, height: int, margin: int, out: np.ndarray
) -> float:
    """Fill `out` with _PIXEL_NAMES, relative to the surroundings. Returns the share of the window off the piece."""
    rows, columns, channels = pixels.shape
    middle, last = np.uint64(channels // 2), np.uint64(channels - 1)
    sums = np.zeros((_RINGS, 7), np.int64)
    inside = np.zeros(256, np.int32)
    xs, ys = _sample_places(x, width, margin), _sample_places(y, height, margin)
    for i in range(_GRID):
        at = ys[i]
        for later in ys[min(i + _ROWS_AHEAD, _GRID - 1)] - 1, ys[min(i + _ROWS_AHEAD, _GRID - 1)]:
            prefetch_pixels(pixels, later, xs[0], xs[-1], xs[_GRID // 2 + 1] - xs[_GRID // 2])
        if not 0 <= at < rows:
            continue
        row, above, left, right = pixels[at], pixels[max(at - 1, 0)], spans[at, 0], spans[at, 1]
        for j in range(_GRID):
            if not left <= xs[j] < right:
                continue
            here, beside = np.uint64(xs[j]), np.uint64(min(xs[j] + 1, columns - 1))
            level, ring = np.int64(row[here, middle]), _RING_OF[i, j]
            sums[ring, 0] += 1
            sums[ring, 1] += level
            sums[ring, 2] += row[here, 0]
            sums[ring, 3] += row[here, last]
            sums[ring, 4] += level * level
            sums[ring, 5] += abs(level - row[beside, middle])
            sums[ring, 6] += abs(level - above[here, middle])
            inside[level] += ring < 3
    reference = _RINGS - 1
    while reference and not sums[reference, 0]:
        reference -= 1
    around = sums[reference]
    base = (around[1] + 1) / max(around[0], 1) + 1
    total = 0
    for ring in range(_RINGS):
        count, level, red, blue = sums[ring, 0], sums[ring, 1], sums[ring, 2], sums[ring, 3]
        total += count
        if count:
            mean, first = level / count, ring * _PER_RING
            out[first] = math.log((mean + 2) / base)
            out[first + 1] = math.log((red + count) / (level + count) * (around[1] + 1) / (around[2] + 1))
            out[first + 2] = math.log((blue + count) / (level + count) * (around[1] + 1) / (around[3] + 1))
            out[first + 3] = math.log((math.sqrt(max(sums[ring, 4] / count - mean * mean, 0)) + 1) / base)
            out[first + 4] = math.log((sums[ring, 5] / count + 1) / base)
            out[first + 5] = math.log((sums[ring, 6] / count + 1) / base)
    count, value, seen = sums[0, 0] + sums[1, 0] + sums[2, 0], 0, inside[0]
    for k in range(len(_CENTILES)):
        while seen < _CENTILES[k] * count:
            value += 1
            seen += inside[value]
        out[_RINGS * _PER_RING + k] = math.log((value + 4) / base)
    return 1 - total / (_GRID * _GRID)


@step
def _pool_blocks(
    vectors: np.ndarray,
    zones: np.ndarray,
    row: int,
    column: int,
    x: int,
    y: int,
    width: int,
    height: int,
    block: int,
    out: np.ndarray,
) -> tuple[int, int]:
    """Fill `out` with the mean, maximum and minimum of the blocks near the box. Return their count and suspects."""
    pad = block // 2
    count = suspects = 0
    means, maxima, minima = out, out[vectors.shape[2] :], out[2 * vectors.shape[2] :]
    for i in range(max((y - pad) // block - row, 0), min((y + height + pad) // block - row + 1, zones.shape[0])):
        for j in range(
            max((x - pad) // block - column, 0), min((x + width + pad) // block - column + 1, zones.shape[1])
        ):
            if not zones[i, j]:
                continue
            for k in range(vectors.shape[2]):
                value = vectors[row + i, column + j, k]
                means[k] += value
                maxima[k] = max(maxima[k], value) if count else value
                minima[k] = min(minima[k], value) if count else value
            count += 1
            suspects += zones[i, j] > 1
    for k in range(vectors.shape[2]):
        means[k] /= max(count, 1)
    return count, suspects
