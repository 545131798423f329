"""Gathers LANES blocks into a tile: a vector for each pixel position and channel, with a block in each lane.

The kernels that read a tile then need no shuffles, and work the same for every block size.
"""

from typing import NamedTuple

import numpy as np

from oksa_fastpath.kernels.compiled import CACHE_LINE, aligned, small_step, step
from oksa_fastpath.kernels.prefetch import add_rectangle, make_queue
from oksa_fastpath.kernels.transpose import CHUNK, LANES, bytes_to_lanes
from oksa_fastpath.kernels.vectors import load, store


class Tile(NamedTuple):
    """The working memory for LANES blocks that are measured together."""

    block: int  # px on a side
    channels: int
    halo: int  # pixels around the block that are gathered with it: 0 or 1
    pitch: int  # bytes from a row to the next in `values`
    plane: int  # bytes from a channel to the next; a channel's last vector is always 127, to pad lists with
    values: np.ndarray  # int8 [channels, rows, columns, LANES], flat: the grey level less 128
    places: np.ndarray  # where each byte of an image row goes in a row of `values`
    addresses: np.ndarray  # [LANES]: of each block's first pixel, in the image or in `patches`
    strides: np.ndarray  # [LANES]: bytes from a row to the next
    patches: np.ndarray  # uint8 [LANES, rows, bytes]: copies of the blocks that need mirroring
    source_rows: np.ndarray  # the image row that stands for each row of the current block row
    ahead: np.ndarray  # the queue of what to prefetch: where this tile's features go, and the next tile's pixels


