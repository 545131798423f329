"""One ordered, streaming map: on this machine's cores, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

import joblib

from oksa_fastpath.errors import OksaError

Item = TypeVar("Item")
Answer = TypeVar("Answer")

# Work is handed out in rounds, as joblib would otherwise run ahead of a slow reader without bound.
# A round ends with up to 10 ms of joblib's polling, so rounds of quick items, which are small, grow.
ITEMS_PER_WORKER, MOST_ITEMS_PER_WORKER = 16, 256
ROUND_SECONDS = 0.2
CONNECT_TIMEOUT_S = 10
WORTH_FORKING = 100  # items

_inherited: list[Callable[[Any], Any]] = []  # in a forked worker, the function that it applies


def parallel_map(
    function: Callable[[Item], Answer], items: Iterable[Item], *, jobs: int | None = None, cluster: str | None = None
) -> Iterator[Answer]:
    """`map(function, items)`, holding only one round's items and answers at a time.

    Locally it runs on `jobs` threads (default: every core), so `function` must be thread-safe and should release
    the GIL. On the Dask `cluster` at that address it must be picklable, and the workers must see the same files.
    """
    items = iter(items)
    if cluster is None and (jobs or joblib.cpu_count()) == 1:
        yield from map(function, items)
        return
    with _pool(jobs, cluster) as (pool, workers, tasks_per_worker):
        share = ITEMS_PER_WORKER
        while batch := list(islice(items, workers * share)):
            began, size = time.monotonic(), -(-len(batch) // (workers * tasks_per_worker))
            chunks = (batch[start : start + size] for start in range(0, len(batch), size))
            finished = pool(joblib.delayed(_apply)(function, chunk) for chunk in chunks)
            quick = time.monotonic() - began < ROUND_SECONDS
            share = min(2 * share, MOST_ITEMS_PER_WORKER) if quick else max(share // 2, ITEMS_PER_WORKER)
            for answers, refusal in finished:
                yield from answers
                if refusal:
                    raise refusal
            del batch, finished


def forked_map(function: Callable[[Item], Answer], items: Sequence[Item]) -> Iterator[Answer]:
    """The same as `parallel_map` in forked processes, for many items that are too quick to release the GIL for long.

    Only a command that has started no threads may use it. Items and answers must be picklable.
    """
    workers = joblib.cpu_count()
    if workers == 1 or len(items) < WORTH_FORKING:
        yield from parallel_map(function, items)
        return
    chunks = (list(items[start : start + ITEMS_PER_WORKER]) for start in range(0, len(items), ITEMS_PER_WORKER))
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _inherit, (function,)) as pool:
        pending = deque(pool.submit(_apply_inherited, chunk) for chunk in islice(chunks, 2 * workers))
        while pending:
            answers, refusal = pending.popleft().result()
            pending.extend(pool.submit(_apply_inherited, chunk) for chunk in islice(chunks, 1))
            yield from answers
            if refusal:
                raise refusal


def _inherit(function: Callable[[Any], Any]) -> None:
    """Set up a forked worker. It leaves Ctrl+C to its parent, and does not outlive that."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    _inherited.append(function)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _apply_inherited(chunk: list[Any]) -> tuple[list[Any], OksaError | None]:
    return _apply(_inherited[0], chunk)


def _apply(function: Callable[[Item], Answer], chunk: list[Item]) -> tuple[list[Answer], OksaError | None]:
    """A user's fault travels with the answers, so that it is raised in order, after those before it."""
    answers: list[Answer] = []
    try:
        answers.extend(map(function, chunk))
    except OksaError as error:
        return answers, error
    return answers, None


@contextmanager
def _pool(jobs: int | None, cluster: str | None) -> Iterator[tuple[joblib.Parallel, int, int]]:
    """The pool, its workers, and the tasks that each one's share of a round is cut into."""
    if cluster is None:
        workers = jobs or joblib.cpu_count()
        with joblib.Parallel(workers, backend="threading", pre_dispatch="all") as pool:
            yield pool, workers, ITEMS_PER_WORKER
        return
    try:
        from distributed import Client
    except ImportError:
        raise OksaError("a cluster needs Dask: pip install '.[cluster]' in Oksa's folder") from None
    try:
        client = Client(cluster, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OksaError(f"cannot reach a Dask scheduler at {cluster}: {error}") from error
    with client:
        workers = sum(client.nthreads().values())
        if not workers:
            raise OksaError(f"the Dask cluster at {cluster} has no workers; start some with `dask worker {cluster}`")
        with joblib.parallel_config(backend="dask", client=client):
            pool = joblib.Parallel(-1, batch_size=1, pre_dispatch="all")
        with pool:
            yield pool, workers, 1  # the function, and so the recipe, travels with each task
