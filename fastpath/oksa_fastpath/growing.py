import numpy as np


class Growing:
    """An array that gains rows, in amortised constant time. Its rows start with any content."""

    def __init__(self, dtype: type, *row_shape: int, room: int = 0) -> None:
        self._store: np.ndarray = np.empty((room, *row_shape), dtype)
        self.rows = self._store[:0]

    def extend_to(self, count: int) -> np.ndarray:
        if count > len(self._store):
            self._store = np.empty((max(count, 2 * len(self._store)), *self._store.shape[1:]), self._store.dtype)
            self._store[: len(self.rows)] = self.rows
        self.rows = self._store[:count]
        return self.rows
