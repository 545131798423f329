"""Tells from their levels how many bits a camera filled in 16-bit files, which seldom say so themselves."""

from dataclasses import dataclass

import numpy as np

_BAND_ROWS = 256


@dataclass(frozen=True)
class Levels:
    """What the levels of one or more 16-bit images show. `a | b` is what both show together."""

    lowest: int
    highest: int
    bits_used: int  # each bit that is set in any pixel
    stretched: bool  # whether every level is a multiple of 257, as when 8 bits are scaled up to 16

    @staticmethod
    def of(pixels: np.ndarray) -> "Levels":
        """Measure a uint16 image."""
        bands = (pixels[top : top + _BAND_ROWS] for top in range(0, len(pixels), _BAND_ROWS))
        stretched = not any((band % 257).any() for band in bands)
        return Levels(int(pixels.min()), int(pixels.max()), int(np.bitwise_or.reduce(pixels, axis=None)), stretched)

    def __or__(self, other: "Levels") -> "Levels":
        return Levels(
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
            self.bits_used | other.bits_used,
            self.stretched and other.stretched,
        )

    @property
    def depths(self) -> tuple[int, ...]:
        """The depths that could give these levels, the most common first. A single one leaves no doubt.

        A camera is taken to reach a sixteenth of its range at least. Levels that stop exactly at the white of 10 or of
        14 bits have met the camera's limit.
        """
        shifted = self.bits_used & 0xF == 0 and self.lowest < self.highest  # as by a camera that fills the top bits
        if self.highest >= 1 << 14 or (self.stretched and self.highest):
            return (16,)
        if self.highest >= 1 << 12:
            return (16,) if shifted else (14,) if self.highest == (1 << 14) - 1 else (16, 14)
        if shifted:
            return 16, 12
        if self.highest >= 1 << 10:
            return (12,)
        return (10,) if self.highest == (1 << 10) - 1 else (12, 10) if self.highest >= 1 << 8 else (12, 10, 8)
