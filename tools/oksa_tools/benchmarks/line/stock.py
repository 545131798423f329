"""Pieces for a station to replay, and what Linux reports of its processes."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from oksa_daemon.boards import generate_board


def replay_camera(folder: Path, images: Iterable[np.ndarray], **settings: Any) -> dict[str, Any]:
    """Save the uint8 images in `folder`, and return the settings of a camera that plays them as fast as it can."""
    folder = folder / "images"
    folder.mkdir(parents=True)
    for index, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{index}.ppm")
    return {"source": "replay", "folder": folder, "rows_per_second": 1e9, **settings}


def tiny_pieces() -> list[np.ndarray]:
    """Return 16 pieces of 64 rows. As 16 divides 65,536, a 16-bit result number tells which one it was."""
    boards = [generate_board(seed, length=320, defects=6 * (seed == 0)).pixels for seed in range(4)]
    return [board[first : first + 64] for board in boards for first in range(32, 288, 64)]


def resident_megabytes(pid: int) -> float:
    """Return a process's resident memory, which includes shared libraries and the ring's pages that it has touched."""
    status = Path(f"/proc/{pid}/status").read_text()
    kilobytes = status.partition("VmRSS:")[2].split()[0]
    return int(kilobytes) / 1024


def descriptors(pid: int) -> int:
    """Count a process's open file descriptors."""
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def processor_seconds(pid: int) -> float:
    """Return the time that all threads of a process have run for, in user and in kernel mode."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
