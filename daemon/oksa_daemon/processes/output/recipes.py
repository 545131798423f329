"""Which revision judges the next piece, and the change to another."""

import logging
from concurrent.futures import Future
from dataclasses import dataclass

from oksa_daemon.ipc.link import Link
from oksa_daemon.ipc.messages import Activate, Hold, Holding, Prepare, Prepared
from oksa_daemon.plc.result_block import class_numbers
from oksa_daemon.processes.background import background_thread
from oksa_daemon.processes.output.pieces import Pieces
from oksa_daemon.store.revisions import RevisionStore
from oksa_fastpath.grading import Grading, grade
from oksa_fastpath.result import Face

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loaded:
    grading: Grading
    classes: dict[str, int]


class Recipes:
    """One change is under way at a time: a new question replaces one that is still open."""

    def __init__(self, link: Link, pieces: Pieces) -> None:
        self._link, self._pieces = link, pieces
        self._store = RevisionStore(link.station.state)
        self._background = background_thread()
        active = self._store.active()
        self.active, self.number, self._first_piece = active.revision, active.number, 1
        self.loaded = {self.active: self._load(self.active)}
        self._staged = self.active
        self._question: Prepare | Activate | None = None
        self._loading: Future[Loaded] | None = None
        self._told: dict[str, tuple[int, set[str]]] = {}  # by worker: its generation, and what it was told to hold
        self._held: dict[str, tuple[int, list[str]]] = {}

    @property
    def changing(self) -> bool:
        return self._question is not None

    def workers_for(self, revision: str) -> list[str]:
        generation = self._link.roster.generation
        return [name for name, (known, held) in self._held.items() if known == generation(name) and revision in held]

    def ask(self, question: Prepare | Activate) -> None:
        self._answer("another change of recipe came before this one was ready; try again")
        self._question, self._staged = question, question.revision
        if question.revision not in self.loaded:
            self._loading = self._background.submit(self._load, question.revision)
        self.advance()

    def hear(self, holding: Holding) -> None:
        self._held[holding.worker] = holding.generation, holding.revisions
        if error := holding.errors.get(self._staged):
            self._answer(error)
        self.advance()

    def advance(self) -> None:
        if self._loading and self._loading.done():
            try:
                self.loaded[self._staged], self._loading = self._loading.result(), None
            except Exception as error:
                self._answer(f"the recipe cannot run on this station: {error}")
        wanted = {self.active, self._staged, *(piece.revision for piece in self._pieces.in_flight)}
        self.loaded = {revision: loaded for revision, loaded in self.loaded.items() if revision in wanted}
        up = {name: known for name in self._link.workers if (known := self._link.roster.generation(name))}
        for name, generation in up.items():
            if self._told.get(name) != (generation, wanted) and self._link.send(name, Hold(sorted(wanted))):
                self._told[name] = generation, wanted
                known, held = self._held.get(name, (0, []))
                self._held[name] = known, [revision for revision in held if revision in wanted]
        if self._question and self._staged in self.loaded and 0 < len(up) <= len(self.workers_for(self._staged)):
            if isinstance(self._question, Activate):
                self._swap(self._question)
            self._answer(None)

    def _swap(self, wanted: Activate) -> None:
        if wanted.revision != self.active:
            self._first_piece = self._pieces.count + 1
            log.info("revision %s judges from piece %d on", wanted.revision, self._first_piece)
        self.active, self.number = wanted.revision, wanted.number

    def _answer(self, error: str | None) -> None:
        if self._question:
            self._link.answer(self._question, Prepared(self._link.launch.generation, self._first_piece, error=error))
            self._question = self._loading = None
            if error:
                self._staged = self.active

    def _load(self, revision: str) -> Loaded:
        recipe = self._store.load(revision)
        grade(recipe.grading, [Face(defects=[], width_mm=1, length_mm=1)], revision)  # whatever it sets up at first use
        return Loaded(recipe.grading, class_numbers(recipe.boundaries.class_names))
