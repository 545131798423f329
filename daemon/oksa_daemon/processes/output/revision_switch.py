"""Which revision judges the next piece, and the change to another."""

import logging
from concurrent.futures import Future
from dataclasses import dataclass

from oksa_daemon.ipc.link import Link
from oksa_daemon.ipc.messages import Activate, Hold, Holding, Prepare, RevisionReady
from oksa_daemon.plc.result_block import class_numbers
from oksa_daemon.processes.background import background_thread
from oksa_daemon.processes.output.order_switch import OrderSwitch
from oksa_daemon.processes.output.pieces import PieceTracker
from oksa_daemon.store.revisions import RevisionStore
from oksa_fastpath.grading import Grading, grade, prepare_grading
from oksa_fastpath.result import Face

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LoadedRevision:
    """What output needs of a revision: its grading, and the PLC's number for each class."""

    grading: Grading
    classes: dict[str, int]


class RevisionSwitch:
    """Keeps the needed revisions loaded here and in the workers, and swaps the active one between pieces.

    One change is under way at a time: a new question replaces one that is still open.
    """

    def __init__(self, link: Link, pieces: PieceTracker, orders: OrderSwitch) -> None:
        self._link, self._pieces, self._orders = link, pieces, orders
        self._store = RevisionStore(link.station.state)
        self._background = background_thread()
        prepare_grading()  # before the PLC is served, so that no later rules have to compile anything
        active = self._store.active()
        self.active, self.number, self._first_piece = active.revision, active.number, 1
        self.loaded = {self.active: self._load(self.active)}
        self._staged = self.active
        self._question: Prepare | Activate | None = None
        self._loading: Future[LoadedRevision] | None = None
        self._requested: dict[str, tuple[int, set[str]]] = {}  # by worker: its generation, and what it was told to hold
        self._held: dict[str, tuple[int, list[str]]] = {}

    @property
    def changing(self) -> bool:
        """Whether a `Prepare` or an `Activate` is waiting for its answer."""
        return self._question is not None

    def workers_for(self, revision: str) -> list[str]:
        """Return the workers that are up and have this revision ready."""
        generation = self._link.roster.generation
        return [name for name, (known, held) in self._held.items() if known == generation(name) and revision in held]

    def ask(self, question: Prepare | Activate) -> None:
        """Start loading a revision. The question is answered when output and every running worker have it."""
        self._answer("another change of recipe came before this one was ready; try again")
        self._question, self._staged = question, question.revision
        if question.revision not in self.loaded:
            self._loading = self._background.submit(self._load, question.revision)
        self.advance()

    def note_holding(self, holding: Holding) -> None:
        """Take a worker's report of the revisions that it has ready."""
        self._held[holding.worker] = holding.generation, holding.revisions
        if error := holding.errors.get(self._staged):
            self._answer(error)
        self.advance()

    def advance(self) -> None:
        """Take the change under way as far as it can go now, and release the revisions that no piece needs."""
        if self._loading and self._loading.done():
            try:
                self.loaded[self._staged] = self._loading.result()
                self._loading = None
            except Exception as error:
                self._answer(f"the recipe cannot run on this station: {error}")

        wanted = {self.active, self._staged, *(piece.revision for piece in self._pieces.in_flight)}
        self.loaded = {revision: loaded for revision, loaded in self.loaded.items() if revision in wanted}
        workers_up = 0
        for name in self._link.workers:
            if generation := self._link.roster.generation(name):
                workers_up += 1
                self._request_hold(name, generation, wanted)

        if self._question and self._staged in self.loaded and 0 < workers_up <= len(self.workers_for(self._staged)):
            if isinstance(self._question, Activate):
                self._swap(self._question)
            self._answer(None)

    def _request_hold(self, worker: str, generation: int, wanted: set[str]) -> None:
        if self._requested.get(worker) != (generation, wanted) and self._link.send(worker, Hold(sorted(wanted))):
            self._requested[worker] = generation, wanted
            reporting_generation, held = self._held.get(worker, (0, []))
            self._held[worker] = reporting_generation, [revision for revision in held if revision in wanted]

    def _swap(self, wanted: Activate) -> None:
        if wanted.revision != self.active:
            self._first_piece = self._pieces.count + 1
            log.info("revision %s judges from piece %d on", wanted.revision, self._first_piece)
        self.active, self.number = wanted.revision, wanted.number
        if wanted.order:
            self._orders.change(wanted.order, f"the selection of recipe {wanted.number}")

    def _answer(self, error: str | None) -> None:
        if self._question:
            self._link.answer(
                self._question, RevisionReady(self._link.launch.generation, self._first_piece, error=error)
            )
            self._question = self._loading = None
            if error:
                self._staged = self.active

    def _load(self, revision: str) -> LoadedRevision:
        recipe = self._store.load(revision)
        grade(recipe.grading, [Face(defects=[], width_mm=1, length_mm=1)], revision)  # whatever it sets up at first use
        return LoadedRevision(recipe.grading, class_numbers(recipe.boundaries.class_names))
