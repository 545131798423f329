"""Timing jobs so that their times can be compared."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from statistics import median

from threadpoolctl import threadpool_limits

Job = Callable[[], object]


def side_by_side(jobs: Mapping[str, Job], runs: int = 9) -> dict[str, float]:
    """Return each job's median time in ms, after a run to warm up. They take turns, so noise hits them all alike."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(1 + runs):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: median(each[1:]) for name, each in times.items()}


def median_ms(job: Job, runs: int = 9) -> float:
    """Return the job's median time in ms, after a run to warm up."""
    return side_by_side({"": job}, runs)[""]


@contextmanager
def one_core(choose: Callable[[set[int]], int] = max) -> Iterator[None]:
    """Keep this thread, and the thread pools of BLAS and OpenMP, to the one core that `choose` picks."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {choose(cores)})
    try:
        with threadpool_limits(1):
            yield
    finally:
        os.sched_setaffinity(0, cores)
