"""From a GenTL buffer to pixels. A buffer says itself what it holds, which need not be what the camera was set to."""

from typing import Any

import numpy as np
from genicam import gentl
from harvesters.util.pfnc import dict_by_ints

from oksa_daemon.cameras.camera import CameraError
from oksa_daemon.cameras.genicam_pixels import PixelFormat

_PAYLOADS = gentl.PAYLOADTYPE_INFO_IDS
_IMAGE_PAYLOADS = None, _PAYLOADS.PAYLOAD_TYPE_IMAGE, _PAYLOADS.PAYLOAD_TYPE_CHUNK_DATA  # None: before GenTL 1.2
_PAYLOAD_NAMES = {getattr(_PAYLOADS, name): name[13:] for name in dir(_PAYLOADS) if name.startswith("PAYLOAD_TYPE_")}
_BIG_ENDIAN = 2


class BufferReader:
    """Reads the buffers of a camera with these features. `varying_height` says that a short frame can be whole."""

    def __init__(self, nodes: Any, varying_height: bool) -> None:
        self._name, self._code = nodes.PixelFormat.value, nodes.PixelFormat.get_int_value()
        self.format = PixelFormat.named(self._name)
        self._width, self._height, self._varying_height = nodes.Width.value, nodes.Height.value, varying_height
        self._reports_height = False  # some producers always give a delivered height of 0

    def samples(self, buffer: Any) -> np.ndarray | None:
        """Return the rows that were delivered, as `PixelFormat.samples` does, or None if rows are missing.

        The rest of the buffer still holds an earlier frame. Raises CameraError if it is no image of the right format.
        """
        self._check_content(buffer)
        width, height = _info(buffer, "width") or self._width, _info(buffer, "height") or self._height
        padding, offset = _info(buffer, "padding_x") or 0, _info(buffer, "image_offset") or 0
        delivered, filled = _info(buffer, "delivered_image_height"), _info(buffer, "size_filled")
        self._reports_height |= bool(delivered)
        rows = delivered if self._reports_height and delivered is not None else None
        if filled is not None:
            filled_rows, partial_row = divmod(filled - offset + padding, width * self.format.pixel_bytes + padding)
            if rows is None:
                if filled_rows < height and partial_row > padding:
                    return None
                rows = min(filled_rows, height)
            elif filled_rows < rows:
                return None
        rows = height if rows is None else rows
        if rows < (1 if self._varying_height else self._height):
            return None
        try:
            return self.format.samples(buffer.raw_buffer, width, rows, padding, offset)
        except (ValueError, TypeError) as error:
            raise CameraError(f"a buffer is too small for {width} x {rows} px in the camera's format") from error

    def _check_content(self, buffer: Any) -> None:
        payload = _info(buffer, "payload_type")
        if payload not in _IMAGE_PAYLOADS or (
            payload == _PAYLOADS.PAYLOAD_TYPE_CHUNK_DATA and not _info(buffer, "width")
        ):
            raise CameraError(
                f"the camera sends buffers of the type {_PAYLOAD_NAMES.get(payload, payload)}, not plain images; "
                "turn off GenDC streaming, compression and further components in its features"
            )
        code = _info(buffer, "pixel_format")
        if code and code != self._code and (name := dict_by_ints.get(code, hex(code))) != self._name:
            raise CameraError(
                f"a buffer holds {name}, but the camera's PixelFormat is {self._name}; "
                "turn off the conversion of pixels in the driver or frame grabber"
            )
        if self.format.bits > 8 and _info(buffer, "pixel_endianness") == _BIG_ENDIAN:
            raise CameraError(f"the camera sends {self._name} with the high byte first; use a format of 8 bits")


def _info(buffer: Any, name: str) -> int | None:
    """Return a fact about a buffer, or None if the producer does not give it."""
    try:
        return getattr(buffer, name)
    except gentl.GenericException:
        return None
