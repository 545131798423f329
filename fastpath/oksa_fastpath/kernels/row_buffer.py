"""Arrays that gain rows as a face arrives."""

import math
import weakref
from collections import deque
from contextlib import suppress

import numpy as np

_WORTH_KEEPING = 4 << 20  # bytes
_spare: deque[np.ndarray] = deque(maxlen=4)  # one for each camera of a station


class RowBuffer:
    """An array that gains rows, in amortised constant time. Its rows start with any content."""

    def __init__(self, dtype: type, *row_shape: int, room: int = 0) -> None:
        # A face that is a few rows longer than foreseen would be copied whole, just when its result is awaited.
        self._store: np.ndarray = np.empty((room + room // 8, *row_shape), dtype)
        if self._store.nbytes >= _WORTH_KEEPING:
            self._store = _reserve(self._store.shape, self._store.dtype)
        self.rows = self._store[:0]

    def extend_to(self, count: int) -> np.ndarray:
        """Return all rows, now `count` of them. The earlier ones keep their content."""
        if count > len(self._store):
            self._store = np.empty((max(count, 2 * len(self._store)), *self._store.shape[1:]), self._store.dtype)
            self._store[: len(self.rows)] = self.rows
        self.rows = self._store[:count]
        return self.rows


def _reserve(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Large arrays are used again once nothing refers to them: fresh pages cost more than inspecting their pixels."""
    count = math.prod(shape)
    memory = _take_memory(count * dtype.itemsize)
    flat = np.frombuffer(memory.data, dtype, count)  # every view refers to this, as its own base is not an array
    weakref.finalize(flat, _spare.append, memory)
    return flat.reshape(shape)


def _take_memory(size: int) -> np.ndarray:
    with suppress(IndexError):  # another thread took the last
        for _ in range(len(_spare)):
            memory = _spare.popleft()
            if size <= len(memory) <= 2 * size:
                return memory
            _spare.append(memory)
    return np.empty(size + size // 8, np.uint8)  # the next piece may be a little longer
