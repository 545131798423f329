"""The open folder of images. A spread of them is held in memory, for the samples and the live error rates."""

import re
import secrets
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from oksa_fastpath import Inspector
from oksa_fastpath.errors import OksaError
from oksa_tools.datasets import Dataset, Label
from oksa_tools.studio.boards import Board
from oksa_tools.studio.painting import Painting

HELD_PIXELS = 64_000_000
HELD_IMAGES = 500
_RECENT_BOARDS = 4
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def printable(text: str) -> str:
    """Replace what is not valid UTF-8, which a file's name may hold but JSON may not."""
    return text.encode(errors="replace").decode()


class Library:
    """The open data set. Its images are boards with the keys `prefix` + index; those in `held` stay in memory."""

    def __init__(self, folder: Path, dataset: Dataset) -> None:
        self.folder, self.dataset = folder, dataset
        self.labelled = dataset.labelled
        self.prefix = f"image/{secrets.token_hex(4)}/"  # so that no page takes another folder's image for this one's
        self.held: dict[int, Board] = {}  # by the image's index in the data set
        self._labels = {
            printable(str(sample.address)): sample.labels if sample.complete else None for sample in dataset.samples
        }
        self._recent = lru_cache(_RECENT_BOARDS)(self.new_board)
        self._reader: threading.Thread | None = None

    @property
    def reading(self) -> bool:
        """Whether the held images are still being read."""
        return self._reader is not None and self._reader.is_alive()

    def read_in_background(self, inspector: Inspector, complain: Callable[[str], None]) -> None:
        """Read and scan the images to hold, in a thread. `complain` is told of those that cannot be used."""
        self.stop()
        self._reader = threading.Thread(target=lambda: self._read(reader, inspector, complain), daemon=True)
        reader = self._reader
        reader.start()

    def stop(self) -> None:
        """Stop reading, and wait until the thread has ended."""
        reader, self._reader = self._reader, None
        if reader:
            reader.join()

    def board(self, key: str) -> Board:
        """Return the board with this key, or raise OksaError if it is not of this folder."""
        match = re.fullmatch(f"{self.prefix}([0-9]{{1,9}})", key)
        if not match or (index := int(match[1])) >= len(self.dataset.samples):
            raise OksaError("that image is not in the open folder")
        return self.held.get(index) or self._recent(index)

    def new_board(self, index: int) -> Board:
        """Make a board of the data set's image with this index. Its pixels are read when they are first needed."""
        sample = self.dataset.samples[index]
        return Board(f"{self.prefix}{index}", printable(sample.address.name), sample.read, sample.address)

    def labels(self, path: Path | None, painting: Painting) -> list[Label] | None:
        """Return an image's labels with the painting's corrections, or None if it is not fully labelled."""
        name = printable(str(path))
        return painting.corrections.get(name, self._labels.get(name))

    def corrected_images(self, painting: Painting) -> int:
        """Count the images of this folder whose labels the painting corrects."""
        return len(painting.corrections.keys() & self._labels.keys())

    def _read(self, reader: threading.Thread, inspector: Inspector, complain: Callable[[str], None]) -> None:
        samples, pixels, faults = self.dataset.samples, 0, []
        # Wherever this order is cut off, the images before the cut are spread evenly over the folder.
        # Labelled images come first.
        order = sorted(
            range(len(samples)), key=lambda index: (not samples[index].fully_labelled, index * _GOLDEN_RATIO % 1)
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
