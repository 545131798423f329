"""The studio's connection to a station."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from oksa_daemon.api import calls
from oksa_daemon.parts import MisfitError, differences, find_renames, merge, with_renames
from oksa_daemon.parts.table import LEARNING
from oksa_daemon.records.record import Query, Record
from oksa_daemon.store.repaint import REPAINT_FILE
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.geometry import Mounting
from oksa_fastpath.grading import Grading
from oksa_fastpath.recipe.boundaries import Boundaries
from oksa_fastpath.result import Result
from oksa_tools.remote import StationClient
from oksa_tools.remote.bases import BaseRevision
from oksa_tools.reports.replay import replay
from oksa_tools.studio.boards import Board
from oksa_tools.studio.line_images import MOST_PIECES, LineImage, LineImages
from oksa_tools.training import Progress

TRIAL_PIECES = 200
TRIAL_SECONDS = 4  # after which no further piece is fetched
_RECENT_PIECES = 8
_HELD_PIXELS = 32_000_000


def piece_key(record: Record, face: int = 0) -> str:
    """Return the key by which the page asks for one face of a recorded piece. Faces count from 0."""
    return f"piece/{record.id}/{face}"


def piece_number(record: Record) -> int:
    """Return the PLC's id of the piece, or the station's own count where no PLC gives one."""
    return record.plc_id or record.piece


@dataclass
class Trial:
    """How many recent pieces were inspected again under a recipe, and the new results of those that change grade."""

    compared: int = 0
    changes: list[tuple[Record, Result]] = field(default_factory=list)


@dataclass(frozen=True)
class StationRecipes:
    """What the station runs, and the painting's base. That is None if the station no longer holds it."""

    running: Recipe
    base: Recipe | None
    base_revision: str | None  # what `base` was asked for as

    def news(self) -> list[str]:
        """Return the parts that others have changed since the base, but for the learning, which needs no merging."""
        changed = differences(self.base, self.running) if self.base else {}
        return [words for name, words in changed.items() if name != LEARNING]

    def runs(self, recipe: Recipe) -> bool:
        """Whether the station runs this recipe, but for what it has learned since the recipe's own decision."""
        changed = differences(recipe, self.running).keys()
        brings_decision = recipe.grading.decision and LEARNING in differences(self.base or self.running, recipe)
        return not changed or (changed == {LEARNING} and not brings_decision)

    def grading_for(self, recipe: Recipe) -> Grading:
        """Return what the line would grade by after a push: with the station's newer rules, and what it has learned."""
        with suppress(MisfitError, OksaError):
            merged = merge(self.base or self.running, recipe, self.running).recipe
            merged = with_renames(merged, find_renames(merged, recipe))
            if merged.grading.decision:
                return merged.grading
            learned = with_renames(self.running, find_renames(self.running, recipe)).grading.decision
            return merged.grading.with_decision(learned)
        return recipe.grading


