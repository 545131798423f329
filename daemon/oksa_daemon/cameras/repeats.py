"""Notices a frame that has been sent before. A sensor's noise makes every real row differ from all earlier ones."""

from collections import OrderedDict

import numpy as np

_ROWS = 8  # of a frame, from its first to its last
_LEAST_LEVELS = 16  # a row with fewer different values may be clipped to black or white, and so free of noise


class RepeatWatch:
    """Remembers a few rows of each of the last `frames` frames. A driver can hand back any of its buffers unfilled."""

    def __init__(self, frames: int) -> None:
        self._limit = frames * _ROWS
        self._seen: OrderedDict[int, None] = OrderedDict()  # the rows' hashes, with the latest last

    def is_repeated(self, samples: np.ndarray) -> bool:
        """Take a frame of [rows, width, channels] samples, and return whether it holds a row of an earlier frame."""
        picked = {(len(samples) - 1) * step // (_ROWS - 1) for step in range(_ROWS)}
        rows = {hash(samples[y].tobytes()): samples[y] for y in picked}
        repeated = any(key in self._seen and len(np.unique(row)) >= _LEAST_LEVELS for key, row in rows.items())
        for key in rows:
            self._seen[key] = None
            self._seen.move_to_end(key)
        while len(self._seen) > self._limit:
            self._seen.popitem(last=False)
        return repeated
