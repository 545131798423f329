"""Messages for the page. Each open tab gets each of them once."""

import threading
from collections import deque

from oksa_tools.studio.boards import printable

_KEPT = 20


class NoticeBoard:
    """Numbers the messages, so that a tab can ask for those after the last that it has shown."""

    def __init__(self) -> None:
        self.latest: deque[tuple[str, bool]] = deque(maxlen=_KEPT)  # text, and whether something failed
        self.count = 0
        self._delivered = 0  # how many some tab has been given
        self._lock = threading.Lock()

    def post(self, text: str, failed: bool) -> None:
        """Add a message."""
        with self._lock:
            self.latest.append((printable(text), failed))
            self.count += 1

    def since(self, shown: int | None) -> tuple[list[tuple[str, bool]], int]:
        """Return the messages after the first `shown`, or for None those that no tab has had, and the count."""
        with self._lock:
            new = self.count - (self._delivered if shown is None else shown)
            self._delivered = self.count
            return list(self.latest)[-new:] if new > 0 else [], self.count
