"""A camera that shows generated boards."""

import numpy as np

from oksa_daemon.boards import generate_board
from oksa_daemon.cameras.playback import PlaybackCamera
from oksa_daemon.config.cameras import GeneratedSettings


class GeneratedCamera(PlaybackCamera):
    """Plays generated boards, whose seeds count up from the setting `seed`."""

    def __init__(self, settings: GeneratedSettings, triggered: bool) -> None:
        self._boards = settings
        super().__init__(settings, triggered, settings.boards)

    def make_image(self, index: int) -> np.ndarray:
        """Draw the board with this index."""
        return generate_board(self._boards.seed + index, self._boards.width, self._boards.length).pixels
