"""Telling the piece from the belt, and a well-lit image from one that shows nothing."""

import numpy as np
from numba import njit

from oksa_fastpath.features.settings import Belt, Exposure

# A row's entry in the table that `PieceFinder` fills.
_LEFT, _RIGHT, _LEVEL = range(3)
ROW_FIELDS = 3

_LEVEL_SAMPLES = 16
_BAD_STRETCH = 64  # rows in a row that are too dark or too bright before the face counts as unseen


class PieceFinder:
    """Finds each row's span: where the piece lies, with notches in its edges filled in.

    A dark knot on the edge looks like the belt. Filling the notch keeps it within the piece, and so inspected.
    """

    def __init__(self, belt: Belt | None, channels: int, width: int) -> None:
        # With no belt, a range that no pixel lies in.
        self._low = np.array(belt.low if belt else (1,) * channels, np.uint8)
        self._high = np.array(belt.high if belt else (0,) * channels, np.uint8)
        self._run = min(width, max(4, width // 50))  # narrower things are dirt on the belt
        self._inset = 2 + width // 400 if belt else 0  # the blurred rim is neither piece nor belt
        self._notch = min(256, max(16, width // 12)) if belt else 0
        self._width = width
        self.lookahead = self._notch + self._inset

    def measure(self, pixels: np.ndarray, table: np.ndarray, first: int) -> None:
        """Fill the table's rows from `first` on."""
        _measure_rows(pixels, self._low, self._high, self._run, first, table)

    def settle(self, table: np.ndarray, first: int, last: int, spans: np.ndarray) -> None:
        """Fill `spans[first:last]`. The table must reach `lookahead` rows further, or to the face's end."""
        _settle_spans(table, self._width, self._inset, self._notch, first, last, spans)


def row_levels(table: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """The brightness of each row from the piece's first to its last; 0 where it shows only belt."""
    rows = np.flatnonzero(spans[:, 1])
    return table[rows[0] : rows[-1] + 1, _LEVEL] if rows.size else table[:0, _LEVEL]


def find_fault(levels: np.ndarray, exposure: Exposure) -> str | None:
    if not levels.size:
        return "no piece in the image: it is dark, or shows only the belt"
    stretch = min(_BAD_STRETCH, (len(levels) + 1) // 2)
    if _longest_run(levels < exposure.darkest) >= stretch:
        return "the image is dark over part or all of the piece; check the lamps and the exposure"
    if _longest_run(levels > exposure.brightest) >= stretch:
        return "the image is overexposed over part or all of the piece; check the exposure"
    return None


def _longest_run(flags: np.ndarray) -> int:
    if not flags.any():
        return 0
    return int(np.diff(np.flatnonzero(np.concatenate(([True], ~flags, [True])))).max()) - 1


@njit(cache=True, nogil=True, inline="always")
def _is_belt(row: np.ndarray, x: int, low: np.ndarray, high: np.ndarray) -> bool:
    belt = True
    for channel in range(low.size):
        belt &= low[channel] <= row[x, channel] <= high[channel]
    return belt


@njit(cache=True, nogil=True)
def _measure_rows(
    pixels: np.ndarray, low: np.ndarray, high: np.ndarray, run: int, first: int, table: np.ndarray
) -> None:
    """A row's piece lies from its first to its last run of `run` pixels that are not belt."""
    width, channels = pixels.shape[1:]
    has_belt = low[0] <= high[0]
    for y in range(first, pixels.shape[0]):
        row = pixels[y]
        left, right = 0, width
        if has_belt:
            # Testing a run from its far end lets one belt pixel rule out `run` starts.
            x = run - 1
            while left <= x < width:
                if _is_belt(row, x, low, high):
                    left, x = x + 1, x + run
                else:
                    x -= 1
            if x >= width:
                table[y, _LEFT], table[y, _RIGHT], table[y, _LEVEL] = width, 0, 0
                continue
            x = width - run
            while x < right:
                if _is_belt(row, x, low, high):
                    right, x = x, x - run
                else:
                    x += 1
        total = 0
        for sample in range(_LEVEL_SAMPLES):
            total += row[left + (2 * sample + 1) * (right - left) // (2 * _LEVEL_SAMPLES), channels // 2]
        table[y, _LEFT], table[y, _RIGHT], table[y, _LEVEL] = left, right, total // _LEVEL_SAMPLES


@njit(cache=True, nogil=True)
def _settle_spans(
    table: np.ndarray, width: int, inset: int, notch: int, first: int, last: int, spans: np.ndarray
) -> None:
    """Erode each edge by `inset`, then move it out as far as the piece reaches both before and after the row."""
    rows = table.shape[0]
    top, bottom = max(first - notch, 0), min(last + notch, rows)
    margins = np.empty(bottom - top, np.int32)  # belt pixels between the image's edge and the piece
    for side in range(2):
        for y in range(top, bottom):
            margin = 0
            for near in range(max(y - inset, 0), min(y + inset + 1, rows)):
                margin = max(margin, width - table[near, _RIGHT] if side else table[near, _LEFT])
            margins[y - top] = margin + inset if margin else 0
        for y in range(first, last):
            here = y - top
            before = after = margins[here]
            if before:
                for near in range(max(here - notch, 0), here):
                    before = min(before, margins[np.uint64(near)])
                for near in range(here, min(here + notch + 1, bottom - top)):
                    after = min(after, margins[np.uint64(near)])
            spans[y, side] = width - max(before, after) if side else max(before, after)
    for y in range(first, last):
        if spans[y, 0] >= spans[y, 1]:
            spans[y, 0] = spans[y, 1] = 0


@njit(cache=True, nogil=True)
def blocks_on_piece(spans: np.ndarray, block: int, columns: int, first: int, last: int) -> np.ndarray:
    """bool [last - first, columns]: which blocks hold a pixel of the piece."""
    on_piece = np.zeros((last - first, columns), np.bool_)
    for row in range(first, last):
        left, right = columns * block, 0
        for y in range(row * block, min((row + 1) * block, spans.shape[0])):
            if spans[y, 1]:
                left, right = min(left, spans[y, 0]), max(right, spans[y, 1])
        for column in range(left // block, (right + block - 1) // block):
            on_piece[row - first, column] = True
    return on_piece
