"""Stage 2: each row gets the span in which it shows the piece."""

import numpy as np

from oksa_fastpath.kernels.row_buffer import RowBuffer
from oksa_fastpath.regions.belt import Belt
from oksa_fastpath.regions.region import FaceImage
from oksa_fastpath.regions.silhouette import LEVEL, ROW_FIELDS, PieceFinder


class SilhouetteStream:
    """Tells the piece from the belt, down one face."""

    def __init__(self, belt: Belt | None, channels: int, width: int, room: int = 0) -> None:
        self._finder = PieceFinder(belt, channels, width)
        self._table = RowBuffer(np.int32, ROW_FIELDS, room=room)
        self._spans = RowBuffer(np.int32, 2, room=room)
        self.lookahead = self._finder.lookahead  # rows that must follow a row before its span is settled

    def advance(self, pixels: np.ndarray, ended: bool) -> FaceImage:
        """Take all the face's rows so far, and return those whose spans can no longer change."""
        measured, table = len(self._table.rows), self._table.extend_to(len(pixels))
        self._finder.measure(pixels, table, measured)
        settled = len(pixels) if ended else max(len(pixels) - self.lookahead, 0)
        before, spans = len(self._spans.rows), self._spans.extend_to(settled)
        self._finder.settle(table, before, settled, spans)
        return FaceImage(pixels[:settled], spans, table[:settled, LEVEL], table[:settled, :LEVEL])


def find_silhouette(belt: Belt | None, pixels: np.ndarray) -> FaceImage:
    """Run this stage on a whole face, uint8 [rows, width, channels]."""
    rows, width, channels = pixels.shape
    return SilhouetteStream(belt, channels, width, rows).advance(pixels, ended=True)
