"""Context features: how a block differs from its board, from its lane along the board, and from its neighbours.

All are differences of logarithms, so the brightness and tint of the lamps or of the timber cancel out.
"""

from functools import cache

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.contrast import ContrastExtractor
from oksa_fastpath.features.extractor import BlockFeatures, FeatureStream
from oksa_fastpath.features.settings import ContextSettings
from oksa_fastpath.kernels.compiled import kernel, scratch, small_step, step, to_cache_line
from oksa_fastpath.kernels.row_buffer import RowBuffer
from oksa_fastpath.kernels.sorting import odd_even_sort
from oksa_fastpath.kernels.statistics import BlockStatistics
from oksa_fastpath.kernels.vectors import load, load_some, maximum, minimum, picking, store
from oksa_fastpath.regions.region import FaceImage
from oksa_fastpath.regions.silhouette import blocks_on_piece

_BAND = 16  # block rows over which the board's and the lanes' medians are taken
_NEIGHBOURHOOD = 2  # blocks

_LEVEL_SHARES = (0.02, 0.1, 0.5, 0.9, 0.98)
_COLOUR_SHARES = (0.1, 0.5)
# A block's own measures, in this order. Grey images have no colour ratios.
_MEASURES = [
    *(f"centile {round(100 * share)}" for share in _LEVEL_SHARES),
    "gradient across",
    "gradient along",
    *(f"{colour} ratio at centile {round(100 * share)}" for colour in ("red", "blue") for share in _COLOUR_SHARES),
]
_DARK, _MEDIAN, _ACROSS, _ALONG, _COLOURS = 1, 2, 5, 6, 7
_COMPARED = (_DARK, _MEDIAN, _ALONG)  # the measures that are also taken from the neighbours
_OFF_PIECE = np.float32(1e9)  # sorts last
_WIDE, _NARROW = 16, 8  # lanes that hold all of a block's measures, and those that are compared
_compared_in_pairs = picking(*(measure + second for measure in _COMPARED for second in (0, _NARROW)))


def _salience(channels: int) -> np.ndarray:
    """Return each feature's weight when there are no labels. Training stores the weights in the map's embedding.

    They are our own choice: a spot that is unlike its lane counts most, and highlights and roughness least, as these
    vary widely on sound surface.
    """
    own = np.array([1, 1, 0.6, 0.5, 0.5, 0.25, 0.25, 2, 1, 1, 0.5][: None if channels == 3 else _COLOURS])
    neighbours = np.tile(own[list(_COMPARED)].repeat(2), 2 * _NEIGHBOURHOOD)
    return np.concatenate([0.4 * own, own, 0.2 * neighbours, [0, 0]])


def context_names(channels: int) -> list[str]:
    """Return the names of all context features, in their order."""
    own = _MEASURES if channels == 3 else _MEASURES[:_COLOURS]
    return [
        *(f"{name} against the board" for name in own),
        *(f"{name} against the lane" for name in own),
        *(
            f"{extreme} {_MEASURES[measure]} of the neighbours {distance} {direction}"
            for distance in range(1, _NEIGHBOURHOOD + 1)
            for direction in ("across", "along")
            for measure in _COMPARED
            for extreme in ("lower", "higher")
        ),
        "on the side edge",
        "on the end",
    ]


