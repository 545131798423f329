"""Reads training images as the inspector's checks will."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oksa_fastpath.pipeline.intake import Intake
from oksa_fastpath.pipeline.reading import Reader
from oksa_fastpath.pipeline.silhouette import find_silhouette
from oksa_fastpath.regions.belt import Belt
from oksa_fastpath.regions.readings import Readings
from oksa_fastpath.regions.region import FaceImage


class ReadFace(NamedTuple):
    """An image with what the checks read from it."""

    image: FaceImage
    readings: Readings
    reader: Reader

    def looks(self) -> np.ndarray:
        """Return int32 [rows of spots, columns of spots]; it is empty for a sliver."""
        if not self.readings.lights.size:
            return np.empty((0, 0), np.int32)
        rows, width, _ = self.image.pixels.shape
        return self.reader.looks(self.image, self.readings, (0, 0, width, rows))


@dataclass(frozen=True, eq=False)
class FaceSource:
    """How a recipe sees its images. It travels to a cluster's workers."""

    belt: Belt | None
    channels: int
    table: np.ndarray | None = None  # that of `SurfaceNorms`, once it is learned

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.belt, self.table)

    def read(self, pixels: np.ndarray) -> ReadFace:
        """Run the stages that the checks need on a whole image."""
        image = find_silhouette(self.belt, Intake(self.channels).convert(pixels))
        return ReadFace(image, self._reader.read(image), self._reader)
