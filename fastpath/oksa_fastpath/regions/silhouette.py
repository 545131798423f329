"""The silhouette of a piece: where each row shows the piece rather than the belt."""

from functools import cache

import numpy as np

from oksa_fastpath.kernels.compiled import allocating_kernel, kernel, small_step
from oksa_fastpath.kernels.prefetch import prefetch, prefetch_between
from oksa_fastpath.kernels.vectors import highest_bit, load, load_some, lowest_bit, mask_bits, maximum, minimum, store
from oksa_fastpath.regions.belt import Belt

# A row's entry in the table that `PieceFinder` fills.
_LEFT, _RIGHT, LEVEL = range(3)
ROW_FIELDS = 3

_WINDOW = 64  # bytes that are compared with the belt at once
_EVERY_BIT, _EVERY_THIRD = np.uint64(2**64 - 1), np.uint64(sum(1 << bit for bit in range(0, _WINDOW - 2, 3)))
_ROWS_AT_ONCE = 16
_ROWS_AHEAD = 16
_LEVEL_SAMPLES = 16
_LEVEL_ROWS = 8  # so many rows share one reading of the brightness; reading each would fetch half of the image


def span_inset(width: int) -> int:
    """Return the px that a span leaves out at each edge, since the blurred rim is neither piece nor belt."""
    return 2 + width // 400


