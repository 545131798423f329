"""Stage 1: strips as the camera delivers them become calibrated rows with the recipe's channels."""

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.kernels.compiled import allocating_kernel, kernel, read_only
from oksa_fastpath.kernels.copying import copy_past_cache
from oksa_fastpath.kernels.row_buffer import RowBuffer
from oksa_fastpath.recipe.calibration import Calibration

MAX_WIDTH = 65_536
MAX_PIXELS = 1 << 30  # of one face
_CACHED_PIXELS = 2 << 20  # the memory of a larger face is not in the processor's cache


class Intake:
    """Converts a camera's pixels to those that a recipe was trained on."""

    def __init__(self, channels: int, calibration: Calibration | None = None) -> None:
        self.channels = channels
        self._profiles = None if calibration is None else (calibration.dark, calibration.gain)

    def convert(self, image: np.ndarray) -> np.ndarray:
        """Return uint8 [rows, width, channels] in C order. Rows that need no change are not copied."""
        rows = checked(image)
        _check_size(*rows.shape[:2])
        return read_only(self.convert_checked(rows, None))

    def convert_checked(self, rows: np.ndarray, out: np.ndarray | None) -> np.ndarray:
        """The same for rows that `checked` has returned. The result is `out` if it could be written there."""
        if self._profiles is not None:
            rows = self._calibrate(rows, *self._profiles, out)
        if rows.shape[2] > self.channels:
            rows = _luma(rows.reshape(-1)).reshape(*rows.shape[:2], 1)
        return rows if rows.shape[2] == self.channels else rows.repeat(self.channels, axis=2)

    @staticmethod
    def _calibrate(rows: np.ndarray, dark: np.ndarray, gain: np.ndarray, out: np.ndarray | None) -> np.ndarray:
        if rows.shape[1:] != dark.shape:
            raise OksaError(
                f"the calibration is for {dark.shape[0]} columns of {dark.shape[1]} channels, but the image has "
                f"{rows.shape[1]} of {rows.shape[2]}; calibrate this camera"
            )
        if out is None or out.shape != rows.shape:
            out = np.empty(rows.shape, np.uint8)
        _even_out(rows.reshape(-1, dark.size), dark.reshape(-1), gain.reshape(-1), out.reshape(-1, dark.size))
        return out


class StripCollector:
    """Gathers the converted strips of one face. It reserves `room` rows, and grows past them when it must."""

    def __init__(self, intake: Intake, width: int, room: int) -> None:
        self._intake, self._width, self._room = intake, width, room
        self._buffer = RowBuffer(np.uint8, width, intake.channels, room=room)

    @property
    def pixels(self) -> np.ndarray:
        """The rows so far, uint8 [rows, width, channels]."""
        return read_only(self._buffer.rows)

    def append(self, strip: np.ndarray) -> None:
        """Copy in a strip that `checked` has returned."""
        if strip.shape[1] != self._width:
            raise OksaError(f"a strip is {strip.shape[1]} px wide, but the face began {self._width} px wide")
        before = len(self._buffer.rows)
        _check_size(before + len(strip), self._width)
        target = self._buffer.extend_to(before + len(strip))[before:]
        rows = self._intake.convert_checked(strip, target)
        if rows is target:
            return
        if max(self._room, before + len(strip)) * self._width > _CACHED_PIXELS:
            copy_past_cache(rows, target)
        else:
            target[:] = rows


def _check_size(rows: int, width: int) -> None:
    if rows * width > MAX_PIXELS:
        raise OksaError(f"a face has at most {MAX_PIXELS:,} pixels; cut the web into shorter pieces")


def checked(image: np.ndarray) -> np.ndarray:
    """Return the image as uint8 [rows, width, channels] in C order, or raise an error that says why it is none."""
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8:
        raise OksaError(f"an image is a uint8 array, not {getattr(image, 'dtype', type(image).__name__)}")
    if image.ndim not in (2, 3) or image.shape[2:] not in ((), (1,), (3,)):
        raise OksaError(f"an image is H x W (grey) or H x W x 3 (RGB), not {' x '.join(map(str, image.shape))}")
    if not 0 < image.shape[1] <= MAX_WIDTH:
        raise OksaError(f"an image is 1 to {MAX_WIDTH} px wide, not {image.shape[1]}")
    return read_only(image if image.ndim == 3 else image[..., None])


@kernel
def _even_out(rows: np.ndarray, dark: np.ndarray, gain: np.ndarray, out: np.ndarray) -> None:
    """out = clip(round((rows - dark) * gain), 0, 255)"""
    for y in range(rows.shape[0]):
        source, target = rows[y], out[y]
        for x in range(source.size):
            level = (np.float32(source[x]) - dark[x]) * gain[x] + np.float32(0.5)
            target[x] = np.int32(min(max(level, np.float32(0)), np.float32(255)))


@allocating_kernel
def _luma(rgb: np.ndarray) -> np.ndarray:
    """ITU-R 601: 0.299 R + 0.587 G + 0.114 B."""
    grey = np.empty(rgb.size // 3, np.uint8)
    for i in range(grey.size):
        grey[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2] + 128) >> 8
    return grey
