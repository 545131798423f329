"""Stage 8: the face is read for the checks, a stretch at a time. It needs no features, so it suits every recipe."""

import numpy as np

from oksa_fastpath.kernels.row_buffer import RowBuffer
from oksa_fastpath.recipe.norms import RARE_BIT
from oksa_fastpath.recipe.recipe import Recipe
from oksa_fastpath.regions.belt import Belt
from oksa_fastpath.regions.looks import rim_of
from oksa_fastpath.regions.patches import belt_mask
from oksa_fastpath.regions.probes import LIGHT_FIELDS, PROBE_FIELDS, PROBE_ROWS
from oksa_fastpath.regions.readings import (
    FOREIGN,
    LIGHT_AHEAD,
    RARE,
    SQUARE_ROWS,
    SQUARE_WIDTH,
    STRETCH,
    Readings,
    looks_in,
    read_stretches,
)
from oksa_fastpath.regions.region import FaceImage, PixelBox
from oksa_fastpath.regions.silhouette import belt_pattern

SMALLEST = 24  # px a side; a smaller image is a sliver for any recipe, and is not read


class Reader:
    """Reads faces. `table` is that of `SurfaceNorms`; without one no looks are tallied."""

    def __init__(self, belt: Belt | None, table: np.ndarray | None = None) -> None:
        self._belt = belt_pattern(belt)
        entries = np.empty(0, np.uint16) if table is None else table.astype(np.uint16)
        self.table = entries % RARE_BIT << 8 * FOREIGN | entries // RARE_BIT << 8 * RARE  # each look's share of a tally

    def lookahead(self, width: int) -> int:
        """Return the rows that must follow a stretch before it is read."""
        return max(int(rim_of(width, len(self._belt) > 0)), LIGHT_AHEAD) + PROBE_ROWS

    @classmethod
    def of(cls, recipe: Recipe) -> "Reader":
        """Return the reader for a recipe's norms."""
        return cls(recipe.belt, recipe.norms.surface.table if recipe.norms else None)

    def read(self, image: FaceImage) -> Readings:
        """Run this stage on a whole face."""
        rows, width, _ = image.pixels.shape
        rows = rows if min(rows, width) >= SMALLEST else 0
        readings = Readings(
            np.empty((rows // PROBE_ROWS, PROBE_FIELDS), np.float32),
            np.empty((-(-rows // STRETCH), LIGHT_FIELDS), np.float32),
            np.empty((-(-rows // SQUARE_ROWS), -(-width // SQUARE_WIDTH)), np.uint32),
        )
        self.fill(image, 0, readings)
        return readings

    def fill(self, image: FaceImage, first_stretch: int, readings: Readings) -> None:
        """Fill the readings from a stretch on."""
        read_stretches(image.pixels, image.spans, self._belt, self.table, first_stretch, *readings)

    def looks(self, image: FaceImage, readings: Readings, box: PixelBox) -> np.ndarray:
        """Return int32 [rows of spots, columns of spots]: the looks in a box whose corner is that of a spot."""
        looks: np.ndarray = looks_in(image.pixels, image.spans, readings.lights, len(self._belt) > 0, box)
        return looks

    def belt_mask(self, image: FaceImage, readings: Readings, box: PixelBox, on_piece: bool) -> np.ndarray:
        """Return a coarse mask over a box: where it has the very colour of the belt, on the piece or off it."""
        mask: np.ndarray = belt_mask(image.pixels, image.spans, self._belt, readings.lights, box, on_piece)
        return mask


class ReadingStream:
    """Reads one face as its rows arrive, in stretches that are counted from its first row."""

    def __init__(self, reader: Reader, width: int, room: int = 0) -> None:
        self._reader, self._lookahead = reader, reader.lookahead(width)
        self._probes = RowBuffer(np.float32, PROBE_FIELDS, room=room // PROBE_ROWS)
        self._lights = RowBuffer(np.float32, LIGHT_FIELDS, room=-(-room // STRETCH))
        self._tallies = RowBuffer(np.uint32, -(-width // SQUARE_WIDTH), room=-(-room // SQUARE_ROWS))

    def advance(self, image: FaceImage, ended: bool) -> Readings:
        """Take all the face's rows so far, and return the readings of every stretch that they complete."""
        rows, width, _ = image.pixels.shape
        done = len(self._lights.rows)
        read = rows if ended else (rows - self._lookahead) // STRETCH * STRETCH
        if read <= done * STRETCH or min(rows, width) < SMALLEST:
            return Readings(self._probes.rows, self._lights.rows, self._tallies.rows)
        readings = Readings(
            self._probes.extend_to(min(read + LIGHT_AHEAD, rows) // PROBE_ROWS),
            self._lights.extend_to(-(-read // STRETCH)),
            self._tallies.extend_to(-(-read // SQUARE_ROWS)),
        )
        self._reader.fill(image, done, readings)
        return readings
