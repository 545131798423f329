"""A line-scan camera over a belt that waits for nobody, to rehearse what stalls and late triggers do."""

import time

import numpy as np

from oksa_daemon.cameras.camera import Camera, CameraError, Strip
from oksa_daemon.config.cameras import ConveyorSettings, folder_pages
from oksa_fastpath.images import read_image


class ConveyorCamera(Camera):
    """The belt is a folder's images, end to end and round and round.

    Its row r is scanned at the monotonic time r / `rows_per_second`, so a simulated PLC knows what passes when.
    That holds at `offset_mm` 0. Further along the belt, each row passes later.
    """

    def __init__(self, settings: ConveyorSettings, triggered: bool) -> None:
        self._settings = settings
        self.on_demand = settings.frame_rows is not None
        self.endless = not self.on_demand
        pages, bit_depth = folder_pages(settings)
        self._images = [np.atleast_3d(read_image(page.path, page.number, bit_depth)) for page in pages]
        if len({image.shape for image in self._images}) > 1:
            raise CameraError(f"{settings.folder}: the images of a conveyor must all have one size")
        self._offset = round(settings.offset_mm / settings.pixel_size.along) if settings.pixel_size else 0  # rows
        self._image_rows = len(self._images[0])
        self._row: int | None = None  # the next to deliver
        self._frame_end = 0  # of a triggered frame
        if self.endless:  # It starts with an image's first row, and is running once it has been made.
            self._row = (self._passing() // self._image_rows + 1) * self._image_rows
            time.sleep(max(0, self._time_until(self._row)))

    def trigger(self, piece: int, since: float) -> None:
        """Start a frame with the row that is passing now, if this camera waits for triggers."""
        if self._settings.frame_rows:
            self._row = self._passing()
            self._frame_end = self._row + self._settings.frame_rows

    def read(self, timeout: float) -> Strip | None:
        """Return the next strip once it has passed. When more than `buffers` wait, whole images' worth are lost."""
        settings, length = self._settings, self._image_rows
        if self._row is None:
            time.sleep(timeout)
            return None
        image, first = divmod(self._row, length)
        rows = min(settings.strip_rows, length - first, self._frame_end - self._row if self.on_demand else length)
        if (wait := self._time_until(self._row + rows)) > 0:
            time.sleep(min(wait, timeout))
            if wait > timeout:
                return None
        waiting = self._passing() - self._row
        lost = self.endless and waiting > max(settings.buffers * settings.strip_rows, length + rows)
        skipped = (waiting - rows) // length if lost else 0
        pixels = self._images[(image + skipped) % len(self._images)][first : first + rows]
        self._row += skipped * length + rows
        more = self._passing() - self._row >= settings.strip_rows
        last = self._row == self._frame_end if self.on_demand else first + rows == length
        if last and self.on_demand:
            self._row, more = None, False
        return Strip(pixels, last, lost, more)

    def close(self) -> None:
        """Free the images."""
        self._images.clear()

    def _passing(self) -> int:
        return int(time.monotonic() * self._settings.rows_per_second) - self._offset

    def _time_until(self, row: int) -> float:
        return (row + self._offset) / self._settings.rows_per_second - time.monotonic()
