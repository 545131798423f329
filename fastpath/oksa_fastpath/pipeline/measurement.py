"""Outlines become defects, in px and mm."""

from dataclasses import dataclass

import numpy as np
from msgspec import structs

from oksa_fastpath.decision.pieces.descriptors import describe_defect
from oksa_fastpath.features.extractor import View
from oksa_fastpath.regions.region import Outline
from oksa_fastpath.regions.silhouette import piece_rows, piece_width
from oksa_fastpath.result import UNKNOWN, Defect, PixelSize


@dataclass(frozen=True)
class Gauge:
    margin: tuple[int, int]  # px, across and along
    pixel_size: PixelSize

    def measure(self, view: View, leading_end: int, outline: Outline, node: int, face: int) -> Defect:
        """A defect that has no class yet. `leading_end` is the piece's first row."""
        (x, y, width, height), (rows, columns) = outline.bbox, view.pixels.shape[:2]
        right, bottom = min(x + width + self.margin[0], columns), min(y + height + self.margin[1], rows)
        x, y = max(x - self.margin[0], 0), max(y - self.margin[1], 0)
        width, height = right - x, bottom - y
        from_edge, from_end = max(x - int(view.spans[y + height // 2, 0]), 0), max(y - leading_end, 0)
        across, along = self.pixel_size.across, self.pixel_size.along
        return Defect(
            class_name=UNKNOWN,
            bbox=(x, y, width, height),
            bbox_mm=(_mm(from_edge * across), _mm(from_end * along), _mm(width * across), _mm(height * along)),
            area_mm2=_mm(outline.fill * width * across * height * along),
            node=node,
            face=face,
            descriptors=describe_defect(view.pixels, outline, self.pixel_size),
        )

    def merge(self, parts: list[Defect]) -> Defect:
        """One defect of several parts, with the looks of the largest."""
        if len(parts) == 1:
            return parts[0]
        x, y = (min(part.bbox[axis] for part in parts) for axis in (0, 1))
        right, bottom = (max(part.bbox[axis] + part.bbox[axis + 2] for part in parts) for axis in (0, 1))
        from_edge, from_end = (min(part.bbox_mm[axis] for part in parts) for axis in (0, 1))
        size = self.pixel_size
        return structs.replace(
            max(parts, key=lambda part: part.area_mm2),
            bbox=(x, y, right - x, bottom - y),
            bbox_mm=(from_edge, from_end, _mm((right - x) * size.across), _mm((bottom - y) * size.along)),
            area_mm2=_mm(sum(part.area_mm2 for part in parts)),
        )

    def piece_size(self, spans: np.ndarray) -> tuple[float, float]:
        """Width and length in mm."""
        first, end = piece_rows(spans)
        return _mm(piece_width(spans) * self.pixel_size.across), _mm((end - first) * self.pixel_size.along)


def _mm(value: float) -> float:
    """To the micrometre. `round(value, 3)` takes five times as long."""
    return round(1000 * value) / 1000
