"""Which order the next piece belongs to. A change holds at once, and is answered when it is on the disk."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from oksa_daemon.plc.order_block import as_number
from oksa_daemon.processes.background import background_thread
from oksa_daemon.processes.output.pieces import PieceTracker
from oksa_daemon.store.order import load_order, save_order
from oksa_fastpath.errors import OksaError

RETRY_SECONDS = 5

log = logging.getLogger(__name__)


class OrderSwitch:
    """Sets the order that the tracker gives to new pieces, and stores it from a thread. Times are monotonic seconds."""

    def __init__(self, state_dir: Path, pieces: PieceTracker) -> None:
        self._state_dir, self._pieces = state_dir, pieces
        self._background = background_thread()
        self._saving: Future[None] | None = None
        self._is_outdated = False  # the disk, and what is on its way there, hold an earlier order
        self._retry_at = 0.0
        self._waiting: list[Callable[[str | None], None]] = []
        with suppress(OksaError):  # the supervisor raises the alarm for a damaged file
            pieces.order = load_order(state_dir)
        self.number = as_number(pieces.order)

    def change(self, name: str | None, who: str, answer: Callable[[str | None], None] | None = None) -> None:
        """Give this order to the next piece and those after it. `answer` is called later, with None or an error."""
        pieces = self._pieces
        if name != pieces.order:
            pieces.order, pieces.order_began, self.number = name, pieces.count + 1, as_number(name)
            log.info("%s from piece %d on, set by %s", f"order {name}" if name else "no order", pieces.count + 1, who)
        self._is_outdated, self._retry_at = True, 0.0
        self._waiting += [answer] if answer else []

    def advance(self, now: float) -> None:
        """Store a new order, and answer those who wait for that. After a failure it tries again."""
        if self._saving and self._saving.done():
            error, self._saving = self._saving.exception(), None
            if not self._is_outdated:
                text = f"the order holds, but a restart would lose it: {error}" if error else None
                while self._waiting:
                    self._waiting.pop(0)(text)
                self._is_outdated, self._retry_at = error is not None, now + RETRY_SECONDS
        if self._is_outdated and not self._saving and now >= self._retry_at:
            self._is_outdated = False
            self._saving = self._background.submit(save_order, self._state_dir, self._pieces.order)
