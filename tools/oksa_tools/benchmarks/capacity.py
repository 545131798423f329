"""What the inspector sustains when it is fed strips, as a worker of the line feeds it."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import cycle
from multiprocessing.synchronize import Barrier
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from oksa_fastpath import Calibration, Inspector, Recipe

_COMPILE_SECONDS = 600
_start_together: Barrier | None = None


class Rate(NamedTuple):
    """Of one worker."""

    faces: float  # a second
    rows: float
    megabytes: float
    defects: float  # a face
    after_last_row_ms: float  # the median


@dataclass(frozen=True)
class Load:
    recipe: Recipe
    calibration: Calibration | None
    images: list[np.ndarray]
    strip_rows: int
    seconds: float

    def run(self) -> Rate:
        inspector = Inspector(self.recipe, calibration=self.calibration)
        inspector.prepare()
        self._inspect(inspector, self.images[0])
        if _start_together:
            _start_together.wait(_COMPILE_SECONDS)
        done, start = [], time.perf_counter()
        with threadpool_limits(1):
            for image in cycle(self.images):
                done.append((1, len(image), image.nbytes / 1e6, *self._inspect(inspector, image)))
                if (spent := time.perf_counter() - start) >= self.seconds and len(done) % len(self.images) == 0:
                    break
        faces, rows, megabytes, defects, _ = np.sum(done, 0).tolist()
        return Rate(faces / spent, rows / spent, megabytes / spent, defects / faces, float(np.median(done, 0)[-1]))

    def _inspect(self, inspector: Inspector, image: np.ndarray) -> tuple[int, float]:
        scan = inspector.begin()
        for top in range(0, len(image), self.strip_rows):
            last_strip = time.perf_counter()
            scan.feed(image[top : top + self.strip_rows])
        result = inspector.grade([scan.finish()])
        return len(result.defects), 1000 * (time.perf_counter() - last_strip)


def run_together(load: Load, workers: int) -> list[Rate]:
    """All at once, since they share the memory's bandwidth and the last cache."""
    if workers == 1:
        return [load.run()]
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, context, _join, (context.Barrier(workers),)) as pool:
        return list(pool.map(Load.run, [load] * workers))


def _join(barrier: Barrier) -> None:
    global _start_together
    _start_together = barrier
