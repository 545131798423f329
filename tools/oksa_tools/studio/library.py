"""The open folder of images. A spread of them is held in memory, for the samples and the live error rates."""

import dataclasses
import re
import secrets
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from oksa_fastpath import Inspector
from oksa_fastpath.errors import OksaError
from oksa_fastpath.geometry import Mounting
from oksa_tools.datasets import Dataset, Label
from oksa_tools.parallel import parallel_map
from oksa_tools.studio.boards import Board, printable
from oksa_tools.studio.corrections import Corrections, Overlay, correction_key, image_of
from oksa_tools.studio.folder_pieces import FolderPieces
from oksa_tools.studio.painting import Painting
from oksa_tools.training import Progress

HELD_PIXELS = 64_000_000
HELD_IMAGES = 500
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def describe_faults(faults: list[OksaError]) -> str:
    """Say that some images could not be used."""
    return f"Left out {len(faults)} of the images. The first: {faults[0]}"


def _renamed(labels: list[Label], painting: Painting) -> list[Label]:
    names = painting.label_names
    return (
        [replace(each, class_name=names.get(each.class_name, each.class_name)) for each in labels] if names else labels
    )


class Library:
    """The open data set. Its images are boards with the keys `prefix` + index; those in `held` stay in memory."""

    def __init__(self, folder: Path, dataset: Dataset, corrections: Corrections, mountings: Sequence[Mounting]) -> None:
        self.folder, self.dataset = folder, dataset
        self.labelled = any(sample.fully_labelled for sample in dataset.samples)  # good pieces count too
        self._corrections = corrections
        self.prefix = f"image/{secrets.token_hex(4)}/"  # so that no page takes another folder's image for this one's
        self.held: dict[int, Board] = {}  # by the image's index in the data set
        self._labels = {
            printable(str(sample.address)): sample.labels if sample.complete else None for sample in dataset.samples
        }
        self._partial = {
            printable(str(each.address)): each.labels or [] for each in dataset.samples if not each.complete
        }
        self._keys: dict[str, str] = {}  # of the corrections, by image; worked out when first needed
        self.pieces = FolderPieces(dataset.samples, mountings, self.prefix)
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
        return self.held.get(index) or self.pieces.board(index)

    def new_board(self, index: int) -> Board:
        """Make a board of the data set's image with this index. Its pixels are read when they are first needed."""
        return self.pieces.board(index, new=True)

    def labels(self, path: Path | None, painting: Painting) -> list[Label] | None:
        """Return an image's labels, corrected and under today's class names, or None if it is not fully labelled."""
        image = printable(str(path))
        labels = self._labels.get(image)
        for key in (image, self.correction_key(image)) if image in self._labels else ():
            if (corrected := self._corrections.get(key, painting.corrections)) is not None:
                labels = corrected
        return labels and _renamed(labels, painting)

    def marks(self, path: Path | None, painting: Painting) -> list[Label]:
        """The same for an image that may be labelled only in part, or not at all."""
        labels = self.labels(path, painting)
        return _renamed(self._partial.get(printable(str(path)), []), painting) if labels is None else labels

    def correction_key(self, image: str) -> str:
        """Return the key under which a correction to this image of the folder is kept."""
        if image not in self._keys:
            self._keys[image] = correction_key(image, self._labels[image])
        return self._keys[image]

    def corrected(self, painting: Painting) -> list[str]:
        """Return the keys of the corrections that hold for this folder's images."""
        return [key for key in self._keys_of_images(painting.corrections) if self._holds(key)]

    def outdated_corrections(self, overlay: Overlay) -> int:
        """Count the corrections that were never exported, and whose images have had their labels changed since."""
        keys = [key for key in self._keys_of_images(overlay) if not self._holds(key)]
        return sum(not self._corrections.is_exported(key, overlay) for key in keys)

    def labelled_by_recipe(self, path: Path | None, painting: Painting) -> bool:
        """Whether the image had no labels until Label as made them of the recipe's findings, here or in an export."""
        image = printable(str(path))
        own = self._labels.get(image)
        made = self._corrections.get(correction_key(image, None), painting.corrections)
        return own is None or (made is not None and len(made) == len(own))

    def readable(self, progress: Progress, complain: Callable[[str], None]) -> Dataset:
        """Return the data set without the images that cannot be read. `complain` is told of those."""
        samples, kept, faults = self.dataset.samples, [], []
        for index, fault in enumerate(parallel_map(self._fault, range(len(samples)))):
            progress("Reading the images", index / len(samples))
            faults += [fault] if fault else []
            kept += [] if fault else [samples[index]]
        if not kept:
            raise faults[0]
        if faults:
            complain(describe_faults(faults))
        return dataclasses.replace(self.dataset, samples=kept)

    def _fault(self, index: int) -> OksaError | None:
        try:
            if index not in self.held:
                self.dataset.samples[index].read()
        except OksaError as error:
            return error
        return None

    def _keys_of_images(self, overlay: Overlay) -> list[str]:
        return [key for key in self._corrections.keys(overlay) if image_of(key) in self._labels]

    def _holds(self, key: str) -> bool:
        return key in (image := image_of(key), self.correction_key(image))

    def _read(self, reader: threading.Thread, inspector: Inspector, complain: Callable[[str], None]) -> None:
        samples, pixels, faults = self.dataset.samples, 0, []
        images = [[index for index in faces if index is not None] for faces in self.pieces.images]
        # Wherever this order is cut off, the pieces before the cut are spread evenly over the folder.
        # Labelled ones come first.
        order = sorted(
            range(len(images)),
            key=lambda piece: (not samples[images[piece][0]].fully_labelled, piece * _GOLDEN_RATIO % 1),
        )
        for piece in order[: HELD_IMAGES // len(self.pieces.mountings)]:
            if self._reader is not reader or pixels >= HELD_PIXELS:
                break
            boards = {index: self.held.get(index) or self.pieces.board(index) for index in images[piece]}
            try:
                boards[images[piece][0]].faces(inspector)
            except OksaError as error:
                faults.append(error)
                continue
            pixels += sum(board.area for board in boards.values())
            self.held = self.held | boards  # a new dict, as requests go through the old one
        if faults:
            complain(describe_faults(faults))
