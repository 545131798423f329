"""Images of passing pieces, as the inspector will see them."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image

from oksa_daemon.config.station import AnyCameraSettings, Station
from oksa_daemon.faults import Fault
from oksa_fastpath.pipeline.intake import Intake
from oksa_tools.calibration.source import pieces
from oksa_tools.pictures.saving import save_picture

_MAX_UNWRITTEN = 4  # past this the camera waits, and the pieces that it loses are left out


def capture_pieces(
    station: Station, settings: AnyCameraSettings, folder: Path, wanted: int, ask: Callable[[], None]
) -> Iterator[Path | str]:
    """Save `wanted` calibrated pieces as numbered PNG files. Yields each file, or why a piece was left out."""
    calibration = settings.load_calibration()
    paths = (path for number in count(1) if not (path := folder / f"{number:05}.png").exists())

    def write(pixels: np.ndarray, path: Path) -> Path:
        rows = Intake(pixels.shape[2], calibration).convert(pixels)
        save_picture(Image.fromarray(rows if rows.shape[2] == 3 else rows[..., 0]), path)
        return path

    unwritten: deque[Future[Path]] = deque()
    with ThreadPoolExecutor(2) as writers:
        for piece in pieces(station, settings, ask):
            if isinstance(piece, Fault):
                yield piece.text
                continue
            unwritten.append(writers.submit(write, piece, next(paths)))
            wanted -= 1
            while unwritten and (unwritten[0].done() or len(unwritten) > _MAX_UNWRITTEN or not wanted):
                yield unwritten.popleft().result()
            if not wanted:
                return
