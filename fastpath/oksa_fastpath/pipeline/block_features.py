"""The first half of a scan: rows become block features, as far as the rows that have arrived allow."""

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.extractor import Extractor, View
from oksa_fastpath.features.settings import Belt
from oksa_fastpath.kernels.compiled import read_only
from oksa_fastpath.kernels.copying import copy_past_cache
from oksa_fastpath.kernels.row_buffer import RowBuffer
from oksa_fastpath.pipeline.intake import MAX_PIXELS, Intake, checked
from oksa_fastpath.regions.silhouette import ROW_FIELDS, PieceFinder, blocks_on_piece, row_levels

_CACHED_PIXELS = 2 << 20  # the memory of a larger face is not in the processor's cache


class Survey:
    """One face's pixels, spans and block features. Training uses it without a map."""

    def __init__(self, extractor: Extractor, belt: Belt | None, channels: int, width: int, room: int = 0) -> None:
        self._extractor = extractor
        self._finder = PieceFinder(belt, channels, width)
        self._room = room
        self.width = width
        self.columns = -(-width // extractor.block)
        self._pixels: RowBuffer | None = None
        self._table = RowBuffer(np.int32, ROW_FIELDS, room=room)
        self._spans = RowBuffer(np.int32, 2, room=room)
        self._features = RowBuffer(np.float32, self.columns, len(extractor.names), room=-(-room // extractor.block))
        self._arrived = np.empty((0, width, channels), np.uint8)
        self.view = View(read_only(self._arrived), self._spans.rows, self._features.rows)
        self.extracted = 0  # block rows

    @classmethod
    def of_image(cls, extractor: Extractor, belt: Belt | None, channels: int, image: np.ndarray) -> "Survey":
        survey = cls(extractor, belt, channels, checked(image).shape[1])
        survey.adopt(Intake(channels).convert(image))
        survey.advance(ended=True)
        return survey

    def append(self, strip: np.ndarray, intake: Intake) -> None:
        """Copy a checked strip in."""
        if strip.shape[1] != self.width:
            raise OksaError(f"a strip is {strip.shape[1]} px wide, but the face began {self.width} px wide")
        before = len(self._arrived)
        self._check_size(before + len(strip))
        self._pixels = self._pixels or RowBuffer(np.uint8, *self._arrived.shape[1:], room=self._room)
        pixels = self._pixels.extend_to(before + len(strip))
        target = pixels[before:]
        if (rows := intake.convert_checked(strip, target)) is not target:
            if max(self._room, len(pixels)) * self.width > _CACHED_PIXELS:
                copy_past_cache(rows, target)
            else:
                target[:] = rows
        self.adopt(pixels)

    def adopt(self, pixels: np.ndarray) -> None:
        """Take all the rows so far, converted already, without copying them."""
        self._check_size(len(pixels))
        before, self._arrived = len(self._arrived), read_only(pixels)
        self._finder.measure(self._arrived, self._table.extend_to(len(pixels)), before)

    def advance(self, ended: bool) -> None:
        """Extract each band whose rows, and those it looks ahead to, have their spans."""
        extractor, view = self._extractor, self.view
        settled = len(self._arrived) - (0 if ended else self._finder.lookahead)
        begun = -(-settled // extractor.block)
        ready = (
            begun if ended else (settled - extractor.lookahead) // extractor.block // extractor.band * extractor.band
        )
        if ready <= self.extracted and not ended:
            return
        before, view.spans = len(view.spans), self._spans.extend_to(settled)
        self._finder.settle(self._table.rows, before, settled, view.spans)
        view.pixels, view.features = self._arrived[:settled], self._features.extend_to(begun)
        if ready > self.extracted:
            extractor.extract(view, self.extracted, ready)
            self.extracted = ready

    def on_piece(self, first: int, last: int) -> np.ndarray:
        return blocks_on_piece(self.view.spans, self._extractor.block, self.columns, first, last)

    def levels(self) -> np.ndarray:
        return row_levels(self._table.rows, self.view.spans)

    def _check_size(self, rows: int) -> None:
        if rows * self.width > MAX_PIXELS:
            raise OksaError(f"a face has at most {MAX_PIXELS:,} pixels; cut the web into shorter pieces")
