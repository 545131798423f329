"""The open folder's images as pieces, each with one face or several."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NoReturn

from oksa_fastpath.errors import OksaError
from oksa_fastpath.geometry import Mounting
from oksa_tools.datasets import Sample
from oksa_tools.evaluation.grouping import group_faces
from oksa_tools.studio.boards import Board, printable

ONE_FACE = (Mounting(),)
_RECENT_PIECES = 4


class FolderPieces:
    """Makes the boards of a data set's pieces. A board's key is `prefix` and the index of its image.

    Raises OksaError if there are several faces, and the files' names do not tell them apart.
    """

    def __init__(self, samples: Sequence[Sample], mountings: Sequence[Mounting], prefix: str) -> None:
        self._samples, self.mountings, self._prefix = samples, mountings, prefix
        self._names: list[str] = []
        self.images: list[list[int | None]] = [[index] for index in range(len(samples))]  # by piece and face
        if len(mountings) > 1:
            indices = {id(sample): index for index, sample in enumerate(samples)}
            pieces = group_faces(samples, [mounting.side for mounting in mountings])
            self._names = [printable(piece.name) for piece in pieces]
            self.images = [[indices.get(id(sample)) for sample in piece.faces] for piece in pieces]
        self._piece_of = {index: piece for piece, indices in enumerate(self.images) for index in indices}
        self.recent = lru_cache(_RECENT_PIECES)(self.new_boards)

    def new_boards(self, piece: int) -> dict[int, Board]:
        """Make the boards of a piece's images, by their index. Pixels are read when they are first needed."""
        faces: list[Board] = []
        for number, (index, mounting) in enumerate(zip(self.images[piece], self.mountings, strict=True)):
            if index is None:
                side = f"the {mounting.side} side" if mounting.side else f"face {number + 1}"
                board = Board("", "", _no_image, fault=f"no image shows {side}")
            else:
                sample = self._samples[index]
                board = Board(f"{self._prefix}{index}", printable(sample.address.name), sample.read, sample.address)
            board.mounting = mounting
            faces.append(board)
            if self._names:
                board.piece, board.piece_name = faces, self._names[piece]
                board.name = f"{board.piece_name}, {board.face_name}"
        return {index: board for index, board in zip(self.images[piece], faces, strict=True) if index is not None}

    def board(self, index: int, new: bool = False) -> Board:
        """Return the board of one image: a new one, or else that of a recent piece if there is one."""
        return (self.new_boards if new else self.recent)(self._piece_of[index])[index]


def _no_image() -> NoReturn:
    raise OksaError("this face has no image")
