"""The studio's connection to a station."""

import re
import time
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from oksa_daemon.api.calls import Activation
from oksa_daemon.records.record import Query, Record
from oksa_daemon.store.history import Change
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.recipe import RECIPE_FILE
from oksa_fastpath.result import Result
from oksa_tools.remote import StationClient
from oksa_tools.reports.replay import replay
from oksa_tools.studio.boards import Board

PREVIEW_PIECES = 200
PREVIEW_SECONDS = 4  # after which no further piece is fetched
_RECENT_PIECES = 8
_HISTORY = 5000  # changes to look through; learning makes up to one a minute


def piece_key(record: Record, face: int = 0) -> str:
    """Return the key by which the page asks for one face of a recorded piece. Faces count from 0."""
    return f"piece/{record.id}/{face}"


def piece_number(record: Record) -> int:
    """Return the PLC's id of the piece, or the station's own count where no PLC gives one."""
    return record.plc_id or record.piece


@dataclass
class PushPreview:
    """How many recent pieces were inspected again under a recipe, and the new results of those that change grade."""

    compared: int = 0
    changes: list[tuple[Record, Result]] = field(default_factory=list)


class StationLink:
    """Pulls from and pushes to one station, and fetches its pieces. `copy` is the open recipe's file, if any."""

    def __init__(self, client: StationClient, copy: Path | None) -> None:
        self.client = client
        self.address = client.address.name
        self.base = client.bases.get(copy) if copy else None  # the station's revision that the painting started from
        self._recent = lru_cache(_RECENT_PIECES)(self._faces)
        self._as_pushed = lru_cache(1)(
            lambda recipe, _change: RECIPE_FILE.decode(client.preview_push(recipe, self.base).recipe)
        )

    def pull(self) -> Recipe:
        """Fetch the running recipe, which later pushes are then based on."""
        recipe = self.client.pull()
        self.base = recipe.revision
        return recipe

    def push(self, recipe: Recipe, note: str, replacing: str | None) -> Activation:
        """Push the recipe. Raises StaleError unless the station runs the base revision, or `replacing` if that is
        given.
        """
        activation = self.client.push(recipe, based_on=replacing or self.base, note=note)
        self.base = activation.sent
        return activation

    def roll_back(self, to: str | None) -> Activation:
        """Return the station to the revision `to`, or undo its last change."""
        activation = self.client.rollback(to)
        if self.base == activation.previous:
            self.base = activation.revision
        return activation

    def as_pushed(self, recipe: Recipe, active: Change) -> Recipe:
        """Return what the station would run after a push: the recipe, with what its operators have taught since."""
        return self._as_pushed(recipe, active.id)

    def last_edit(self) -> Change:
        """Return the latest change that a person, and not learning or the PLC, made to the running recipe number."""
        history = self.client.history(_HISTORY)
        edits = (change for change in history if change.number == history[0].number and change.is_edit)
        return next(edits, history[0])

    def preview(self, recipe: Recipe) -> PushPreview:
        """Inspect the latest pieces again under the recipe: at most PREVIEW_PIECES, for about PREVIEW_SECONDS."""
        preview, deadline = PushPreview(), time.monotonic() + PREVIEW_SECONDS
        for record, result in replay(self.client, recipe, self.client.pieces(Query(count=PREVIEW_PIECES)), jobs=1):
            if result and record.outcome == "graded":
                preview.compared += 1
                if (result.grade, result.accept) != (record.result.grade, record.result.accept):
                    preview.changes.append((record, result))
            if time.monotonic() > deadline:
                break
        return preview

    def board(self, key: str) -> Board:
        """Return the face with this `piece_key`, or raise OksaError if the station has no record of it."""
        if match := re.fullmatch(r"piece/([0-9]{1,18})/([0-9]{1,3})", key):
            faces, face = self._recent(int(match[1])), int(match[2])
            if face < len(faces):
                return faces[face]
        raise OksaError("the station has no record of this piece")

    def _faces(self, number: int) -> list[Board]:
        faces: list[Board] = []
        for record in self.client.pieces(Query(id=number, count=1)):
            for face, pixel_size in enumerate(record.pixel_sizes):
                name = f"Piece {piece_number(record)}" + (f", face {face + 1}" if len(record.faces) > 1 else "")
                read = partial(self._image, number, face)
                faces.append(Board(piece_key(record, face), name, read, pixel_size=pixel_size, piece=faces))
        return faces

    def _image(self, number: int, face: int) -> np.ndarray:
        if (pixels := self.client.image(number, face)) is None:
            raise OksaError("the station has kept no image of this piece")
        return pixels
