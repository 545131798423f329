"""A camera that shows the images of a folder."""

import numpy as np

from oksa_daemon.cameras.playback import PlaybackCamera
from oksa_daemon.config.cameras import ReplaySettings
from oksa_fastpath.images import list_images, read_image


class ReplayCamera(PlaybackCamera):
    """Plays the images of a folder, in natural order."""

    def __init__(self, settings: ReplaySettings, triggered: bool) -> None:
        self._files = list_images(settings.folder)
        super().__init__(settings, triggered, len(self._files))

    def make_image(self, index: int) -> np.ndarray:
        """Read the file with this index."""
        return read_image(self._files[index])
