"""The open folder of images. A spread of them is held in memory, for the samples and the live error rates."""

import re
import secrets
import threading
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

from oksa_fastpath import Inspector
from oksa_fastpath.errors import OksaError
from oksa_fastpath.images import read_image
from oksa_tools.datasets import Dataset, Label
from oksa_tools.studio.boards import Board
from oksa_tools.studio.painting import Painting

HELD_PIXELS = 64_000_000
HELD_IMAGES = 500
_RECENT_BOARDS = 4
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def printable(text: str) -> str:
    """A file's name need not be valid UTF-8, but JSON must be."""
    return text.encode(errors="replace").decode()


class Library:
    def __init__(self, folder: Path, dataset: Dataset) -> None:
        self.folder, self.dataset = folder, dataset
        self.labelled = dataset.labelled
        self.prefix = f"image/{secrets.token_hex(4)}/"  # so that no page takes another folder's image for this one's
        self.held: dict[int, Board] = {}
        self._labels = {printable(str(sample.path)): sample.labels for sample in dataset.samples}
        self._recent = lru_cache(_RECENT_BOARDS)(self.new_board)
        self._reader: threading.Thread | None = None

    @property
    def reading(self) -> bool:
        return self._reader is not None and self._reader.is_alive()

    def read_in_background(self, inspector: Inspector, complain: Callable[[str], None]) -> None:
        self.stop()
        self._reader = threading.Thread(target=lambda: self._read(reader, inspector, complain), daemon=True)
        reader = self._reader
        reader.start()

    def stop(self) -> None:
        reader, self._reader = self._reader, None
        if reader:
            reader.join()

    def board(self, key: str) -> Board:
        parts = re.fullmatch(f"{self.prefix}([0-9]{{1,9}})", key)
        if not parts or (index := int(parts[1])) >= len(self.dataset.samples):
            raise OksaError("that image is not in the open folder")
        return self.held.get(index) or self._recent(index)

    def new_board(self, index: int) -> Board:
        path = self.dataset.samples[index].path
        return Board(f"{self.prefix}{index}", printable(path.name), partial(read_image, path), path)

    def labels(self, path: Path | None, painting: Painting) -> list[Label] | None:
        name = printable(str(path))
        return painting.corrections.get(name, self._labels.get(name))

    def corrected_images(self, painting: Painting) -> int:
        return len(painting.corrections.keys() & self._labels.keys())

    def _read(self, reader: threading.Thread, inspector: Inspector, complain: Callable[[str], None]) -> None:
        samples, pixels, faults = self.dataset.samples, 0, []
        # Any first part of this order is spread evenly over the folder. Labelled images come first.
        order = sorted(
            range(len(samples)), key=lambda index: (samples[index].labels is None, index * _GOLDEN_RATIO % 1)
        )
        for index in order[:HELD_IMAGES]:
            if self._reader is not reader or pixels >= HELD_PIXELS:
                break
            board = self.held.get(index) or self._recent(index)
            try:
                board.inspect_face(inspector)
            except OksaError as error:
                faults.append(error)
                continue
            pixels += board.area
            self.held = self.held | {index: board}  # a new dict, as requests go through the old one
        if faults:
            complain(f"Left out {len(faults)} of the images. The first: {faults[0]}")