class ContextExtractor(ContrastExtractor):
    """Relates each block's centiles and gradients to the medians of its band, and to its neighbours."""

    def __init__(self, settings: ContextSettings, channels: int) -> None:
        super().__init__(settings.block, settings.tuning)
        self.band, self.lookahead = _BAND, _NEIGHBOURHOOD * settings.block
        centiles = [(channels // 2, share) for share in _LEVEL_SHARES]
        if channels == 3:
            centiles += [(channel, share) for channel in (0, 2) for share in _COLOUR_SHARES]
        self._statistics = BlockStatistics(self.block, channels, tuple(centiles), gradients=True)
        self._every_name = context_names(channels)
        self._selected = list(settings.selected)
        if max(self._selected, default=0) >= len(self._every_name):
            raise OksaError("the recipe selects a context feature that does not exist")
        self.names = [self._every_name[index] for index in self._selected] or self._every_name
        self.salience = _salience(channels)[self._selected or slice(None)]

    def stream(self, width: int) -> FeatureStream:
        return _ContextStream(self._statistics, self.block, width, self._selected, len(self._every_name))


class _ContextStream(FeatureStream):
    """Keeps each block's own measures, which its neighbours in later bands need too."""

    def __init__(self, statistics: BlockStatistics, block: int, width: int, selected: list[int], count: int) -> None:
        self._statistics, self._block, self._selected, self._count = statistics, block, selected, count
        self._measures = RowBuffer(np.float32, -(-width // block), len(statistics.names))

    def extract(self, image: FaceImage, first: int, last: int, values: np.ndarray) -> BlockFeatures:
        measures = self._measure(image, min(last + _NEIGHBOURHOOD, len(values)))
        if self._selected:
            every = np.empty((last - first, values.shape[1], self._count), np.float32)
            _relate(measures, first, last, every)
            values[first:last] = every[..., self._selected]
        else:
            _relate(measures, first, last, values[first:last])
        return BlockFeatures(values[:last])

    def _measure(self, image: FaceImage, last: int) -> np.ndarray:
        """Return float32 [block rows up to `last`, columns, measures]. Each block is measured once."""
        first, measures = len(self._measures.rows), self._measures.extend_to(last)
        if last > first:
            self._statistics.measure(image.pixels, image.spans, first, last, measures[first:])
            on_piece = blocks_on_piece(image.spans, self._block, measures.shape[1], first, last)
            _take_logarithms(measures[first:], on_piece)
        return measures


# Tables: a vectorised `log` may round differently from the scalar one, and so depend on how the strips were cut.
_LOG_LEVEL = np.log(np.arange(256) + 4).astype(np.float32)
_GRADIENT_STEPS = 16
_LOG_GRADIENT = np.log(np.arange(256 * _GRADIENT_STEPS) / _GRADIENT_STEPS + 0.5).astype(np.float32)


@kernel
def _take_logarithms(measures: np.ndarray, on_piece: np.ndarray) -> None:
    """Take logarithms in place, and reorder from the order of BlockStatistics to that of _MEASURES."""
    count = measures.shape[2]
    for row in range(measures.shape[0]):
        for column in range(measures.shape[1]):
            own = measures[row, column]
            if not on_piece[row, column]:
                for k in range(count):
                    own[k] = _OFF_PIECE
                continue
            across, along = own[count - 2], own[count - 1]
            for k in range(_ACROSS):
                own[k] = _LOG_LEVEL[int(own[k])]
            for k in range(count - 1, _COLOURS - 1, -1):
                own[k] = _LOG_LEVEL[int(own[k - 2])] - own[_DARK + (k - _COLOURS) % 2]
            own[_ACROSS] = _LOG_GRADIENT[int(across * _GRADIENT_STEPS)]
            own[_ALONG] = _LOG_GRADIENT[int(along * _GRADIENT_STEPS)]


@cache
def _sorting_network(rows: int) -> np.ndarray:
    """Return the compare-exchanges, int32 [pairs, 2], of a sorting network for so many rows."""
    pairs = odd_even_sort(range(1 << (rows - 1).bit_length()))
    return np.array([pair for pair in pairs if pair[1] < rows], np.int32).reshape(-1, 2)


def _relate(measures: np.ndarray, first: int, last: int, out: np.ndarray) -> None:
    _, columns, count = measures.shape
    room = scratch((_BAND + 1) * (columns * count + _WIDE) + (columns + 1) * _WIDE)
    _relate_bands(measures, first, last, _sorting_network(_BAND), _sorting_network(columns), room, out)


@step
def _column_medians(table: np.ndarray, rows: int, pitch: int, network: np.ndarray, medians: np.ndarray) -> None:
    """Find the median of each column's values on the piece. `table` is sorted in place, whole rows at a time."""
    for pair in range(len(network)):
        upper, lower = network[pair, 0] * pitch, network[pair, 1] * pitch
        for x in range(0, pitch if lower < rows * pitch else 0, _WIDE):
            a, b = load(table, upper + x, _WIDE), load(table, lower + x, _WIDE)
            store(table, upper + x, minimum(b, a))
            store(table, lower + x, maximum(b, a))
    for x in range(pitch):
        count = rows
        while count and table[(count - 1) * pitch + x] == _OFF_PIECE:
            count -= 1
        medians[x] = table[count // 2 * pitch + x]


@kernel
def _relate_bands(
    measures: np.ndarray, first: int, last: int, down: np.ndarray, across: np.ndarray, room: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` for block rows `first` to `last`.

    lane = median of a block column over the band; board = median of the lanes; feature = measure - lane, or - board
    """
    _, columns, count = measures.shape
    line = columns * count
    pitch = -(-line // _WIDE) * _WIDE
    table = room[to_cache_line(room) :]
    lanes = table[_BAND * pitch :]
    ranked = lanes[pitch:]
    board = ranked[columns * _WIDE :]
    for top in range(first, last, _BAND):
        bottom = min(top + _BAND, last)
        # A last, short band borrows rows from above for its medians.
        rows = min(bottom, _BAND)
        for row in range(rows):
            for x in range(0, pitch, _WIDE):
                store(table, row * pitch + x, load_some(measures, (bottom - rows + row) * line + x, line - x, _WIDE))
        _column_medians(table, rows, pitch, down, lanes)
        for column in range(columns):
            store(ranked, column * _WIDE, load_some(lanes, column * count, count, _WIDE))
        _column_medians(ranked, columns, _WIDE, across, board)
        for row in range(top, bottom):
            for column in range(columns):
                _relate_block(measures, row, column, board, lanes, out[row - first, column])


@small_step
def _relate_block(
    measures: np.ndarray, row: int, column: int, board: np.ndarray, lanes: np.ndarray, vector: np.ndarray
) -> None:
    """Fill one block's vector. Whole registers are stored in order, so each overwrites the excess of the last."""
    rows, columns, count = measures.shape
    if measures[row, column, 0] == _OFF_PIECE:
        for k in range(vector.size):
            vector[k] = 0
        return
    own = load_some(measures, (row * columns + column) * count, count, _WIDE)
    store(vector, 0, own - load(board, 0, _WIDE))
    store(vector, count, own - load(lanes, column * count, _WIDE))
    for side in range(2 * _NEIGHBOURHOOD):
        distance, along = side // 2 + 1, side % 2
        down, right = distance * along, distance * (1 - along)
        y0, x0 = max(row - down, 0), max(column - right, 0)
        y1, x1 = min(row + down, rows - 1), min(column + right, columns - 1)
        # A neighbour on the belt says nothing, so the block stands in for it.
        y0, x0 = (row, column) if measures[y0, x0, 0] == _OFF_PIECE else (y0, x0)
        y1, x1 = (row, column) if measures[y1, x1, 0] == _OFF_PIECE else (y1, x1)
        if distance == 1:
            vector[vector.size - 2 + along] = (y1 - y0) + (x1 - x0) < 2
        a = load_some(measures, (y0 * columns + x0) * count, _COLOURS, _NARROW) - load(board, 0, _NARROW)
        b = load_some(measures, (y1 * columns + x1) * count, _COLOURS, _NARROW) - load(board, 0, _NARROW)
        store(vector, 2 * count + side * 2 * len(_COMPARED), _compared_in_pairs(minimum(a, b), maximum(a, b)))
