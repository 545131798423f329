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

    def decode(self, data: bytes, width: int, height: int, padding: int = 0, offset: int = 0) -> np.ndarray:
        """Return a buffer as uint8 [height, width, 1 or 3]. Mono8 and RGB8 are not copied.

        `padding` is the number of bytes after each row, and `offset` the number before the first.
        """
        word = np.dtype("u1" if self.bits == 8 else "<u2")
        step = self.channels * word.itemsize
        shape = height, width, self.channels
        pixels = np.ndarray(shape, word, data, offset, (width * step + padding, step, word.itemsize))
        if self.bits > 8:
            words = np.require(pixels, requirements=["A", "C"])
            pixels = cv2.convertScaleAbs(words, alpha=255 / ((1 << self.bits) - 1)).reshape(shape)
        if self.conversion is None:
            return pixels
        if self.channels == 1 and height < 4:  # OpenCV leaves so few rows black; a bilinear line camera may send two
            return cv2.cvtColor(np.pad(pixels, ((2, 2), (0, 0), (0, 0)), "reflect"), self.conversion)[2:-2]
        return cv2.cvtColor(pixels, self.conversion)
