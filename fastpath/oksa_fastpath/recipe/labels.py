"""What a person has marked on an image."""

import numpy as np

from oksa_fastpath.storage import Stored

Box = tuple[float, float, float, float]  # x, y, width, height in px
Polygon = tuple[tuple[float, float], ...]  # (x, y) in px


class Label(Stored, frozen=True):
    """One labelled defect, in px of its image. Recipes and the studio's drafts store it."""

    class_name: str
    bbox: Box
    polygons: tuple[Polygon, ...] = ()  # none when only a box was drawn

    def draw(self, mask: np.ndarray, value: int = 1) -> None:
        """Fill the polygons, or else the box, in a uint8 or int32 array of the image's size."""
        import cv2

        for polygon in self.polygons:
            cv2.fillPoly(mask, [np.rint(polygon).astype(np.int32)], value)
        if not self.polygons:
            mask[box_window(self.bbox)] = value


def box_window(box: Box, margin: int = 0) -> tuple[slice, slice]:
    """Return the rows and columns of a box: at least one pixel, and `margin` px more on each side."""
    x, y, width, height = map(round, box)
    rows = slice(max(y - margin, 0), max(y + max(height, 1) + margin, 0))
    return rows, slice(max(x - margin, 0), max(x + max(width, 1) + margin, 0))
