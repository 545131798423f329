"""Generated boards as a labelled data set."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from oksa_daemon.boards import CLASSES, generate_board
from oksa_fastpath.recipe.labels import Label
from oksa_tools.datasets.dataset import Dataset, Sample
from oksa_tools.datasets.formats.coco import write_coco
from oksa_tools.parallel import parallel_map

_STAIN_PLACES, _STAIN_RADII = (
    ((180, 150), (460, 810)),
    ((12, 50), (20, 100)),
)  # px: the least and the most, across and along
_STAIN_ABSORPTION = np.array([0.55, 0.38, 0.05])  # of red, green and blue


def write_boards(
    folder: str | Path, count: int, seed: int = 0, width: int = 640, length: int = 960, defects: float | None = None
) -> Dataset:
    """Write images/NNNNN.jpg and labels.json (COCO). Sets with different seeds share no board."""
    images = Path(folder, "images")
    images.mkdir(parents=True, exist_ok=True)

    def write(number: int) -> Sample:
        board = generate_board((seed, number, 1), width, length, defects)
        path = images / f"{number:05}.jpg"
        Image.fromarray(board.pixels).save(path, quality=95, subsampling=0)
        return Sample(path, [Label(each.class_name, each.bbox, (each.polygon,)) for each in board.defects])

    dataset = Dataset(list(parallel_map(write, range(count))), list(CLASSES), source=Path(folder))
    write_coco(dataset, images.parent / "labels.json")
    return dataset


def write_stained_boards(folder: Path, count: int) -> None:
    """Write new boards without labels. Every other one has a streak of blue stain, which `write_boards` never draws."""
    folder.mkdir(parents=True, exist_ok=True)

    def write(number: int) -> None:
        pixels, random = generate_board((0, number, 2), defects=2).pixels, np.random.default_rng(number)
        if number % 2:
            middle, radii = (random.uniform(*ends).astype(int).tolist() for ends in (_STAIN_PLACES, _STAIN_RADII))
            streak = cv2.ellipse(
                np.zeros(pixels.shape[:2], np.float32), middle, radii, random.uniform(-6, 6), 0, 360, 1, -1
            )
            depth = cv2.GaussianBlur(streak, (0, 0), 3)[..., None] * random.uniform(0.8, 1)
            pixels = (pixels * (1 - depth * _STAIN_ABSORPTION)).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"{number:05}.jpg", quality=95, subsampling=0)

    list(parallel_map(write, range(count)))
