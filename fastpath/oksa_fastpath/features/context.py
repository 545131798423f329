"""Context features: how a block differs from its board, from its lane along the board, and from its neighbours.

All are differences of logarithms, so the brightness and tint of the lamps or of the timber cancel out.
"""

import numpy as np
from numba import njit

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.extractor import Extractor, View
from oksa_fastpath.features.settings import ContextSettings
from oksa_fastpath.growing import Growing
from oksa_fastpath.kernels.statistics import BlockStatistics
from oksa_fastpath.piece import blocks_on_piece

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


def _salience(channels: int) -> np.ndarray:
    """What catches the eye: a spot that is unlike its lane. Highlights and roughness vary widely on sound surface."""
    own = np.array([1, 1, 0.6, 0.5, 0.5, 0.25, 0.25, 2, 1, 1, 0.5][: None if channels == 3 else _COLOURS])
    neighbours = np.tile(own[list(_COMPARED)].repeat(2), 2 * _NEIGHBOURHOOD)
    return np.concatenate([0.4 * own, own, 0.2 * neighbours, [0, 0]])


def context_names(channels: int) -> list[str]:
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


class ContextExtractor(Extractor):
    def __init__(self, settings: ContextSettings, channels: int) -> None:
        self.block, self.band, self.lookahead = settings.block, _BAND, _NEIGHBOURHOOD * settings.block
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

    def extract(self, view: View, first: int, last: int) -> None:
        measures = self._measure(view, min(last + _NEIGHBOURHOOD, len(view.features)))
        if not self._selected:
            _relate(measures, first, last, view.features[first:last])
            return
        every = np.empty((last - first, view.features.shape[1], len(self._every_name)), np.float32)
        _relate(measures, first, last, every)
        view.features[first:last] = every[..., self._selected]

    def _measure(self, view: View, last: int) -> np.ndarray:
        """float32 [block rows up to `last`, columns, measures]; each block is measured once."""
        columns, count = view.features.shape[1], len(self._statistics.names)
        view.memory = view.memory or Growing(np.float32, columns, count)
        first = len(view.memory.rows)
        measures: np.ndarray = view.memory.extend_to(last)
        if last > first:
            self._statistics.measure(view.pixels, view.spans, first, last, measures[first:])
            _take_logarithms(measures[first:], blocks_on_piece(view.spans, self.block, columns, first, last))
        return measures


# Tables: a vectorised `log` may round differently from the scalar one, and so depend on how the strips were cut.
_LOG_LEVEL = np.log(np.arange(256) + 4).astype(np.float32)
_GRADIENT_STEPS = 16
_LOG_GRADIENT = np.log(np.arange(256 * _GRADIENT_STEPS) / _GRADIENT_STEPS + 0.5).astype(np.float32)


@njit(cache=True, nogil=True)
def _take_logarithms(measures: np.ndarray, on_piece: np.ndarray) -> None:
    """In place, from the order of BlockStatistics (levels, colours, gradients) to that of _MEASURES."""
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


@njit(cache=True, nogil=True)
def _column_medians(table: np.ndarray) -> np.ndarray:
    """Of each column's values on the piece. Sorts `table` in place, by compare-exchanges of whole rows."""
    rows, columns = table.shape
    gap = 1
    while gap < rows:  # Batcher's odd-even merge sort
        step = gap
        while step:
            for start in range(step % gap, rows - step, 2 * step):
                for i in range(start, min(start + step, rows - step)):
                    if i // (2 * gap) == (i + step) // (2 * gap):
                        upper, lower = table[i], table[i + step]
                        for x in range(columns):
                            a, b = upper[x], lower[x]
                            upper[x], lower[x] = (a if a < b else b), (b if a < b else a)
            step //= 2
        gap *= 2
    medians = np.empty(columns, np.float32)
    for x in range(columns):
        count = rows
        while count and table[count - 1, x] == _OFF_PIECE:
            count -= 1
        medians[x] = table[count // 2, x]
    return medians


@njit(cache=True, nogil=True)
def _relate(measures: np.ndarray, first: int, last: int, out: np.ndarray) -> None:
    rows, columns, count = measures.shape
    for top in range(first, last, _BAND):
        bottom = min(top + _BAND, last)
        # A last, short band borrows rows from above for its medians.
        window = measures[max(bottom - _BAND, 0) : bottom].copy().reshape(-1, columns * count)
        lanes = _column_medians(window).reshape(columns, count)
        board = _column_medians(lanes.copy())
        for row in range(top, bottom):
            for column in range(columns):
                own, vector = measures[row, column], out[row - first, column]
                if own[0] == _OFF_PIECE:
                    for k in range(vector.size):
                        vector[k] = 0
                    continue
                for k in range(count):
                    vector[k], vector[count + k] = own[k] - board[k], own[k] - lanes[column, k]
                at = 2 * count
                for distance in range(1, _NEIGHBOURHOOD + 1):
                    for along in range(2):
                        down, right = distance * along, distance * (1 - along)
                        y0, x0 = max(row - down, 0), max(column - right, 0)
                        y1, x1 = min(row + down, rows - 1), min(column + right, columns - 1)
                        # A neighbour on the belt says nothing, so the block stands in for it.
                        open0, open1 = measures[y0, x0, 0] == _OFF_PIECE, measures[y1, x1, 0] == _OFF_PIECE
                        y0, x0 = (row, column) if open0 else (y0, x0)
                        y1, x1 = (row, column) if open1 else (y1, x1)
                        if distance == 1:
                            vector[vector.size - 2 + along] = (y1 - y0) + (x1 - x0) < 2
                        for k in _COMPARED:
                            a, b = measures[y0, x0, k] - board[k], measures[y1, x1, k] - board[k]
                            vector[at], vector[at + 1] = min(a, b), max(a, b)
                            at += 2
