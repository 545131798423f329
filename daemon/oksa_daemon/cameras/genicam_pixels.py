"""GenICam pixel formats to 8-bit grey or RGB."""

import re
from dataclasses import dataclass

import cv2
import numpy as np

from oksa_daemon.cameras.camera import CameraError

# The family of a format: its channels, and the way from them to RGB. OpenCV's two-letter Bayer names mean another cell.
_FAMILIES = {
    "Mono": (1, None),
    "RGB": (3, None),
    "BGR": (3, cv2.COLOR_BGR2RGB),
    "RGBa": (4, cv2.COLOR_RGBA2RGB),
    "BGRa": (4, cv2.COLOR_BGRA2RGB),
    "BayerRG": (1, cv2.COLOR_BayerRGGB2RGB),
    "BayerGR": (1, cv2.COLOR_BayerGRBG2RGB),
    "BayerGB": (1, cv2.COLOR_BayerGBRG2RGB),
    "BayerBG": (1, cv2.COLOR_BayerBGGR2RGB),
}
_NAME = re.compile(rf"({'|'.join(_FAMILIES)})(8|10|12|14|16)")
_OLD_NAME = re.compile(r"(RGB|BGR)(A?)(\d+)Packed")  # in GigE Vision 1, "packed" colour only means interleaved


@dataclass(frozen=True)
class PixelFormat:
    """The layout of a camera's pixels, and the OpenCV conversion, if any, that makes RGB of them."""

    channels: int
    bits: int
    conversion: int | None

    @classmethod
    def named(cls, name: str) -> "PixelFormat":
        """Look a format up by its GenICam name, such as "BayerRG12". Raises CameraError if it is not supported."""
        old = _OLD_NAME.fullmatch(name)
        match = _NAME.fullmatch(f"{old[1]}{old[2].lower()}{old[3]}" if old else name)
        if not match:
            raise CameraError(
                f"the camera sends {name}; set features.PixelFormat to an unpacked Mono, RGB, BGR, RGBa, BGRa or "
                "Bayer format of 8 to 16 bits"
            )
        channels, conversion = _FAMILIES[match[1]]
        return cls(channels, int(match[2]), conversion)

    @property
    def pixel_bytes(self) -> int:
        """The bytes that one pixel takes in a buffer."""
        return self.channels * (1 if self.bits == 8 else 2)

    @property
    def is_mosaic(self) -> bool:
        """Whether each pixel has one colour of a Bayer pattern."""
        return self.channels == 1 and self.conversion is not None

    def samples(self, data: bytes, width: int, height: int, padding: int = 0, offset: int = 0) -> np.ndarray:
        """Return a view of a buffer as uint8 or uint16 [height, width, channels].

        `padding` is the number of bytes after each row, and `offset` the number before the first.
        """
        word = np.dtype("u1" if self.bits == 8 else "<u2")
        strides = width * self.pixel_bytes + padding, self.pixel_bytes, word.itemsize
        return np.ndarray((height, width, self.channels), word, data, offset, strides)

    def convert(self, samples: np.ndarray) -> np.ndarray:
        """Return samples as uint8 [height, width, 1 or 3]. Mono8 and RGB8 are not copied."""
        if self.bits > 8:
            words = np.require(samples, requirements=["A", "C"])
            samples = cv2.convertScaleAbs(words, alpha=255 / ((1 << self.bits) - 1)).reshape(samples.shape)
        if self.conversion is None:
            return samples
        if self.is_mosaic:  # OpenCV would copy the first and the last row from their neighbours
            return cv2.cvtColor(cv2.copyMakeBorder(samples, 2, 2, 0, 0, cv2.BORDER_REFLECT_101), self.conversion)[2:-2]
        return cv2.cvtColor(samples, self.conversion)


class StripConverter:
    """Converts the strips of a running line-scan camera as if they were one image.

    A Bayer row takes its missing colours from the rows on both sides, so a strip's last row comes with the next strip.
    """

    def __init__(self, pixel_format: PixelFormat) -> None:
        self._format = pixel_format
        self._last_rows: np.ndarray | None = None  # two, so that the pattern stays in step

    def convert(self, samples: np.ndarray, follows: bool) -> np.ndarray:
        """Return the rows that are now complete. `follows` says that no rows are missing before these."""
        if not self._format.is_mosaic:
            return self._format.convert(samples)
        before = self._last_rows if follows and self._last_rows is not None else samples[:0]
        if before.shape[1:] != samples.shape[1:]:
            before = samples[:0]
        # Each frame starts the pattern anew, so it goes on across the seam only after an even number of rows.
        goes_on = len(samples) % 2 == 0
        self._last_rows = samples[-2:].copy() if goes_on else None
        pixels = self._format.convert(np.concatenate([before, samples]))
        return pixels[len(before) // 2 : len(pixels) - goes_on]
