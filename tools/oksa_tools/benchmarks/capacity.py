"""The rate that the inspector sustains when it is fed strips, as a station's worker feeds it."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing.synchronize import Barrier
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from oksa_fastpath import Calibration, Inspector, Recipe

_COMPILE_SECONDS = 600
_start_together: Barrier | None = None


class WorkerRate(NamedTuple):
    """What one worker sustained."""

    faces: float  # a second
    rows: float  # a second
    megabytes: float  # a second
    defects: float  # on the average face
    after_last_row_ms: float  # the median


@dataclass(frozen=True)
class CapacityRun:
    """The work of one worker: it inspects the uint8 images in turn, in strips, for at least `seconds`."""

    recipe: Recipe
    calibration: Calibration | None
    images: list[np.ndarray]
    strip_rows: int
    seconds: float

    def measure(self) -> WorkerRate:
        """Warm up, wait for the other workers, and inspect whole rounds of the images on one thread."""
        inspector = Inspector(self.recipe, calibration=self.calibration)
        inspector.prepare()
        self._inspect(inspector, self.images[0])
        if _start_together:
            _start_together.wait(_COMPILE_SECONDS)
        inspected: list[tuple[int, float]] = []
        rounds, spent, start = 0, 0.0, time.perf_counter()
        with threadpool_limits(1):
            while rounds == 0 or spent < self.seconds:
                inspected += [self._inspect(inspector, image) for image in self.images]
                rounds += 1
                spent = time.perf_counter() - start
        defects, latencies_ms = zip(*inspected, strict=True)
        return WorkerRate(
            faces=len(inspected) / spent,
            rows=rounds * sum(map(len, self.images)) / spent,
            megabytes=rounds * sum(image.nbytes for image in self.images) / 1e6 / spent,
            defects=float(np.mean(defects)),
            after_last_row_ms=float(np.median(latencies_ms)),
        )

    def _inspect(self, inspector: Inspector, image: np.ndarray) -> tuple[int, float]:
        """Return the number of defects, and the ms from the start of the last strip to the result."""
        scan = inspector.begin()
        for top in range(0, len(image), self.strip_rows):
            last_strip = time.perf_counter()
            scan.feed(image[top : top + self.strip_rows])
            scan.catch_up()  # as a station's worker does between strips
        result = inspector.grade([scan.finish()])
        return len(result.defects), 1000 * (time.perf_counter() - last_strip)


def run_together(run: CapacityRun, workers: int) -> list[WorkerRate]:
    """Measure this many worker processes at once, since they share the memory's bandwidth and the last cache."""
    if workers == 1:
        return [run.measure()]
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, context, _join, (context.Barrier(workers),)) as pool:
        return list(pool.map(CapacityRun.measure, [run] * workers))


def _join(barrier: Barrier) -> None:
    global _start_together
    _start_together = barrier
