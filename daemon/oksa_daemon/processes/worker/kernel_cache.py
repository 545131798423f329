"""numba raises on a cache file that a power cut truncated, and on a full disk. Neither may stop the line."""

import logging
from collections.abc import Callable
from contextlib import suppress
from traceback import walk_tb

from numba.core.caching import Cache

log = logging.getLogger(__name__)


def compile_despite_cache(prepare: Callable[[], object]) -> None:
    """A kernel whose cache fails has it emptied, and if it fails again, does without."""
    emptied: list[Cache] = []
    disabled: list[Cache] = []
    while True:
        try:
            prepare()
            return
        except Exception as error:
            cache = _failed_cache(error)
            if cache is None or cache in disabled:
                raise
            log.warning("the kernel cache in %s failed (%r); compiling again", cache.cache_path, error)
            if cache in emptied:
                cache.disable()
                disabled.append(cache)
            else:
                emptied.append(cache)
                with suppress(OSError):
                    cache.flush()


def _failed_cache(error: BaseException | None) -> Cache | None:
    while error is not None:
        for frame, _ in walk_tb(error.__traceback__):
            if isinstance(owner := frame.f_locals.get("self"), Cache):
                return owner
        error = error.__cause__ or error.__context__
    return None
