"""Decodes the images that a station stored."""

import cv2
import numpy as np

from oksa_fastpath.errors import OksaError


def decode_image(png: bytes) -> np.ndarray:
    """Return a PNG file's pixels as uint8 [rows, width, 3] RGB or [rows, width] grey."""
    pixels = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED) if png else None
    if pixels is None:
        raise OksaError("a stored image is damaged")
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if pixels.ndim == 3 else pixels
