"""Pushes to a real station with two cameras: how long they take, and what they or a kill do to the pieces."""

import bisect
import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from itertools import count, takewhile
from pathlib import Path

from msgspec import structs

from oksa_daemon.boards import generate_board
from oksa_daemon.faults import Reason
from oksa_daemon.records.reader import Records
from oksa_daemon.records.record import MAX_PAGE, Query
from oksa_daemon.store.keys import Keyring
from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.boundaries import SurfaceClass
from oksa_fastpath.result import PixelSize, Result
from oksa_tools.remote import StationClient
from oksa_tools.remote.source import pages
from oksa_tools.simulators.plc import PlcResult
from oksa_tools.simulators.station import RunningStation

BOARDS, WIDTH, LENGTH = 4, 640, 480
SEEDS = 0, 100  # of the cameras
PIXEL_SIZE = PixelSize(0.3, 0.6)  # for a recipe that states none


def variant(recipe: Recipe, number: int, new_maps: bool = False) -> Recipe:
    """Return the recipe with a revision of its own for each number, and with `new_maps` a map hash of its own too.

    The odd variants find no defects, so a piece's result shows which kind inspected it.
    """
    painted = recipe.boundaries
    sound = SurfaceClass(painted.classes[0].name, f"#{number:06x}")
    detection = bytes(len(painted.detection)) if number % 2 else painted.detection
    painted = structs.replace(painted, classes=(sound, *painted.classes[1:]), detection=detection)
    if not new_maps:
        return recipe.replace(boundaries=painted)
    remade = structs.replace(recipe.detection, hits=recipe.detection.hits + number)
    return recipe.replace(detection=remade, boundaries=structs.replace(painted, detection_map=remade.hash))


