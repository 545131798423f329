"""Follows a station's results for as long as it is asked to, over restarts and outages."""

import fcntl
import logging
import mmap
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import msgspec

from oksa_daemon.records.feed import FEED_VERSION, FeedReply, FeedRequest, PublishedResult
from oksa_fastpath.errors import OksaError
from oksa_tools.remote.connection import UnreachableError

_LOOK_SECONDS = 0.1
_LINE_START = b'{"position":'

log = logging.getLogger(__name__)


def follow(ask: Callable[[FeedRequest], FeedReply], after: tuple[int, int] | None) -> Iterator[PublishedResult]:
    """Yield each result after this position once, or with None those from now on. It never ends by itself.

    A station that stops answering is waited for. One that has never answered, or that refuses, raises OksaError.
    """
    has_answered = is_away = False
    while True:
        asked_at = time.monotonic()
        try:
            reply = ask(FeedRequest(FEED_VERSION, after))
        except UnreachableError as error:
            if not has_answered:
                raise
            if not is_away:
                log.warning("%s; waiting for it", error)
            is_away = True
        else:
            has_answered, is_away, after = True, False, reply.position
            yield from reply.results
            if reply.results:
                continue
        time.sleep(max(0, asked_at + _LOOK_SECONDS - time.monotonic()))


@contextmanager
def appending(path: Path) -> Iterator[tuple[BinaryIO, tuple[int, int] | None]]:
    """Give a file of results to add lines to, and the position of its last. A line that was cut short is removed."""
    try:
        with path.open("ab+", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield file, _last_position(file, path) if file.tell() else None
    except BlockingIOError:
        raise OksaError(f"{path}: another `oksa watch` is writing to it") from None
    except OSError as error:
        raise OksaError(f"{path}: {error.strerror}") from error


def _last_position(file: BinaryIO, path: Path) -> tuple[int, int] | None:
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        end = text.rfind(b"\n") + 1
        line, rest = text[text.rfind(b"\n", 0, max(end - 1, 0)) + 1 : end], text[end : end + len(_LINE_START)]
    try:
        if not _LINE_START.startswith(rest):
            raise ValueError
        position = msgspec.json.decode(line, type=PublishedResult).position if line else None
    except (msgspec.MsgspecError, ValueError):
        raise OksaError(f"{path}: exists, and was not written by `oksa watch`; choose another name") from None
    file.truncate(end)
    return position
