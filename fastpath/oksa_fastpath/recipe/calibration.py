"""White calibration: a dark and a white profile even out the lighting and the sensor, column by column."""

from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta

from oksa_fastpath.networks.layers import check_array
from oksa_fastpath.storage import FileFormat, Stored, always_stored

MIN_RANGE = 8  # levels between dark and white; less would only amplify noise


class Calibration(Stored, frozen=True, eq=False):
    """A pixel becomes `(pixel - dark) * level / (white - dark)`, rounded and clipped to 0..255."""

    dark: np.ndarray  # float32 [width, channels]
    white: np.ndarray
    level: Annotated[float, Meta(gt=0, le=255)] = always_stored(240.0)

    def __post_init__(self) -> None:
        check_array("dark", self.dark, np.float32, None, None)
        check_array("white", self.white, np.float32, *self.dark.shape)
        weak = np.flatnonzero((self.white - self.dark).min(axis=1) < MIN_RANGE)
        if weak.size:
            raise ValueError(
                f"white is less than {MIN_RANGE} levels above dark in {weak.size} columns, first in column {weak[0]}; "
                "cover the whole view with the white reference"
            )

    @property
    def gain(self) -> np.ndarray:
        """The factor for each column and channel, float32 [width, channels]."""
        return np.float32(self.level) / (self.white - self.dark)

    @staticmethod
    def load(path: str | Path) -> "Calibration":
        """Read a calibration file, or raise OksaError."""
        return CALIBRATION_FILE.load(path)

    def save(self, path: str | Path) -> None:
        """Write the calibration so that a power cut leaves the old file or the new one."""
        CALIBRATION_FILE.save(self, path)


CALIBRATION_FILE = FileFormat("calibration", Calibration, max_bytes=4 << 20)
