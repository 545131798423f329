"""A station's rate, latency, start and recovery."""

import time
from pathlib import Path
from statistics import median

import numpy as np

from oksa_daemon.faults import Reason
from oksa_daemon.plc.registers import StatusBit
from oksa_daemon.records.reader import Records
from oksa_daemon.records.record import Query
from oksa_fastpath import Inspector, OksaError, Recipe
from oksa_tools.benchmarks.line.stock import replay_camera, resident_megabytes
from oksa_tools.benchmarks.timing import median_ms, one_core
from oksa_tools.simulators.plc import SimulatedPlc
from oksa_tools.simulators.station import RunningStation
from oksa_tools.tables import Row

CAMERA_BYTES_PER_SECOND = 120e6
_RUNS = 5


class StationBenchmark:
    """Runs stations in `folder` that replay one board, uint8 [height, width, 3], from memory."""

    def __init__(self, folder: Path, recipe: Recipe, board: np.ndarray, priority: int, strip_rows: int) -> None:
        self._folder, self._recipe, self._board, self._priority = folder, recipe, board, priority
        self._camera = replay_camera(folder, [board], strip_rows=strip_rows, mm_per_pixel=[0.06, 0.15])
        recipe.save(folder / "recipe.oksa")

    def rate(self, seconds: float) -> Row:
        """Sort flat out for about `seconds`, and compare the boards a second with those of the bare inspector."""
        inspector = Inspector(self._recipe)
        with one_core():
            bare = 1000 / median_ms(lambda: inspector.inspect(self._board), 25)
        with self._station("rate") as station, station.plc(scan_seconds=0.002) as plc:
            _sort(plc, 10)
            count, began = max(10, round(seconds * bare * 0.75)), time.perf_counter()
            _sort(plc, count)
            sorted_rate = count / (time.perf_counter() - began)
            memory = resident_megabytes(station.pids()["worker-1"])
        return {
            "bare boards/s": bare,
            "line boards/s": sorted_rate,
            "share %": 100 * sorted_rate / bare,
            "worker MB": memory,
        }

    def latency(self, pieces: int) -> Row:
        """Measure the ms from the last row until the result can be read, and until a PLC that polls has read it.

        The second includes the trigger's way in. A real PLC takes no time from the worker, so this one keeps to the
        first core, with the other processes.
        """
        scan_seconds = self._board.nbytes / CAMERA_BYTES_PER_SECOND
        seen = []
        station = self._station("latency", rows_per_second=len(self._board) / scan_seconds)
        with station, station.plc(scan_seconds=0.0001) as plc, one_core(min):
            _sort(plc, 3)
            for piece_id in range(pieces):
                plc.wait_for(StatusBit.READY)
                last_row = time.monotonic() + scan_seconds
                plc.trigger(piece_id)
                plc.scan()
                time.sleep(max(0, last_row - time.monotonic()))
                _check(plc.next_result().reason)
                seen.append(time.monotonic() - last_row)
            plc.scan()
        rows = Records(station.state).rows(Query(count=pieces))
        queued = [row.latency_ms / 1000 for row in rows if row.latency_ms is not None]
        figures = {"readable": queued, "read": seen}
        return {"pieces": pieces} | {
            f"{name} {label} ms": 1000 * float(np.percentile(times, share))
            for name, times in figures.items()
            for label, share in (("p50", 50), ("p99", 99))
        }

    def start_and_recovery(self) -> Row:
        """Measure the seconds until a station is ready, and from a killed worker to the next result."""
        starts, recoveries = [], []
        station = self._station("start")
        for _ in range(_RUNS):
            began = time.perf_counter()
            with station, station.plc() as plc:
                starts.append(time.perf_counter() - began)
                _sort(plc, 1)
                began = time.perf_counter()
                station.send_signal("worker-1")
                plc.wait_for(StatusBit.ONLINE, on=False)
                _sort(plc, 1)
                recoveries.append(time.perf_counter() - began)
                plc.scan()
        return {"until ready s": median(starts), "killed worker until a result s": median(recoveries)}

    def _station(self, name: str, **camera: float) -> RunningStation:
        processes = {"workers": 1, "realtime_priority": self._priority}
        return RunningStation(
            self._folder / name, self._folder / "recipe.oksa", self._camera | camera, processes=processes
        )


def _sort(plc: SimulatedPlc, count: int) -> None:
    for result in plc.sort_all(range(count)):
        _check(result.reason)
    plc.scan()


def _check(reason: int) -> None:
    if reason != Reason.GRADED:
        raise OksaError(f"a piece was not inspected: reason {reason}")
