"""A camera that shows the images of a folder."""

import numpy as np

from oksa_daemon.cameras.playback import PlaybackCamera
from oksa_daemon.config.cameras import ReplaySettings, folder_pages
from oksa_fastpath.images import read_image


class ReplayCamera(PlaybackCamera):
    """Plays the images of a folder, in natural order."""

    def __init__(self, settings: ReplaySettings, triggered: bool) -> None:
        self._pages, self._bit_depth = folder_pages(settings)
        super().__init__(settings, triggered, len(self._pages))

    def make_image(self, index: int) -> np.ndarray:
        """Read the page with this index."""
        page = self._pages[index]
        return read_image(page.path, page.number, self._bit_depth)
