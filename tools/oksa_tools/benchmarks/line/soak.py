"""Many tiny pieces through one station: nothing may grow, and the 16-bit counters must wrap."""

import time
from collections.abc import Iterator
from pathlib import Path

from oksa_daemon.faults import Reason
from oksa_fastpath.errors import OksaError
from oksa_tools.benchmarks.line.stock import descriptors, replay_camera, resident_megabytes, tiny_pieces
from oksa_tools.simulators.station import RunningStation
from oksa_tools.tables import Row

_SAMPLES = 20
_FIRST_ID = 2**32 - 1000  # so that the PLC's own id wraps too


def soak(folder: Path, recipe_file: Path, pieces: int) -> Iterator[Row]:
    """Sort the pieces, and yield each process's memory in MB and the count of descriptors at 20 points on the way.

    Raises OksaError at the first wrong result.
    """
    camera = replay_camera(folder, tiny_pieces())
    records = {"database_gb": 0.2, "images_gb": 0.05, "sample_every": 1000}
    with RunningStation(folder, recipe_file, camera, records=records) as station, station.plc() as plc:
        pids, began = {"supervisor": station.process.pid} | station.pids(), time.monotonic()
        ids = ((_FIRST_ID + number) % 2**32 for number in range(1, pieces + 1))
        for number, result in enumerate(plc.sort_all(ids, in_flight=4), 1):
            seen = result.piece_id, result["result_number"], result.reason
            if seen != (wanted := ((_FIRST_ID + number) % 2**32, number % 2**16, Reason.GRADED)):
                raise OksaError(f"piece {number}: the id, number and reason are {seen}, not {wanted}")
            if number % max(1, pieces // _SAMPLES) == 0:
                if station.pids().items() - pids.items():
                    raise OksaError(f"a process was restarted:\n{station.log}")
                yield {
                    "pieces": number,
                    "s": time.monotonic() - began,
                    **{f"{name} MB": resident_megabytes(pid) for name, pid in pids.items()},
                    "descriptors": sum(map(descriptors, pids.values())),
                }
