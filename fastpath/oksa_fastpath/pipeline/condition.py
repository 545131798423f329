"""Two figures of a face by which a station watches its lamps and its recipe. The result waits for them."""

import numpy as np

from oksa_fastpath.kernels.compiled import allocating_kernel
from oksa_fastpath.pipeline.placement import PlacedBlocks
from oksa_fastpath.regions.silhouette import piece_rows

_LEVEL_SAMPLES = 256
_SCATTER = 7919  # a prime, which spreads the samples across the piece


def condition(blocks: PlacedBlocks) -> tuple[float, float]:
    """Return the piece's grey level, as a sample's interquartile mean, and the share of its blocks that is unknown."""
    figures: tuple[float, float] = _condition(blocks.image.pixels, blocks.image.spans, blocks.nodes, blocks.novelty)
    return figures


@allocating_kernel
def _condition(pixels: np.ndarray, spans: np.ndarray, nodes: np.ndarray, novelty: np.ndarray) -> tuple[float, float]:
    first, end = piece_rows(spans)
    histogram, count = np.zeros(256, np.int64), 0
    for y in range(first, end, 1 + (end - first) // _LEVEL_SAMPLES):
        left, right = spans[y, 0], spans[y, 1]
        if right:
            histogram[pixels[y, left + count * _SCATTER % (right - left), pixels.shape[2] // 2]] += 1
            count += 1
    total, seen, low, high = 0, 0, count // 4, count - count // 4
    for level in range(256):
        total += level * max(min(seen + histogram[level], high) - max(seen, low), 0)
        seen += histogram[level]
    blocks = unknown = 0
    for row in range(nodes.shape[0]):
        for column in range(nodes.shape[1]):
            blocks += nodes[row, column] >= 0
            unknown += novelty[row, column] > 1
    return total / max(high - low, 1), unknown / max(blocks, 1)
