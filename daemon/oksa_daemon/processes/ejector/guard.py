"""The ejector's guard: a process that stands by to set the coils safe, as a dead ejector leaves them as they were."""

import logging
import os
import select
import signal
from contextlib import suppress

from oksa_daemon.config.ejector import EjectorSettings
from oksa_daemon.ipc.link import EJECTOR, TICK, Link
from oksa_daemon.ipc.messages import Stop
from oksa_daemon.processes.ejector.module import IoModule

_SLACK_SECONDS = 0.1

log = logging.getLogger(__name__)


class Guard:
    """Waits for the ejector's death, which the kernel tells it at once. A new ejector takes a second to start."""

    def __init__(self, link: Link, settings: EjectorSettings) -> None:
        self._link, self._module = link, IoModule(settings)
        self._hang_seconds = 2 * settings.timeout_ms / 1000 + _SLACK_SECONDS  # to connect, and for one request
        self._generation = 0  # of the ejector that is watched, or was
        self._process: int | None = None  # a pidfd
        self._is_safe = True
        self._was_overdue = False

    def run(self) -> None:
        """Watch each ejector in turn, until the supervisor says stop."""
        while not isinstance(self._link.receive(TICK if self._process is None else 0), Stop):
            if self._process is None:
                self._find_ejector()
            elif select.select([self._process], [], [], TICK)[0]:
                os.close(self._process)
                self._process, self._is_safe = None, False
            else:
                self._end_if_hung(self._process)
            if not self._is_safe:
                self._is_safe = self._module.make_safe(self._link.beat) is None
                self._module.close()  # a serial port, and many a module, takes one client only

    def _find_ejector(self) -> None:
        roster = self._link.roster
        if (generation := roster.generation(EJECTOR)) not in (0, self._generation):
            self._generation, self._is_safe = generation, False
            pid = next(process.pid for process in roster.processes() if process.name == EJECTOR)
            with suppress(OSError):  # it has died already
                self._process, self._is_safe = os.pidfd_open(pid), True

    def _end_if_hung(self, process: int) -> None:
        """Kill a silent ejector, which holds the port. It takes two checks, as the whole machine may have paused."""
        is_overdue = self._link.roster.seconds_since_beat(EJECTOR) > self._hang_seconds
        if is_overdue and self._was_overdue:
            log.error("the ejector has hung for %.1f s; killing it, to set the coils safe", self._hang_seconds)
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(process, signal.SIGKILL)
        self._was_overdue = is_overdue
