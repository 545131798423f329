"""Pieces to replay, and what the kernel says of a station's processes."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from oksa_daemon.boards import generate_board


def replay_camera(folder: Path, images: Iterable[np.ndarray], **settings: Any) -> dict[str, Any]:
    """The table of a camera that plays these images as fast as it can, unless told otherwise."""
    (folder := folder / "images").mkdir(parents=True)
    for index, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{index}.ppm")
    return {"source": "replay", "folder": folder, "rows_per_second": 1e9, **settings}


def tiny_pieces() -> list[np.ndarray]:
    """16 short offcuts: a 16-bit result number still tells which one it was."""
    boards = [generate_board(seed, length=320, defects=6 * (seed == 0)).pixels for seed in range(4)]
    return [board[first : first + 64] for board in boards for first in range(32, 288, 64)]


def resident_megabytes(pid: int) -> float:
    """With the shared libraries and the part of the ring that it has touched."""
    fields = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line[:2] == "Vm")
    return int(fields["VmRSS"].split()[0]) / 1024


def descriptors(pid: int) -> int:
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))
