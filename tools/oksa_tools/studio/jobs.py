"""Long work, such as training, in a thread that reports its progress and can be stopped."""

import logging
import threading
from collections.abc import Callable

from oksa_fastpath.errors import OksaError
from oksa_tools.training import Progress


class _Stopped(Exception):
    pass


class Job:
    """Starts `work` in a thread. `stage` and `share` (0 to 1) show its progress, and `complain` is told if it fails."""

    def __init__(self, title: str, work: Callable[[Progress], None], complain: Callable[[str], None]) -> None:
        self.title, self.stage, self.share = title, "Starting", 0.0
        self._stopping = False
        self._thread = threading.Thread(target=self._run, args=(work, complain), daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        """Whether the work has yet to end."""
        return self._thread.is_alive()

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for the work to end, and return whether it has."""
        self._thread.join(seconds)
        return not self.running

    def stop(self) -> None:
        """Make the work end at its next report of progress."""
        self._stopping, self.stage = True, "Stopping"

    def _report(self, stage: str, share: float) -> None:
        if self._stopping:
            raise _Stopped
        self.stage, self.share = stage, float(share)

    def _run(self, work: Callable[[Progress], None], complain: Callable[[str], None]) -> None:
        try:
            work(self._report)
        except _Stopped:
            pass
        except OksaError as error:
            complain(str(error))
        except Exception as error:
            logging.getLogger(__name__).exception("%s failed", self.title)
            complain(f"{self.title} failed: {error!r}. The terminal has the details.")
