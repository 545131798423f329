"""What an OPC UA client and a subscriber cost the line, and whether they get each result, however they are treated."""

import json
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.node_client import NodeClient
from oksa_daemon.config.loading import load_station
from oksa_daemon.faults import Reason
from oksa_daemon.records.reader import Records
from oksa_daemon.records.record import Query
from oksa_fastpath import OksaError
from oksa_tools.benchmarks.line.stock import replay_camera, tiny_pieces
from oksa_tools.remote.certificates import trust
from oksa_tools.remote.source import pages
from oksa_tools.remote.subscriber import issue_key
from oksa_tools.simulators.plc import SimulatedPlc
from oksa_tools.simulators.station import RunningStation, free_port
from oksa_tools.tables import Row

PHASES = 4  # of a round: the clients are connected, stalled, killed, and started again
_WARM_UP = range(2**31, 2**31 + 20)  # the ids of pieces that are not timed
_PATIENCE_SECONDS = 300


class TimedPiece(NamedTuple):
    """What the PLC read of a piece, and the seconds from its trigger until then."""

    plc_id: int
    grade_number: int
    seconds: float


class PlantBenchmark:
    """Runs stations in `folder` that sort tiny pieces at `rate` a second, in phases of `phase_pieces`.

    A plant's clients run on other machines. So unless `idle_clients` is off, these get only the time that nobody wants.
    """

    def __init__(
        self, folder: Path, recipe_file: Path, phase_pieces: int, rate: float, priority: int, idle_clients: bool = True
    ) -> None:
        self._folder, self._recipe_file, self._priority = folder, recipe_file, priority
        self._phase_pieces, self._rate = phase_pieces, rate
        self._launcher = ("chrt", "--idle", "0") if idle_clients else ()
        self._camera = replay_camera(folder, tiny_pieces())

    def alone(self, name: str, phases: int) -> Row:
        """Measure the latency of a station that has neither a stream nor OPC UA."""
        with self._station(name) as station, self._plc(station) as start_phase:
            timed = [piece for _ in range(phases) for piece in start_phase().result()]
        return _latency(name, station, timed)

    def with_clients(self, rounds: int) -> tuple[Row, list[Row]]:
        """Return the latency while both clients are stalled, killed and started again, and what each of them got."""
        timed: list[TimedPiece] = []
        station = self._station("with both clients", "stream", "opcua")
        with station, self._plc(station) as start_phase, _PlantClients(station, self._launcher) as clients:
            for _ in range(rounds):
                timed += start_phase().result()
                clients.send_signal(signal.SIGSTOP)
                timed += start_phase().result()
                clients.send_signal(signal.SIGCONT)
                phase = start_phase()
                clients.await_event(timed[-1].plc_id)  # a stall must cost no event
                clients.kill()
                timed += phase.result()
                phase = start_phase()
                clients.start()
                timed += phase.result()
            deliveries = clients.deliveries(timed)
            if "; killing it" in station.log or station.log.count("opcua is up") > 1:
                raise OksaError(f"a process was restarted:\n{station.log}")
        return _latency("with both clients", station, timed), deliveries

    def _station(self, name: str, *listeners: str) -> RunningStation:
        tables: dict[str, Any] = {listener: {"port": free_port()} for listener in listeners}
        tables |= {"records": {"keep_free_gb": 0}, "processes": {"workers": 1, "realtime_priority": self._priority}}
        return RunningStation(self._folder / name, self._recipe_file, self._camera, **tables)

    @contextmanager
    def _plc(self, station: RunningStation) -> Iterator[Callable[[], Future[list[TimedPiece]]]]:
        """Give a function that starts sorting a phase's pieces.

        The PLC has a process of its own, so that reading the clients' output never holds it up.
        """
        firsts = iter(range(1, _WARM_UP.start, self._phase_pieces))

        def start_phase() -> Future[list[TimedPiece]]:
            first = next(firsts)
            return pool.submit(_sort, station.port, range(first, first + self._phase_pieces), self._rate)

        with ProcessPoolExecutor(1, get_context("spawn"), _become_plc, (self._priority,)) as pool:
            pool.submit(_sort, station.port, _WARM_UP, self._rate).result()
            yield start_phase


