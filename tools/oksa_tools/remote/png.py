import cv2
import numpy as np

from oksa_fastpath.errors import OksaError


def decode_image(png: bytes) -> np.ndarray:
    """A stored image, as the inspector takes it."""
    pixels = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED) if png else None
    if pixels is None:
        raise OksaError("a stored image is damaged")
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if pixels.ndim == 3 else pixels
