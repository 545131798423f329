"""Generated inputs of every awkward kind, to find where the inspector is slowest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from oksa_daemon.boards import generate_board
from oksa_fastpath import Inspector
from oksa_tools.benchmarks.capacity import CapacityRun
from oksa_tools.benchmarks.timing import median_ms, one_core
from oksa_tools.datasets import load_dataset
from oksa_tools.datasets.generated import write_boards
from oksa_tools.tables import Row
from oksa_tools.training import TrainingOptions, train

_LONGEST = 10_000  # rows that are generated; a longer board repeats them


@dataclass(frozen=True)
class BoardSpec:
    """A generated board to time, and the block size to inspect it with. Sizes are in px."""

    width: int = 704
    length: int = 10_000
    block: int = 32
    grey: bool = False
    defects: float | None = 20  # in _LONGEST rows


INPUTS = {
    "usual": BoardSpec(),
    "grey": BoardSpec(grey=True),
    "8 px blocks": BoardSpec(block=8),
    "16 px blocks": BoardSpec(block=16),
    "40 px blocks": BoardSpec(block=40),
    "wide": BoardSpec(width=16_384, length=1024, defects=50),
    "tiny": BoardSpec(width=96, length=96, defects=0),
    "half defects": BoardSpec(defects=1500),
    "long": BoardSpec(length=100_000),
}


@cache
def board(width: int, length: int, grey: bool, defects: float | None = None) -> np.ndarray:
    """Generate a board as uint8 [length, width, 3], or [length, width] if it is grey."""
    pixels = generate_board(1, width, min(length, _LONGEST), defects).pixels
    pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if grey else pixels
    return np.resize(pixels, (length, *pixels.shape[1:]))


def time_inputs(kinds: list[str], folder: Path) -> Iterator[Row]:
    """Time each of INPUTS with each kind of feature, whole and in strips. The recipes are trained in `folder`."""
    colour, grey = (write_boards(folder / name, 24, defects=6) for name in ("colour", "grey"))
    for sample in grey.samples:
        Image.open(sample.path).convert("L").save(sample.path, quality=95)

    @cache
    def inspector_for(kind: str, block: int, is_grey: bool) -> Inspector:
        options = TrainingOptions(features=kind, block=block, detection_size=(18, 12))
        return Inspector(train(load_dataset(folder / "grey") if is_grey else colour, options))

    for kind in kinds:
        for name, given in INPUTS.items():
            inspector = inspector_for(kind, given.block, given.grey)
            image = board(given.width, given.length, given.grey, given.defects)
            with one_core():
                whole = median_ms(partial(inspector.inspect, image), 5)
                fed = CapacityRun(inspector.recipe, None, [image], 256, 0.2).measure()
            yield {
                "features": kind,
                "input": name,
                "defects": round(fed.defects),
                "whole, ms": whole,
                "in strips, ms": 1000 / fed.faces,
                "in strips, MB/s": fed.megabytes,
            }
