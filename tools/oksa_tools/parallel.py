"""One ordered, streaming map: on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

import joblib

from oksa_fastpath.errors import OksaError

Item = TypeVar("Item")
Answer = TypeVar("Answer")

ITEMS_PER_WORKER = 16  # in one round; joblib would otherwise run ahead of a slow reader without bound
CONNECT_TIMEOUT_S = 10


def parallel_map(
    function: Callable[[Item], Answer], items: Iterable[Item], *, jobs: int | None = None, cluster: str | None = None
) -> Iterator[Answer]:
    """`map(function, items)`, with at most ITEMS_PER_WORKER answers a worker held at a time.

    Locally it runs on `jobs` threads (default: every core), so `function` must be thread-safe and should release
    the GIL. On the Dask `cluster` at that address it must be picklable, and the workers must see the same files.
    """
    items = iter(items)
    if cluster is None and (jobs or joblib.cpu_count()) == 1:
        yield from map(function, items)
        return
    with _pool(jobs, cluster) as (pool, workers, per_task):
        while tasks := [
            chunk for _ in range(workers * ITEMS_PER_WORKER // per_task) if (chunk := _take(items, per_task))
        ]:
            for answers in pool(joblib.delayed(_apply)(function, chunk) for chunk in tasks):
                for answer in answers:
                    if isinstance(answer, _Refusal):
                        raise answer.error
                    yield answer


class _Refusal:
    """A user's fault travels as an answer, so that it is raised in order, after the answers before it."""

    def __init__(self, error: OksaError) -> None:
        self.error = error


def _take(items: Iterator[Item], count: int) -> list[Item]:
    return list(islice(items, count))


def _apply(function: Callable[[Item], Answer], chunk: list[Item]) -> list[Answer | _Refusal]:
    answers: list[Answer | _Refusal] = []
    try:
        answers.extend(map(function, chunk))
    except OksaError as error:
        answers.append(_Refusal(error))
    return answers


@contextmanager
def _pool(jobs: int | None, cluster: str | None) -> Iterator[tuple[joblib.Parallel, int, int]]:
    """The pool, its workers, and the items in one task."""
    if cluster is None:
        workers = jobs or joblib.cpu_count()
        with joblib.Parallel(workers, backend="threading", pre_dispatch="all") as pool:
            yield pool, workers, 1
        return
    try:
        from distributed import Client
    except ImportError:
        raise OksaError("a cluster needs Dask: pip install 'oksa[cluster]'") from None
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
            yield pool, workers, ITEMS_PER_WORKER  # the function, and so the recipe, travels once a task
