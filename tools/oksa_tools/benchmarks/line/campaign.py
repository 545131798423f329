"""A seeded series of faults against a sorting station, with every result and acknowledgement checked."""

import math
import random
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from oksa_daemon.faults import Reason
from oksa_daemon.plc.registers import READ_BLOCK, RESULT_BLOCK
from oksa_daemon.plc.result_block import class_numbers, encode_result
from oksa_daemon.store.feedback import FeedbackStore
from oksa_daemon.store.revisions import RevisionStore
from oksa_fastpath import Inspector, OksaError, Recipe, Result
from oksa_tools.benchmarks.line.faults import Faults
from oksa_tools.benchmarks.line.stock import replay_camera, tiny_pieces
from oksa_tools.remote import StationClient
from oksa_tools.simulators.plc import PlcResult
from oksa_tools.simulators.station import RunningStation

_FAULT_SECONDS = 0.3  # how long a fault that ends by itself lasts
_CONVEYOR_SECONDS = 0.03  # the next piece comes after this long, whether the station is ready or not
_PATIENCE = 600.0
_EVERYTHING = 10**9


class ResultChecker:
    """Checks what the PLC reads against the bare inspector, and lists each broken promise in `violations`."""

    def __init__(self, state: Path, classes: list[str]) -> None:
        self._store, self._classes, self._images = RevisionStore(state), class_numbers(classes), tiny_pieces()
        self._expected: dict[int, list[Result]] = {}  # by the revision's register
        self._last = 0, 0  # boot, result number
        self.count = 0
        self.reasons: Counter[str] = Counter()
        self.violations: list[str] = []

    def check(self, result: PlcResult) -> None:
        """Check the next result's id, its number in the sequence, and its registers."""
        self.count += 1
        self.reasons[Reason(result.reason).name.lower() if result.reason else "known to have no result"] += 1
        self._require(result.piece_id == self.count, f"came with the id {result.piece_id}")
        boot, number = result["boot_count"], result["result_number"]
        if result.reason:
            follows = (self._last[1] + 1) % 2**16 if boot == self._last[0] else 1
            self._require(boot >= self._last[0] and number == follows, f"is {boot, number} after {self._last}")
            self._last = boot, number
        if result.reason != Reason.GRADED:
            self._require(not (result.grade_number or result["result_flags"]), "passed uninspected")
        else:
            wanted = self._results_of(result["revision"])[(number - 1) % len(self._images)]
            words = encode_result(wanted, Reason.GRADED, number, result.piece_id, self._classes, "high-first")
            seen = result.reading.words[RESULT_BLOCK.address - READ_BLOCK.address :]
            self._require(seen == words, "differs from the inspector's result")

    def _results_of(self, register: int) -> list[Result]:
        if register not in self._expected:
            revisions = (change.revision for change in self._store.history.latest(_EVERYTHING))
            recipe = self._store.load(next(each for each in revisions if each.startswith(f"{register:08x}")))
            self._expected[register] = list(map(Inspector(recipe).inspect, self._images))
        return self._expected[register]

    def _require(self, holds: bool, complaint: str) -> None:
        if not holds:
            self.violations.append(f"piece {self.count} {complaint}")