def make_tile(block: int, channels: int, halo: int, features: int) -> Tile:
    """Return a tile for blocks of `block` px. The number of `features` only sizes its prefetch queue."""
    side = block + 2 * halo
    row_bytes = -(-side * channels // CHUNK) * CHUNK
    pitch = -(-row_bytes // channels) * LANES
    column, channel = np.divmod(np.arange(row_bytes), channels)
    plane = side * pitch + 10 * LANES  # the last pixels of a row are read 8 at a time
    patch_pitch = -(-row_bytes // CACHE_LINE) * CACHE_LINE
    values = aligned(channels * plane, np.int8)
    values[:] = 127
    return Tile(
        block=block,
        channels=channels,
        halo=halo,
        pitch=pitch,
        plane=plane,
        values=values,
        places=channel * plane + column * LANES,
        addresses=np.zeros(LANES, np.int64),
        strides=np.zeros(LANES, np.int64),
        patches=aligned(LANES * side * patch_pitch, np.uint8).reshape(LANES, side, patch_pitch),
        source_rows=np.zeros(side, np.int64),
        ahead=make_queue(LANES * (side * (row_bytes // CACHE_LINE + 2) + 4 * features // CACHE_LINE + 1)),
    )


@step
def _mirror(index: int, length: int) -> int:
    """Fold an index into range(length): ... 1 0 | 0 1 2 | 2 1 ..."""
    if index < 0:
        index = -1 - index
    if index >= 2 * length:
        index %= 2 * length
    return index if index < length else 2 * length - 1 - index


@step
def _on_piece(spans: np.ndarray, width: int, y: int) -> bool:
    """Tell whether the image has row `y`, and a valid span of piece in it."""
    return 0 <= y < len(spans) and 0 <= spans[y, 0] < spans[y, 1] <= width


@step
def choose_rows(tile: Tile, spans: np.ndarray, width: int, top: int) -> tuple[int, int, int, int]:
    """Fill `source_rows` for the block row that starts at pixel row `top`. Rows with piece stand in for those without.

    Returns two ranges of pixel columns: those that the piece covers in some row, and those that need no mirroring.
    """
    rows, halo, block = tile.source_rows, tile.halo, tile.block
    left, right = 1 << 31, 0
    first = seen = 0  # the block's first row with piece, and the rows from there to the last such row so far
    for y in range(block):
        if _on_piece(spans, width, top + y):
            left, right = min(left, spans[top + y, 0]), max(right, spans[top + y, 1])
            first = first if seen else y
            seen = y + 1 - first
            rows[halo + y] = top + y
        elif seen:
            rows[halo + y] = rows[halo + first + _mirror(y - first, seen)]
    if not seen:
        return 0, 0, 0, 0
    for y in range(first):
        rows[halo + y] = rows[halo + first + _mirror(y - first, seen)]
    if halo:
        end = top + block
        rows[0] = top - 1 if rows[1] == top and _on_piece(spans, width, top - 1) else rows[1]
        rows[block + 1] = end if rows[block] == end - 1 and _on_piece(spans, width, end) else rows[block]
    plain_left, plain_right = left, right
    for y in range(len(rows)):
        plain_left, plain_right = max(plain_left, spans[rows[y], 0]), min(plain_right, spans[rows[y], 1])
        if rows[y] != top - halo + y:
            plain_right = 0
    return left, right, plain_left, plain_right


@small_step
def _reflect(
    pixels: np.ndarray, last: int, patches: np.ndarray, patch: int, start: int, end: int, channels: int
) -> None:
    """patches[patch + x] = the image's pixel number `last - x`, for x from `start` to `end`."""
    if channels == 1:
        for x in range(start, end):
            store(patches, patch + x, load(pixels, last - x, 1))
    else:
        for x in range(start, end):
            store(patches, patch + 3 * x, load(pixels, 3 * (last - x), 2))
            store(patches, patch + 3 * x + 2, load(pixels, 3 * (last - x) + 2, 1))


@step
def patch_block(
    tile: Tile, lane: int, slot: int, pixels: np.ndarray, width: int, spans: np.ndarray, start: int
) -> None:
    """Copy the block at column `start` into patch `slot` for the lane, with the piece mirrored over all else."""
    channels, side = tile.channels, len(tile.source_rows)
    patches, pitch = tile.patches, tile.patches.shape[2]
    for y in range(side):
        row, patch = np.uint64(tile.source_rows[y]), (slot * side + y) * pitch
        left, right = spans[row, 0], spans[row, 1]
        row_start = np.int64(row) * width
        source = (row_start + start) * channels
        skip_from, skip_to = side, side  # the patch's pixels that a plain copy has got right
        if source >= 0 and source + pitch <= len(pixels):
            for k in range(0, pitch, CACHE_LINE):
                store(patches, patch + k, load(pixels, source + k, CACHE_LINE))
            skip_from, skip_to = min(max(left - start, 0), side), min(max(right - start, 0), side)
            if left - start <= right - left and start + side - right <= right - left:  # one reflection is enough
                _reflect(pixels, row_start + 2 * left - 1 - start, patches, patch, 0, skip_from, channels)
                _reflect(pixels, row_start + 2 * right - 1 - start, patches, patch, skip_to, side, channels)
                continue
        for k in range(side - (skip_to - skip_from)):
            x = k if k < skip_from else k + skip_to - skip_from
            source = (row_start + left + _mirror(start + x - left, right - left)) * channels
            if channels == 1:
                store(patches, patch + x, load(pixels, source, 1))
            else:
                store(patches, patch + 3 * x, load(pixels, source, 3))
    tile.addresses[lane], tile.strides[lane] = patches[slot].ctypes.data, pitch


@step
def gather(tile: Tile, count: int) -> None:
    """values[channel, y, x, lane] = the pixel (y, x) of the lane's block - 128.

    The first `count` of `addresses` say where the blocks are, and are used up. The other lanes repeat the first block.
    """
    for lane in range(count, LANES):
        tile.addresses[lane], tile.strides[lane] = tile.addresses[0], tile.strides[0]
    for y in range(len(tile.source_rows)):
        for offset in range(0, len(tile.places), CHUNK):
            bytes_to_lanes(tile.addresses, offset, tile.values, y * tile.pitch, tile.places)
        store(tile.addresses, 0, load(tile.addresses, 0, LANES) + load(tile.strides, 0, LANES))


@step
def look_ahead(tile: Tile, pixels: np.ndarray, stride: int, top: int, x: int, left: int, right: int) -> None:
    """Queue the LANES blocks from pixel (top, x) on for prefetching, supposing that the piece keeps its columns."""
    wanted, rows = LANES * tile.block, len(pixels) // stride - tile.halo
    while wanted > 0 and left < right and top < rows:
        width = min(right - x, wanted)
        if width > 0:
            start = np.int64(pixels.ctypes.data) + (top + tile.halo) * stride + (x - tile.halo) * tile.channels
            read = (width - tile.block) * tile.channels + len(tile.places)
            add_rectangle(tile.ahead, start, read, min(tile.block, rows - top), stride)
            wanted -= max(width, tile.block)
        top, x = top + tile.block, left