class PushBenchmark:
    """Runs stations in `folder`, pushes variants of the recipe to them, and checks every piece's result."""

    def __init__(self, folder: Path, recipe: Recipe, deadline_ms: int) -> None:
        self._folder, self._recipe, self._deadline_ms = folder, recipe, deadline_ms
        self._pixel_size = recipe.pixel_size or PIXEL_SIZE
        boards = [[generate_board(seed + n, WIDTH, LENGTH).pixels for seed in SEEDS] for n in range(BOARDS)]
        self._expected: list[list[Result]] = []  # by the variant's parity, then by board
        for inspector in (Inspector(variant(recipe, parity), self._pixel_size) for parity in (0, 1)):
            faces = [[inspector.inspect_face(image, face).face for face, image in enumerate(board)] for board in boards]
            self._expected.append([inspector.grade(each) for each in faces])
        if not any(len({defect.face for defect in result.defects}) == 2 for result in self._expected[0]):
            raise OksaError("this recipe finds too little on generated boards to tell its revisions apart")

    def time_commands(self, runs: int, busy: bool) -> list[float]:
        """Return the seconds from each start of `oksa push` until it says that the new boundaries are active."""
        seconds, copy = [], self._folder / f"painted-{busy}.oksa"
        environment = os.environ | {"OKSA_HOME": str(self._folder / f"home-{busy}"), "OKSA_STATION": ""}
        oksa = sys.executable, "-m", "oksa_tools"
        with self._station(f"timed-{busy}") as station, _sorting(station) if busy else nullcontext():
            code = Keyring(station.state).invite("engineer", True, station.control_port).code
            subprocess.run(
                [*oksa, "keys", "pair", "127.0.0.1", code], env=environment, stdout=subprocess.PIPE, check=True
            )
            for number in range(1, runs + 1):
                variant(self._recipe, number).save(copy)
                start = time.perf_counter()
                with subprocess.Popen([*oksa, "push", str(copy)], env=environment, stdout=subprocess.PIPE) as push:
                    answer = push.stdout.readline() if push.stdout else b""
                    seconds.append(time.perf_counter() - start)
                if b"judges from piece" not in answer:
                    raise OksaError("the push failed")
        return seconds

    def push_while_sorting(self, pushes: int) -> dict[str, int]:
        """Push while pieces run, and count those that are lost, late, or not inspected by the promised revision.

        Every tenth push is a whole recipe.
        """
        firsts, revisions = [1], [variant(self._recipe, 0).revision]
        with self._station("busy") as station, StationClient(station.file) as client, _sorting(station) as results:
            for number in range(1, pushes + 1):
                answer = client.push(variant(self._recipe, number, number % 10 == 3), based_on=revisions[-1])
                firsts.append(answer.first_piece)
                revisions.append(answer.revision)
                patience = time.monotonic() + 60
                while len(results) < answer.first_piece and time.monotonic() < patience:
                    time.sleep(0.001)
        query = Query(count=MAX_PAGE, oldest_first=True)
        records = {record.piece: record.result for record in pages(Records(station.state).pieces, query)}
        tally = {"pushes": pushes, "pieces": len(results), "lost": 0, "late": 0, "misjudged": 0}
        for piece, result in enumerate(results, 1):
            number = bisect.bisect(firsts, piece) - 1
            if result.reason == Reason.LATE:
                tally["late"] += 1
            elif result.reason != Reason.GRADED or result.piece_id != piece % 65536 or piece not in records:
                tally["lost"] += 1
            elif not self._is_right(result, piece, number, revisions[number]) or (
                records[piece] != structs.replace(self._expected_for(piece, number), revision=revisions[number])
            ):
                tally["misjudged"] += 1
        return tally

    def kill_while_pushing(self, kills: int, seed: int = 0) -> dict[str, int]:
        """Kill all the station's processes at moments spread over a push, and count which revision runs afterwards.

        Half of the pushes are whole recipes.
        """
        chance, outcomes = random.Random(seed), Counter[str]()
        with self._station("killed") as station, ThreadPoolExecutor(1) as pool:
            for turn in range(kills):
                number, whole = 2 * turn + 1, turn % 4 > 1
                old, new = (variant(self._recipe, number + step, whole) for step in (0, 1))
                with StationClient(station.file) as client:
                    start = time.perf_counter()
                    client.push(old, force=True)
                    took, pids = time.perf_counter() - start, [station.process.pid, *station.pids().values()]
                    answer = pool.submit(client.push, new, based_on=old.revision)
                    time.sleep(took * (turn + chance.random()) / kills)
                    for pid in reversed(pids):
                        with suppress(ProcessLookupError):
                            os.kill(pid, signal.SIGKILL)
                    station.kill()
                    answered = answer.exception() is None
                    station.start()
                    running = client.pull().revision
                with station.plc() as plc:
                    sound = self._is_right(plc.sort(1), 1, number + (running == new.revision), running)
                if not sound or running not in ([new.revision] if answered else [old.revision, new.revision]):
                    outcomes["broken"] += 1
                elif running == old.revision:
                    outcomes["old"] += 1
                else:
                    outcomes["new, answered" if answered else "new"] += 1
        return {"kills": kills} | {name: outcomes[name] for name in ("old", "new", "new, answered", "broken")}

    def _expected_for(self, piece: int, number: int) -> Result:
        return self._expected[number % 2][(piece - 1) % BOARDS]

    def _is_right(self, result: PlcResult, piece: int, number: int, revision: str) -> bool:
        expected = self._expected_for(piece, number)
        seen = result["revision"], result.grade_number, result["defect_count"]
        return seen == (int(revision[:8], 16), expected.grade_number, len(expected.defects))

    def _station(self, name: str) -> RunningStation:
        variant(self._recipe, 0).save(file := self._folder / f"{name}.oksa")
        camera = {"source": "generated", "boards": BOARDS, "width": WIDTH, "length": LENGTH, "strip_rows": 120}
        cameras = [camera | {"seed": seed, "mm_per_pixel": structs.astuple(self._pixel_size)} for seed in SEEDS]
        return RunningStation(self._folder / name, file, cameras, plc={"deadline_ms": self._deadline_ms})


@contextmanager
def _sorting(station: RunningStation) -> Iterator[list[PlcResult]]:
    """Trigger pieces back to back in a thread, and yield the list that grows as their results come."""
    results: list[PlcResult] = []
    stop = threading.Event()

    def sort() -> None:
        with station.plc() as plc:
            for result in plc.sort_all(piece % 65536 for piece in takewhile(lambda _: not stop.is_set(), count(1))):
                results.append(result)

    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(sort)
        try:
            yield results
        finally:
            stop.set()
        done.result()