class StationLink:
    """Pulls from and pushes to one station, and fetches its pieces."""

    def __init__(self, client: StationClient) -> None:
        self.client = client
        self.address = client.address.name
        self.base = BaseRevision("")  # what the painting was last pulled from or pushed as; empty if never
        self.number: int | None = None  # the open file's recipe number; None for whichever is selected
        self.recipes: StationRecipes | None = None  # as of the last `look`, so that no stroke waits for the station
        self.graded: list[tuple[Record, Boundaries | None]] | None = None  # the pieces that rules are tried on
        self._noted: BaseRevision | None = None  # the file's note, as this studio last saw or wrote it
        self.held: list[Board] = []  # faces in memory, on which a change of the recipe is tried
        self._images = LineImages(client)
        self._recent = lru_cache(_RECENT_PIECES)(self._faces)

    @property
    def _product(self) -> str | None:
        return str(self.number) if self.number else None

    def follow_file(self, path: Path) -> None:
        """Take the base of the open file, if it is new or another command has pulled or pushed the file."""
        self.number = self.client.bases.number(path)
        if (note := self.client.bases.note(path)) != self._noted:
            self.base = self._noted = note

    def note_file(self, path: Path) -> None:
        """Note that this file now has the painting's base."""
        if self.base.revision:
            self.client.bases.set(path, self.base)
            self._noted = self.base
        if self.number:
            self.client.bases.set_number(path, self.number)

    def pull(self) -> Recipe:
        """Fetch the running recipe, which later pushes are then based on."""
        recipe = self.client.pull(number=self.number)
        self.base, self.recipes = BaseRevision(recipe.revision), StationRecipes(recipe, recipe, recipe.revision)
        return recipe

    def look(self, running: str, at_hand: Recipe) -> StationRecipes:
        """Fetch the revision `running` and the base, where they are new. Maps that are `at_hand` are not fetched."""
        running = self.client.product(self.number).revision if self.number else running
        known, wanted = self.recipes, self.base.revision or None
        cores = [at_hand, *([known.running, known.base] if known else [])]
        if known and known.base_revision == wanted:
            base = known.base
        else:
            base = self._fetch(calls.PullRequest(wanted, as_base=True, number=self.number), cores)
        recipe = known.running if known and known.running.revision == running else None
        recipe = recipe or self._fetch(calls.PullRequest(running), [*cores, base])
        assert recipe
        self.recipes = StationRecipes(recipe, base, wanted)
        return self.recipes

    def preview_push(self, recipe: Recipe, replacing: str | None) -> calls.Preview:
        """Ask what a push would do. With `replacing`, that revision gives way in every part but the learning."""
        return self.client.preview_push(recipe, replacing or self.base.revision or None, self.number)

    def push(self, recipe: Recipe, replacing: str | None, **options: Any) -> calls.Activation:
        """Push the recipe as in `preview_push`. `options` are those of `StationClient.push`."""
        based_on = replacing or self.base.revision or None
        activation = self.client.push(recipe, based_on=based_on, number=self.number, **options)
        self.base = self.base.after_push(based_on, activation)
        return activation

    def roll_back(self, to: str | None, seen: int) -> calls.Activation:
        """Return the station to the revision `to`, or undo the last change by a person, as its preview showed."""
        activation = self.client.rollback(to, skip_learning=True, confirmed=True, seen=seen, number=self.number)
        self.base = self.base.after_rollback(activation)
        self._noted = self._noted and self._noted.after_rollback(activation)
        return activation

    def try_on_recent_pieces(self, recipe: Recipe) -> Trial:
        """Inspect the latest pieces again under the recipe: at most TRIAL_PIECES, for about TRIAL_SECONDS."""
        trial, deadline = Trial(), time.monotonic() + TRIAL_SECONDS
        recent = self.client.pieces(Query(count=TRIAL_PIECES, product=self._product))
        for record, result in replay(self.client, recipe, recent, jobs=1):
            if result and record.outcome == "graded":
                trial.compared += 1
                if (result.grade, result.accept) != (record.result.grade, record.result.accept):
                    trial.changes.append((record, result))
            if time.monotonic() > deadline:
                break
        return trial

    def fetch_images(self, progress: Progress) -> list[LineImage]:
        """Fetch and return the latest stored images. The newest of them are then `held`."""
        self._images.fetch(Query(count=MOST_PIECES, with_images=True, product=self._product), progress)
        images, held, pixels = list(self._images.fetched.values()), list[Board](), 0
        known = {each.key: each.piece for each in self.held}
        for record in (image.record for image in images if image.face == 0):
            with suppress(OksaError):  # The station has deleted a face.
                if pixels < _HELD_PIXELS:
                    faces = known.get(piece_key(record)) or self._faces_of(record)
                    pixels += sum(each.area for each in faces)
                    held += faces
        self.held = held
        return images

    def board(self, key: str) -> Board:
        """Return the face with this `piece_key`, or raise OksaError if the station has no record of it."""
        if match := re.fullmatch(r"piece/([0-9]{1,18})/([0-9]{1,3})", key):
            faces, face = self._recent(int(match[1])), int(match[2])
            if face < len(faces):
                return faces[face]
        raise OksaError("the station has no record of this piece")

    def _fetch(self, request: calls.PullRequest, cores: list[Recipe | None]) -> Recipe | None:
        if (data := self.client.call(calls.PULL_REPAINT, request)) is None:
            return None
        repaint = REPAINT_FILE.decode(data, f"the recipe of {self.address}")
        core = next((recipe for recipe in cores if recipe and recipe.core_hash == repaint.core), None)
        return repaint.apply(core) if core else self.client.pull(request.revision, request.as_base, request.number)

    def _faces(self, number: int) -> list[Board]:
        return [face for record in self.client.pieces(Query(id=number, count=1)) for face in self._faces_of(record)]

    def _faces_of(self, record: Record) -> list[Board]:
        faces: list[Board] = []
        for face, pixel_size in enumerate(record.pixel_sizes):
            name, recorded = f"Piece {piece_number(record)}", record.faces[face]
            read = partial(self._image, record.id, face)
            board = Board(piece_key(record, face), name, read, pixel_size=pixel_size, piece=faces, piece_name=name)
            faces.append(board)
            if recorded:
                board.mounting = Mounting(side=recorded.side, mirrored=recorded.mirrored)
            board.name += f", {board.face_name}" if len(record.faces) > 1 else ""
        return faces

    def _image(self, number: int, face: int) -> np.ndarray:
        if fetched := self._images.fetched.get((number, face)):
            return fetched.read()
        if (pixels := self.client.image(number, face)) is None:
            raise OksaError("the station has kept no image of this piece")
        return pixels
