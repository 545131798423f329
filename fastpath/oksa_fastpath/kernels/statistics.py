"""Measures the centiles, LBP bins and gradients of each block of an image."""

from collections.abc import Sequence

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.kernels.centiles import Centiles, make_centiles, measure_centiles
from oksa_fastpath.kernels.compiled import aligned, kernel, read_only, step
from oksa_fastpath.kernels.prefetch import add_rectangle, restart
from oksa_fastpath.kernels.texture import Patterns, make_patterns, measure_gradient, measure_patterns
from oksa_fastpath.kernels.tiles import Tile, choose_rows, gather, look_ahead, make_tile, patch_block
from oksa_fastpath.kernels.transpose import LANES, transpose_floats


class BlockStatistics:
    """Gives each block of `block` x `block` px its centiles, its share of each LBP code, and its two gradients.

    The features come in that order, and `names` lists them. The centile `(channel, share)` is the grey level at index
    `int(share * area)` of the sorted block. Several threads may measure at once.
    """

    def __init__(
        self,
        block: int,
        channels: int,
        centiles: Sequence[tuple[int, float]],
        lbp_codes: Sequence[int] = (),
        gradients: bool = False,
    ) -> None:
        if any(not 0 <= channel < channels for channel, _ in centiles):
            raise OksaError(f"a centile is of a channel that the images lack: they have {channels}")
        colours = ["grey"] if channels == 1 else ["red", "green", "blue"]
        self.names = [f"{colours[channel]} {100 * share:.3g} %" for channel, share in centiles]
        self.names += [f"LBP {code}" for code in lbp_codes]
        self.names += ["gradient across", "gradient along"] if gradients else []
        self.lookahead = 1 if len(lbp_codes) else 0  # pixel rows that are read past the last block row
        self._block, self._channels = block, channels
        self._wanted = centiles, lbp_codes, bool(gradients)
        self._idle: list[tuple] = []  # working memory; each thread that measures takes one

    def _make_workspace(self) -> tuple:
        centiles, codes, gradients = self._wanted
        count = len(self.names)
        tile = make_tile(self._block, self._channels, self.lookahead, count)
        results = aligned(count * LANES, np.float32)  # [features, LANES]
        blocks = np.zeros(LANES, np.int64)  # the index in `out` of each lane's block
        return tile, make_centiles(tile, centiles), make_patterns(tile, codes), gradients, count, results, blocks

    def measure(self, pixels: np.ndarray, spans: np.ndarray, first: int, last: int, out: np.ndarray) -> None:
        """Fill the leading features of float32 `out` [last - first, block columns, features], for those block rows.

        `pixels` is uint8 [rows, columns, channels]. `spans` is int32 [rows, 2]: where the piece starts and ends in each
        row, in px. The piece is mirrored over what lies outside a span, and over rows without piece. Blocks with no
        piece in their columns get zeros. LANES blocks are measured at once, so few large calls are quickest.
        """
        height, width, channels = pixels.shape
        shape = last - first, -(-width // self._block)
        if channels != self._channels or out.shape[:2] != shape or out.shape[2] < len(self.names):
            raise ValueError(f"the features {out.shape} do not fit {shape[0]} block rows of the image {pixels.shape}")
        if out.dtype != np.float32 or not out.flags.c_contiguous:
            raise ValueError("the features must be float32, in C order")
        flat = read_only(pixels, np.uint8).reshape(-1)
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = self._make_workspace()
        _measure(flat, width, read_only(spans[:height], np.int32), first, out, *workspace)
        self._idle.append(workspace)


@step
def _write(results: np.ndarray, features: int, blocks: np.ndarray, count: int, out: np.ndarray) -> None:
    """out[blocks[lane], feature] = results[feature, lane] for the first `count` lanes.

    Four neighbouring blocks at a time are written by one transposition.
    """
    depth, columns = out.shape[2], out.shape[1]
    lane = 0
    while lane < count:
        if features >= 8 and lane + 4 <= count and blocks[lane + 3] == blocks[lane] + 3:
            for feature in range(0, features, 8):
                start = min(feature, features - 8)
                transpose_floats(results, start * LANES + lane, LANES, out, blocks[lane] * depth + start, depth)
            lane += 4
        else:
            target = out[blocks[lane] // columns, blocks[lane] % columns]
            for feature in range(features):
                target[feature] = results[feature * LANES + lane]
            lane += 1


@kernel
def _measure(
    pixels: np.ndarray,
    width: int,
    spans: np.ndarray,
    first: int,
    out: np.ndarray,
    tile: Tile,
    centiles: Centiles,
    patterns: Patterns,
    gradients: bool,
    features: int,
    results: np.ndarray,
    blocks: np.ndarray,
) -> None:
    """out[row, column] = the features of the block at (first + row, column), in the flat image `pixels`.

    Blocks are collected in reading order until they fill a tile, which is then measured as a whole.
    """
    block, halo, channels = tile.block, tile.halo, tile.channels
    rows, columns, stride = out.shape[0], out.shape[1], width * tile.channels
    last_start = len(pixels) - (len(tile.source_rows) - 1) * stride - len(tile.places)  # so no read overruns
    image = np.int64(pixels.ctypes.data)
    count = patched = 0  # the blocks in the tile so far, and those of them that needed mirroring
    for row in range(rows):
        top = (first + row) * block
        left, right, plain_left, plain_right = choose_rows(tile, spans, width, top)
        for column in range(columns):
            x = column * block
            if x < right and x + block > left:
                start = (top - halo) * stride + (x - halo) * channels
                if plain_left <= x - halo and x + block + halo <= plain_right and start <= last_start:
                    tile.addresses[count], tile.strides[count] = image + start, stride
                else:
                    patch_block(tile, count, patched, pixels, width, spans, x - halo)
                    patched += 1
                blocks[count] = row * columns + column
                count += 1
            else:
                for feature in range(features):
                    out[row, column, feature] = 0
            if count == LANES or (count and row == rows - 1 and column == columns - 1):
                # The tile is full, or holds the last blocks.
                gather(tile, count)
                restart(tile.ahead)
                first_vector = np.int64(out.ctypes.data) + blocks[0] * out.strides[1]
                add_rectangle(tile.ahead, first_vector, count * out.strides[1], 1, 0)
                look_ahead(tile, pixels, stride, top, x + block, left, right)
                if len(patterns.halves):
                    measure_patterns(tile, patterns, results, len(centiles.ranks) * LANES)
                if gradients:
                    for along in range(2):
                        measure_gradient(tile, along == 1, results, (features - 2 + along) * LANES)
                measure_centiles(tile, centiles, results)
                _write(results, features, blocks, count, out)
                count = patched = 0
