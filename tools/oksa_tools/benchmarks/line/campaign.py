"""A seeded series of faults against a sorting station, with every result and acknowledgement checked."""

import math
import random
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from oksa_daemon.store.feedback import FeedbackStore
from oksa_daemon.store.revisions import RevisionStore
from oksa_fastpath import OksaError, Recipe
from oksa_tools.benchmarks.line.checker import EVERYTHING, ResultChecker
from oksa_tools.benchmarks.line.conveyor_line import ConveyorLine
from oksa_tools.benchmarks.line.faults import Faults
from oksa_tools.benchmarks.line.lines import PATIENCE, Line, ReplayLine
from oksa_tools.benchmarks.line.timed_faults import TimedFaults
from oksa_tools.remote import StationClient
from oksa_tools.simulators.station import RunningStation

REPLAY = "replay"  # the mode beside those of `conveyor_line.MODES`
_FAULT_SECONDS = 0.3  # how long a fault that ends by itself lasts
_RECORDS = {"database_gb": 0.05, "images_gb": 0.005, "keep_free_gb": 0, "sample_every": 1000}


class Campaign:
    """One run of faults, pushes and feedback against a station in one mode. Set `cut_short` to end it early."""

    def __init__(self, folder: Path, recipe_file: Path, mode: str, seed: int, small_disk: Path | None) -> None:
        recipe = Recipe.load(recipe_file)
        blind = replace(recipe.boundaries, detection=bytes(recipe.detection.nodes))
        self._recipes = [recipe, recipe.replace(boundaries=blind)]
        self._folder, self._recipe_file, self._small_disk = folder / mode, recipe_file, small_disk
        self._folder.mkdir()
        self._chance = random.Random(f"{seed} {mode}")
        self._over = threading.Event()
        self.mode = mode
        self.cut_short = False
        self.faults: Counter[str] = Counter()
        self.pushes: list[str] = []  # the notes of those that were acknowledged
        self.overruled: list[int] = []  # the ids of the pieces whose feedback was acknowledged

    def run(self, faults: int, pieces: int) -> None:
        """Cause each kind of fault in turn, in a shuffled order, with at least `pieces` graded pieces in all."""
        with ExitStack() as stack:
            state = Path(stack.enter_context(TemporaryDirectory(dir=self._small_disk or self._folder)))
            self.checker = checker = ResultChecker(state)
            line: Line = (
                ReplayLine(checker, self._folder)
                if self.mode == REPLAY
                else ConveyorLine(checker, self._folder, self.mode, self._recipes[0])
            )
            self._line = line
            station = RunningStation(self._folder, self._recipe_file, state=state, records=_RECORDS, **line.tables)
            plc = stack.enter_context(line.connect(station.port))
            general = Faults(station, plc, self._chance, self._small_disk is not None).kinds
            timed = TimedFaults(station, line, self._chance).kinds if isinstance(line, ConveyorLine) else {}
            with station:
                pusher = threading.Thread(target=self._push, args=[station.file])
                pusher.start()
                try:
                    for name in islice(self._order(list(timed), list(general)), faults):
                        if self.cut_short:
                            break
                        self._sort_graded(math.ceil(pieces / faults))
                        self._overrule()
                        line.advance()
                        with (timed | general)[name]():
                            self._sort_for(_FAULT_SECONDS)
                        self.faults[name] += 1
                    self._sort_graded(3)
                    line.finish()
                finally:
                    self._over.set()
                    pusher.join()
                station.kill()
            self._check_stored(state)

    def _order(self, timed: list[str], general: list[str]) -> Iterator[str]:
        """Yield the timed faults first, and then rounds of all kinds, in which those make up over half."""
        names = timed or general
        while True:
            yield from self._chance.sample(names, len(names))
            names = 4 * timed + general

    def _sort_for(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._line.advance()

    def _sort_graded(self, count: int) -> None:
        goal, give_up = self.checker.reasons["graded"] + count, time.monotonic() + PATIENCE
        while self.checker.reasons["graded"] < goal:
            if time.monotonic() > give_up:
                raise OksaError(f"the line does not sort again after {self.faults.total()} faults, in mode {self.mode}")
            self._line.advance()

    def _overrule(self) -> None:
        if self._line.plc.overrule(piece_id := self.checker.last_graded, grade_number=1, operator=1):
            self.overruled.append(piece_id)

    def _push(self, station_file: Path) -> None:
        with StationClient(station_file) as client:
            for turn in range(EVERYTHING):
                with suppress(OksaError):
                    done = client.push(self._recipes[turn % 2].boundaries, force=True, note=f"push {turn}")
                    if done.revision != done.previous:
                        self.pushes.append(f"push {turn}")
                if self._over.wait(0.5):
                    return

    def _check_stored(self, state: Path) -> None:
        notes = {change.note for change in RevisionStore(state).history.latest(EVERYTHING)}
        with_verdict = {verdict.plc_id for verdict in FeedbackStore(state).latest(EVERYTHING)}
        lost = [note for note in self.pushes if note not in notes]
        lost += [f"feedback on piece {piece}" for piece in self.overruled if piece not in with_verdict]
        self.checker.violations += [f"{what} was acknowledged and is lost" for what in lost]