class Campaign:
    """One run of faults, pushes and feedback against a station. Set `cut_short` to end it early."""

    def __init__(self, folder: Path, recipe_file: Path, seed: int, small_disk: Path | None) -> None:
        recipe = Recipe.load(recipe_file)
        blind = replace(recipe.boundaries, detection=bytes(recipe.detection.nodes))
        self._recipes = [recipe, recipe.replace(boundaries=blind)]
        self._folder, self._recipe_file, self._small_disk = folder, recipe_file, small_disk
        self._chance = random.Random(seed)
        self._triggered = 0
        self._last_graded = 0
        self._over = threading.Event()
        self.cut_short = False
        self.faults: Counter[str] = Counter()
        self.pushes: list[str] = []  # the notes of those that were acknowledged
        self.overruled: list[int] = []  # the ids of the pieces whose feedback was acknowledged

    def run(self, faults: int, pieces: int) -> None:
        """Cause each kind of fault in turn, in a shuffled order, with at least `pieces` graded pieces in all."""
        with ExitStack() as stack:
            state = Path(stack.enter_context(TemporaryDirectory(dir=self._small_disk or self._folder)))
            self.checker = ResultChecker(state, self._recipes[0].boundaries.class_names)
            station = RunningStation(
                self._folder,
                self._recipe_file,
                replay_camera(self._folder, tiny_pieces(), strip_rows=32, lose_strips=0.002),
                state=state,
                plc={"deadline_ms": 1000},
                ring={"slots": 10},
                processes={"workers": 1, "hang_ms": 1000},
                records={"database_gb": 0.05, "images_gb": 0.005, "keep_free_gb": 0, "sample_every": 1000},
            )
            self._plc = stack.enter_context(station.plc(patience=_PATIENCE))
            kinds = Faults(station, self._plc, self._chance, self._small_disk is not None).kinds
            with station:
                pusher = threading.Thread(target=self._push, args=[station.file])
                pusher.start()
                try:
                    order: list[str] = []
                    while self.faults.total() < faults and not self.cut_short:
                        order = order or self._chance.sample(list(kinds), len(kinds))
                        self._sort_graded(math.ceil(pieces / faults))
                        self._overrule()
                        self._trigger()
                        name = order.pop()
                        with kinds[name]():
                            self._sort_for(_FAULT_SECONDS)
                        self.faults[name] += 1
                    self._sort_graded(10)
                    self._plc.wait(lambda: not self._plc.awaited, "the last results")
                    self._collect()
                finally:
                    self._over.set()
                    pusher.join()
                station.kill()
            self._check_stored(state)

    def _trigger(self) -> None:
        plc, comes = self._plc, time.monotonic() + _CONVEYOR_SECONDS
        plc.wait(lambda: (plc.ready and len(plc.awaited) < 4) or time.monotonic() > comes, "the next piece")
        plc.wait(lambda: len(plc.awaited) < 60, "room in the queue")
        self._triggered += 1
        plc.trigger(self._triggered, wait_for_ready=False)
        self._collect()

    def _collect(self) -> None:
        while self._plc.results:
            self.checker.check(result := self._plc.results.popleft())
            if result.reason == Reason.GRADED:
                self._last_graded = result.piece_id

    def _sort_for(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._trigger()

    def _sort_graded(self, count: int) -> None:
        goal, give_up = self.checker.reasons["graded"] + count, time.monotonic() + _PATIENCE
        while self.checker.reasons["graded"] < goal:
            if time.monotonic() > give_up:
                raise OksaError(f"the line does not sort again after {self.faults.total()} faults")
            self._trigger()

    def _overrule(self) -> None:
        if self._plc.overrule(self._last_graded, grade_number=1, operator=1):
            self.overruled.append(self._last_graded)

    def _push(self, station_file: Path) -> None:
        with StationClient(station_file) as client:
            for turn in range(_EVERYTHING):
                with suppress(OksaError):
                    done = client.push(self._recipes[turn % 2].boundaries, force=True, note=f"push {turn}")
                    if done.revision != done.previous:
                        self.pushes.append(f"push {turn}")
                if self._over.wait(0.5):
                    return

    def _check_stored(self, state: Path) -> None:
        notes = {change.note for change in RevisionStore(state).history.latest(_EVERYTHING)}
        with_verdict = {verdict.plc_id for verdict in FeedbackStore(state).latest(_EVERYTHING)}
        lost = [note for note in self.pushes if note not in notes]
        lost += [f"feedback on piece {piece}" for piece in self.overruled if piece not in with_verdict]
        self.checker.violations += [f"{what} was acknowledged and is lost" for what in lost]
        if self.checker.count != self._triggered:
            self.checker.violations.append("pieces and results differ in number")
