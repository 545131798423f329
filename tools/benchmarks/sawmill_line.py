"""A station with four cameras over a belt of real boards, which runs by the clock and waits for nobody."""

import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np

from oksa_daemon.faults import Reason
from oksa_daemon.records.reader import Records
from oksa_daemon.records.record import MAX_PAGE, Query
from oksa_fastpath import Inspector, OksaError, PixelSize, Recipe
from oksa_fastpath.geometry import Mounting
from oksa_fastpath.result import Side
from oksa_tools.benchmarks.line.stock import processor_seconds, replay_camera
from oksa_tools.benchmarks.timing import median_ms, one_core
from oksa_tools.simulators.station import RunningStation
from oksa_tools.tables import Row

PIXEL_SIZE = PixelSize(0.28, 0.69)
STRIP_ROWS = 256
GRACE_MS = 150  # after a board's last row; a later result is lost
_BOARD_ROWS, _PITCH = 6944, 29 * STRIP_ROWS  # 4.8 m, and 0.33 m of belt after it
_EDGE_WIDTH, _BELT_LEVEL = 200, 20
_WARM_UP_BOARDS = 16  # by which the workers have taken all the memory of `records.recent_megabytes`
_PLC_SCAN_SECONDS = 0.002


def four_faces(boards: list[np.ndarray]) -> dict[Side, list[np.ndarray]]:
    """Make as many pieces as there are boards. Each board is the top of one, and its middle an edge of two others."""
    faces: dict[Side, list[np.ndarray]] = {}
    for shift, side in enumerate(get_args(Side)):
        images = [boards[(number + shift) % len(boards)][:_BOARD_ROWS] for number in range(len(boards))]
        first = (images[0].shape[1] - _EDGE_WIDTH) // 2
        faces[side] = images if shift < 2 else [image[:, first : first + _EDGE_WIDTH].copy() for image in images]
    return faces


@dataclass(frozen=True)
class BeltRun:
    """What came of running the belt at one speed. Times are in ms, one for each board that was graded."""

    speed: float  # m/min
    boards: int
    lost: Counter[str]  # by reason
    readable: list[float]  # from the camera process's having the last row until the result is in the registers
    read: list[float]  # from the end of the last strip, by the belt's clock, until the PLC has read the cuts too
    with_images: int
    load: dict[str, float]  # each kind of process's share of one core

    def row(self) -> Row:
        """Return its figures."""
        centiles = {
            f"{name} p{share} ms": float(np.percentile(times, share)) if times and not self.lost else None
            for name, times in (("readable", self.readable), ("read", self.read))
            for share in (50, 99)
        }
        lost = ", ".join(f"{count} {reason}" for reason, count in self.lost.items()) or "none"
        return {
            "m/min": round(self.speed),
            "boards": self.boards,
            "lost": lost,
            **centiles,
            "with images": self.with_images,
        }


class SawmillLine:
    """Runs stations in `folder` on these faces. `processes` is the station's table of that name."""

    def __init__(
        self, folder: Path, recipe: Recipe, faces: dict[Side, list[np.ndarray]], processes: dict[str, Any]
    ) -> None:
        self._folder, self._recipe, self._faces, self._processes, self._runs = folder, recipe, faces, processes, 0
        recipe.save(folder / "recipe.oksa")
        gap = (0, _PITCH - _BOARD_ROWS), (0, 0), (0, 0)
        settings = {"source": "conveyor", "strip_rows": STRIP_ROWS, "mm_per_pixel": PIXEL_SIZE}
        self._cameras = [
            replay_camera(folder / side, (np.pad(each, gap, constant_values=_BELT_LEVEL) for each in images), side=side)
            | settings
            for side, images in faces.items()
        ]

    def bare_speed(self) -> float:
        """Return the m/min that one core inspects, grades and cuts in strips, with no station around it."""
        inspector = Inspector(self._recipe, PIXEL_SIZE)

        def sort_every_piece() -> None:
            for images in zip(*self._faces.values(), strict=True):
                faces = []
                for number, (side, image) in enumerate(zip(self._faces, images, strict=True)):
                    scan = inspector.begin(number)
                    for first in range(0, len(image), STRIP_ROWS):
                        scan.feed(image[first : first + STRIP_ROWS])
                    faces.append(Mounting(side=side).place(scan.finish()))
                if not (result := inspector.grade(faces)).inspected:
                    raise OksaError(f"the recipe cannot inspect the boards: {result.reason}")

        with one_core():
            return 60 * len(self._faces["top"]) * _PITCH * PIXEL_SIZE.along / median_ms(sort_every_piece, 3)

    def run(self, speed: float, seconds: float) -> BeltRun:
        """Sort at `speed` m/min for about `seconds`, or until a board is lost. One without a record is lost too."""
        rows_per_second = speed / 60 * 1000 / PIXEL_SIZE.along
        period = _PITCH / rows_per_second
        count = min(max(round(seconds / period), 4), MAX_PAGE // 2)
        self._runs += 1
        station = RunningStation(
            self._folder / f"run-{self._runs}",
            self._folder / "recipe.oksa",
            [camera | {"rows_per_second": rows_per_second} for camera in self._cameras],
            pieces={"by": "arrival", "join_ms": round(400 * period)},
            plc={"deadline_ms": round(1000 * _BOARD_ROWS / rows_per_second) + GRACE_MS},
            processes=self._processes,
        )
        read_at: dict[int, float] = {}  # by result number
        lost = Counter[str]()
        with station, station.plc(scan_seconds=_PLC_SCAN_SECONDS) as plc:
            for _ in range(_WARM_UP_BOARDS):
                plc.next_result()
            pids = station.pids()
            before, began = {name: processor_seconds(pid) for name, pid in pids.items()}, time.monotonic()
            while len(read_at) < count and not lost:
                result = plc.next_result()
                read_at[result["result_number"]] = time.monotonic()
                if result.reason != Reason.GRADED:
                    lost[Reason(result.reason).name.lower()] += 1
            elapsed, load = time.monotonic() - began, dict[str, float]()
            for name, pid in pids.items():
                kind = name.partition("-")[0]
                load[kind] = load.get(kind, 0) + (processor_seconds(pid) - before[name]) / elapsed
        records = [each for each in Records(station.state).pieces(Query(count=MAX_PAGE)) if each.piece in read_at]
        lost += Counter({"unrecorded": len(read_at) - len(records)})
        lost += Counter({"unseen": round(elapsed / period - GRACE_MS / 1000 / period) - 1 - len(read_at)})
        readable = [each.latency_ms for each in records if each.latency_ms is not None]
        with_images = sum(each.has_images for each in records)
        return BeltRun(speed, len(read_at), lost, readable, _since_last_strip(read_at, period), with_images, load)


def _since_last_strip(read_at: dict[int, float], period: float) -> list[float]:
    """Return each result's ms after its board's last strip, given that the quickest took less than a `period`."""
    phases = np.array([when - number * period for number, when in read_at.items()])
    last_strip_end = -(-_BOARD_ROWS // STRIP_ROWS) * STRIP_ROWS / _PITCH * period
    return list(1000 * (phases - phases.min() + (phases.min() - last_strip_end) % period))