class PieceFinder:
    """Finds each row's span: where the piece lies, with notches in its edges filled in.

    A dark knot on the edge looks like the belt. Filling the notch keeps it within the piece, and so inspected.
    """

    def __init__(self, belt: Belt | None, channels: int, width: int) -> None:
        self._belt = belt_pattern(belt)
        self._channels = channels
        self._run = min(width, max(4, width // 50))  # narrower things are dirt on the belt
        self._inset = span_inset(width) if belt else 0
        self._notch = min(256, max(16, width // 12)) if belt else 0
        self._width = width
        self.lookahead = self._notch + self._inset

    def measure(self, pixels: np.ndarray, table: np.ndarray, first: int) -> None:
        """Fill the table's rows from `first` on."""
        _measure_rows(pixels.reshape(-1), self._width, self._channels, self._belt, self._run, first, table)

    def settle(self, table: np.ndarray, first: int, last: int, spans: np.ndarray) -> None:
        """Fill `spans[first:last]`. The table must reach `lookahead` rows further, or to the face's end."""
        if last > first:
            margins = np.empty(last - first + 3 * self.lookahead + _ROWS_AT_ONCE, np.int32)
            _settle_spans(table, self._width, self._inset, self._notch, first, margins, spans[:last])


@cache
def belt_pattern(belt: Belt | None) -> np.ndarray:
    """Return the belt's lowest level for each byte of a window, then its range above that. Empty with no belt."""
    if belt is None or any(low > high for low, high in zip(belt.low, belt.high, strict=True)):
        return np.empty(0, np.uint8)
    low, high = (np.resize(np.array(levels, np.uint8), _WINDOW) for levels in (belt.low, belt.high))
    return np.concatenate([low, high - low])


@small_step
def belt_bits(pixels: np.ndarray, channels: int, start: int, count: int, belt: np.ndarray) -> int:
    """Bit k * channels is set where pixel start + k looks like the belt, for `count` pixels that fit in _WINDOW."""
    at = start * channels
    if at + _WINDOW <= pixels.size:
        window = load(pixels, at, _WINDOW)
    else:
        window = load_some(pixels, at, count * channels, _WINDOW)
    bits = mask_bits(window - load(belt, 0, _WINDOW) <= load(belt, _WINDOW, _WINDOW))
    if channels == 3:
        bits &= (bits >> np.uint64(1)) & (bits >> np.uint64(2)) & _EVERY_THIRD
    return bits & (_EVERY_BIT >> np.uint64(_WINDOW - count * channels))


@small_step
def is_belt(pixels: np.ndarray, channels: int, at: int, belt: np.ndarray) -> bool:
    found = True
    for k in range(1 if channels == 1 else 3):
        found &= np.uint8(pixels[np.uint64(at * channels + k)] - belt[k]) <= belt[_WINDOW + k]
    return found


@small_step
def _find_piece(pixels: np.ndarray, channels: int, row: int, width: int, belt: np.ndarray, run: int) -> tuple[int, int]:
    """Return the span from the first to the last run of `run` pixels that are not belt; (width, 0) without one.

    A run is tested from its far end, so that one belt pixel rules out `run` starts.
    """
    most = _WINDOW // 3 if channels == 3 else _WINDOW
    left, right = 0, width
    while left + run <= width and is_belt(pixels, channels, row + left + run - 1, belt):
        left += run
    x = left + run
    while left < x <= width:
        start = max(left, x - most)
        bits = belt_bits(pixels, channels, row + start, x - start, belt)
        if bits:
            left = start + (highest_bit(bits) // 3 if channels == 3 else highest_bit(bits)) + 1
        x = left + run if bits else start
    if x > width:
        return width, 0
    while is_belt(pixels, channels, row + right - run, belt):
        right -= run
    x = right - run
    while x < right:
        end = min(right, x + most)
        bits = belt_bits(pixels, channels, row + x, end - x, belt)
        if bits:
            right = x + (lowest_bit(bits) // 3 if channels == 3 else lowest_bit(bits))
        x = right - run if bits else end
    return left, right


@kernel
def _measure_rows(
    pixels: np.ndarray, width: int, channels: int, belt: np.ndarray, run: int, first: int, table: np.ndarray
) -> None:
    """Fill each row's raw span and level. Waiting for memory is most of the work, so later rows are prefetched."""
    for y in range(first, len(table)):
        left, right = _find_piece(pixels, channels, y * width, width, belt, run) if len(belt) else (0, width)
        table[y, _LEFT], table[y, _RIGHT], table[y, LEVEL] = left, right, 0
        if left >= right:
            continue
        later = np.int64(pixels.ctypes.data) + (y + _ROWS_AHEAD) * width * channels
        if len(belt):
            prefetch_between(later, later + left * channels + max(run * channels, _WINDOW - 1), run * channels)
            prefetch_between(later + (right - run) * channels, later + width * channels, run * channels)
        if y % _LEVEL_ROWS and table[y - 1, _RIGHT]:
            table[y, LEVEL] = table[y - 1, LEVEL]
            continue
        total = 0
        for sample in range(_LEVEL_SAMPLES):
            at = (left + (2 * sample + 1) * (right - left) // (2 * _LEVEL_SAMPLES)) * channels + channels // 2
            total += pixels[y * width * channels + at]
            prefetch(later + at)
        table[y, LEVEL] = total // _LEVEL_SAMPLES


@small_step
def _slide(values: np.ndarray, count: int, window: int, widest: bool) -> None:
    """values[k] becomes the most or least of values[k : k + window], by doubling. It writes past `count`."""
    done = 1
    while done < window:
        shift = min(done, window - done)
        for k in range(0, count, _ROWS_AT_ONCE):
            a, b = load(values, k, _ROWS_AT_ONCE), load(values, k + shift, _ROWS_AT_ONCE)
            store(values, k, maximum(a, b) if widest else minimum(a, b))
        done += shift


@kernel
def _settle_spans(
    table: np.ndarray, width: int, inset: int, notch: int, first: int, margins: np.ndarray, spans: np.ndarray
) -> None:
    """Erode each edge by `inset`, then move it out as far as the piece reaches both before and after the row.

    `margins` is room for the belt pixels between the image's edge and the piece, from `inset + notch` rows before.
    """
    last, extent = len(spans), inset + notch
    count = last - first + 2 * extent
    for side in range(2):
        for k in range(count):
            y = min(max(first - extent + k, 0), len(table) - 1)
            margins[k] = width - table[y, _RIGHT] if side else table[y, _LEFT]
        _slide(margins, count, 2 * inset + 1, True)
        for k in range(count - 2 * inset):
            inside = 0 <= first - notch + k < len(table)
            margins[k] = (margins[k] + inset if margins[k] else 0) if inside else width + inset
        _slide(margins, count, notch + 1, False)
        for y in range(first, last):
            margin = max(margins[np.uint64(y - first)], margins[np.uint64(y - first + notch)])
            spans[y, side] = width - margin if side else margin
    for y in range(first, last):
        if spans[y, 0] >= spans[y, 1]:
            spans[y, 0] = spans[y, 1] = 0


@allocating_kernel
def blocks_on_piece(spans: np.ndarray, block: int, columns: int, first: int, last: int) -> np.ndarray:
    """Return bool [last - first, columns]: which blocks hold a pixel of the piece."""
    on_piece = np.zeros((last - first, columns), np.bool_)
    for row in range(first, last):
        left, right = columns * block, 0
        for y in range(row * block, min((row + 1) * block, spans.shape[0])):
            if spans[y, 1]:
                left, right = min(left, spans[y, 0]), max(right, spans[y, 1])
        for column in range(left // block, (right + block - 1) // block):
            on_piece[row - first, column] = True
    return on_piece


@kernel
def piece_rows(spans: np.ndarray) -> tuple[int, int]:
    """Return the piece's first row, and the one after its last. They are equal without a piece."""
    first, end = 0, len(spans)
    while first < end and not spans[first, 1]:
        first += 1
    while first < end and not spans[end - 1, 1]:
        end -= 1
    return first, end
