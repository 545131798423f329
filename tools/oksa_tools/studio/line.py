"""The station that the studio is connected to."""

import re
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from oksa_daemon.control.calls import Activation
from oksa_daemon.records.record import Query, Record
from oksa_fastpath.errors import OksaError
from oksa_fastpath.inspector import Inspector
from oksa_fastpath.recipe import Recipe
from oksa_fastpath.result import Result
from oksa_tools.remote import StationClient
from oksa_tools.studio.boards import Board

PREVIEW_PIECES = 60
PREVIEW_SECONDS = 5  # after which no further piece is fetched
_KEPT_PIXELS = 48_000_000


def piece_key(record: Record, face: int = 0) -> str:
    return f"piece/{record.id}/{face}"


@dataclass
class Preview:
    """What a recipe would have made of the latest pieces."""

    compared: int = 0
    changes: list[tuple[Record, Result]] = field(default_factory=list)


class Line:
    def __init__(self, client: StationClient, copy: Path | None) -> None:
        self.client = client
        self.address = client.address.name
        self.base = client.bases.get(copy) if copy else None  # the station's revision that the painting started from
        self._pieces: OrderedDict[int, list[Board]] = OrderedDict()
        self._lock = threading.Lock()

    def pull(self) -> Recipe:
        recipe = self.client.pull()
        self.base = recipe.revision
        return recipe

    def push(self, recipe: Recipe, note: str, replacing: str | None) -> Activation:
        activation = self.client.push(recipe, based_on=replacing or self.base, note=note)
        self.base = activation.revision
        return activation

    def roll_back(self, to: str | None) -> Activation:
        activation = self.client.rollback(to)
        if self.base == activation.previous:
            self.base = activation.revision
        return activation

    def preview(self, inspector: Inspector) -> Preview:
        preview, deadline = Preview(), time.monotonic() + PREVIEW_SECONDS
        for record in self.client.pieces(Query(count=PREVIEW_PIECES, with_images=True)):
            if preview.compared and time.monotonic() > deadline and record.id not in self._pieces:
                continue
            if record.result.inspected and (faces := self._faces(record)):
                result = inspector.grade(faces[0].faces(inspector))
                preview.compared += 1
                if (result.grade, result.accept) != (record.result.grade, record.result.accept):
                    preview.changes.append((record, result))
        return preview

    def board(self, key: str) -> Board:
        if not (parts := re.fullmatch(r"piece/(\d{1,18})/(\d{1,3})", key)):
            raise OksaError("there is no such piece")
        number, face = map(int, parts.groups())
        faces = self._pieces.get(number)
        for record in [] if faces else self.client.pieces(Query(id=number, count=1)):
            faces = self._faces(record)
        if not faces or face >= len(faces):
            raise OksaError("the station has kept no image of this piece")
        return faces[face]

    def _faces(self, record: Record) -> list[Board]:
        """Empty if an image is no longer kept."""
        if faces := self._pieces.get(record.id):
            return faces
        images = [self.client.image(record.id, face) for face in range(len(record.faces))]
        if any(pixels is None for pixels in images):
            return []
        boards: list[Board] = []

        def add(face: int, pixels: np.ndarray) -> None:
            name = f"Piece {record.plc_id}" + (f", face {face + 1} of {len(images)}" if len(images) > 1 else "")
            boards.append(Board(piece_key(record, face), name, lambda: pixels, None, record.pixel_sizes[face], boards))

        for face, pixels in enumerate(images):
            assert pixels is not None
            add(face, pixels)
        with self._lock:
            self._pieces[record.id] = boards
            while len(self._pieces) > 1 and self._kept_pixels() > _KEPT_PIXELS:
                self._pieces.popitem(last=False)
        return boards

    def _kept_pixels(self) -> int:
        return sum(board.area for faces in self._pieces.values() for board in faces)