class _PlantClients(ExitStack):
    """node-opcua, which listens for result events, and `oksa watch`, which adds the stream to a file."""

    def __init__(self, station: RunningStation, launcher: tuple[str, ...]) -> None:
        super().__init__()
        self._station, self._launcher, self._folder = station, launcher, station.file.parent
        self._key, self._watched = self._folder / "mes.key", self._folder / "results.jsonl"
        self._event_lists: list[list[dict[str, Any]]] = []  # one for each life of the OPC UA client

    def __enter__(self) -> "_PlantClients":
        station = self._station
        _wait(lambda: "opcua is up" in station.log and "stream is up" in station.log, "the listeners")
        issue_key(load_station(station.file), "subscriber", self._key)
        with NodeClient(self._folder / "scada", station) as stranger:
            stranger.connect("None", "None", session=False)  # which makes its certificate
            trust(station.state, "scada", str(stranger.certificate), False)
        with ExitStack() as on_failure:
            on_failure.callback(self.kill)
            self.start()
            on_failure.pop_all()
        return self

    def start(self) -> None:
        """Start both, and return once the OPC UA client has subscribed."""
        watch = "watch", "--key", str(self._key), "--after", "0:0", "-o", str(self._watched)
        self._watch = self.enter_context(
            subprocess.Popen([*self._launcher, sys.executable, "-m", "oksa_tools", *watch])
        )
        self.callback(self._watch.kill)
        self._node = self.enter_context(NodeClient(self._folder / "scada", self._station, self._launcher))
        self._event_lists.append(self._node.events)
        self._node.connect()("subscribe", "VisionSystem", ["2:PartId", "2:GradeNumber", "2:ResultContent"])

    def kill(self) -> None:
        """End both with SIGKILL."""
        self.close()

    def send_signal(self, number: int) -> None:
        """Send a signal to both."""
        for process in self._watch, self._node.process:
            process.send_signal(number)

    def await_event(self, plc_id: int) -> None:
        """Wait for this piece's event. Raises OksaError if one was skipped since the client subscribed."""
        _wait(lambda: any(event["PartId"] == plc_id for event in self._node.events), f"the event of piece {plc_id}")
        ids = [event["PartId"] for event in self._node.events if event["PartId"] in range(1, plc_id + 1)]
        if ids != list(range(ids[0], plc_id + 1)):
            raise OksaError(f"the OPC UA client stayed connected, but got the events of these pieces: {ids}")

    def deliveries(self, timed: list[TimedPiece]) -> list[Row]:
        """Compare what each client has with what the PLC read. The OPC UA client fetches what it was away for."""
        last = timed[-1].plc_id
        _wait(lambda: any(line["plc_id"] == last for line in self._watched_lines()), "the subscriber's last result")
        lines = [line for line in self._watched_lines() if line["plc_id"] not in _WARM_UP]
        events = [event for events in self._event_lists for event in events if event["PartId"] in range(1, last + 1)]
        announced = [(event["PartId"], event["GradeNumber"]) for event in events]
        known = {plc_id for plc_id, _ in announced}
        records = {row.plc_id: row.id for row in pages(Records(self._station.state).rows, Query(count=500))}
        method = "VisionSystem.ResultManagement.GetResultById"
        missed = [records[piece.plc_id] for piece in timed if piece.plc_id not in known]
        fetched = [json.loads(self._node("call", method, ["UInt32", record])[1]) for record in missed]
        return [
            _delivery("subscriber", timed, _graded(lines), []),
            _delivery("OPC UA client", timed, announced, _graded(fetched)),
        ]

    def _watched_lines(self) -> list[dict[str, Any]]:
        text = self._watched.read_text() if self._watched.exists() else ""
        return [json.loads(line) for line in text.split("\n")[:-1]]


def _become_plc(priority: int) -> None:
    """Keep off the worker's core and take the line's priority, as a real PLC has a processor of its own."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    if priority:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))


def _sort(port: int, plc_ids: range, rate: float) -> list[TimedPiece]:
    """Sort the pieces one at a time, at no more than `rate` a second."""
    timed = []
    with SimulatedPlc(port, scan_seconds=0.0002) as plc:
        for plc_id in plc_ids:
            plc.wait(lambda: plc.ready, "ready")
            began = time.monotonic()
            result = plc.sort(plc_id)
            timed.append(TimedPiece(result.piece_id, result.grade_number, time.monotonic() - began))
            if result.reason != Reason.GRADED:
                raise OksaError(f"piece {plc_id} was not inspected: reason {result.reason}")
            plc.scan()  # which acknowledges it
            time.sleep(max(0, began + 1 / rate - time.monotonic()))
    return timed


def _latency(name: str, station: RunningStation, timed: list[TimedPiece]) -> Row:
    """Give the ms from the last row until the result can be read, and from the trigger until the PLC has read it."""
    rows = pages(Records(station.state).rows, Query(count=500))
    figures = {
        "readable": [row.latency_ms for row in rows if row.plc_id not in _WARM_UP and row.latency_ms is not None],
        "read": [1000 * piece.seconds for piece in timed],
    }
    centiles = {
        f"{figure} p{share} ms": float(np.percentile(times, share))
        for figure, times in figures.items()
        for share in (50, 99)
    }
    return {"station": name, "pieces": len(timed), **centiles}


def _graded(results: list[dict[str, Any]]) -> list[tuple[int, int]]:
    return [(result["plc_id"], result["grade_number"]) for result in results]


def _delivery(client: str, timed: list[TimedPiece], sent: list[tuple[int, int]], fetched: list[tuple[int, int]]) -> Row:
    """Count results, each given as its PLC id and grade number, against those that the PLC read."""
    wanted, got = Counter(piece[:2] for piece in timed), Counter(sent + fetched)
    return {
        "client": client,
        "sent to it": len(sent),
        "fetched by id": len(fetched),
        "missing": (wanted - got).total(),
        "repeated or wrong": (got - wanted).total(),
        "in order": sent == sorted(sent),
    }


def _wait(holds: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            raise OksaError(f"waited {_PATIENCE_SECONDS} s for {what}")
        time.sleep(0.1)
