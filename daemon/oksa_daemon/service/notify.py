"""What the supervisor tells systemd. systemd ignores a child that says the same."""

import math
import os
import time
from collections.abc import Callable
from contextlib import suppress

from oksa_fastpath.errors import OksaError

FEEDS_PER_TIMEOUT = 8


class Notifier:
    """Sends the service's state to systemd. Outside systemd it does nothing."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._notify = _systemd_notify() if "NOTIFY_SOCKET" in os.environ else lambda _: None
        self._clock = clock
        self._feed_every = float(os.environ.get("WATCHDOG_USEC", math.inf)) / 1e6 / FEEDS_PER_TIMEOUT
        self._next_feed = -math.inf if "WATCHDOG_USEC" in os.environ else math.inf
        self._status = ""

    def ready(self) -> None:
        """Say that the station has started."""
        self._send("READY=1")

    def status(self, text: str) -> None:
        """Set the text that `systemctl status` shows."""
        if text != self._status:
            self._status = text
            self._send("STATUS=" + " ".join(text.split()))  # a line break would start another command

    def watchdog(self) -> None:
        """Feed the watchdog if that is due. Call it as often as you like, but only while the line makes progress."""
        if (now := self._clock()) >= self._next_feed:
            self._next_feed = now + self._feed_every
            self._send("WATCHDOG=1")

    def stopping(self) -> None:
        """Say that the station has begun to stop."""
        self._send("STOPPING=1")

    def _send(self, message: str) -> None:
        with suppress(OSError):  # systemd may be re-executing; the line goes on, and the next feed gets through
            self._notify(message)


def _systemd_notify() -> Callable[[str], object]:
    try:
        from systemd.daemon import notify
    except ImportError:
        raise OksaError(
            "running under systemd needs systemd-python: pip install '.[systemd]' in Oksa's folder"
        ) from None
    return notify
