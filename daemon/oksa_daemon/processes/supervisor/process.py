"""One row of the process table, through its starts and deaths."""

import logging
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from oksa_daemon.ipc.bus import inbox_path
from oksa_daemon.ipc.link import Launch
from oksa_daemon.ipc.roster import Roster
from oksa_daemon.processes.supervisor.scheduling import schedule
from oksa_daemon.processes.supervisor.table import Role

START_SECONDS = 600.0  # room to compile every kernel on a slow, busy machine
DEVICE_START_SECONDS = 60.0
_STEADY_SECONDS = 10.0
_CHILD = sys.executable, "-P", "-m", "oksa_daemon.processes.supervisor.child"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

log = logging.getLogger(__name__)


def restart_delay(quick_deaths: int) -> float:
    """Seconds to wait after so many deaths in a row, each soon after its start."""
    return 0.0 if quick_deaths <= 2 else min(5.0, 0.25 * 2 ** min(quick_deaths - 3, 5))


class Process:
    def __init__(self, role: Role, launch: Launch, roster: Roster, generations: Callable[[], int], priority: int):
        self.role, self._launch, self._roster, self._generations = role, launch, roster, generations
        self._priority = priority
        self._child: subprocess.Popen[bytes] | None = None
        self._complaint = os.memfd_create("oksa-complaint")  # where the process leaves its OksaError
        self._started = self._next_start = 0.0
        self._quick_deaths = 0
        self._killed = self._suspected = self._has_been_up = False
        self.deaths = 0
        self.last_words = ""
        self.up = False

    @property
    def running(self) -> bool:
        return self._child is not None

    @property
    def cannot_start(self) -> bool:
        return self.deaths > 0 and not self._has_been_up

    def reconcile(self, now: float, wanted: bool) -> None:
        if self._child and self._child.poll() is not None:
            self._bury(self._child.returncode, now, wanted)
        if self._child is None:
            if wanted and now >= self._next_start:
                self._start(now)
        elif not self._killed:
            self._watch(self._child, now)

    def kill(self) -> None:
        if self._child:
            self._child.kill()
            self._killed, self.up = True, False
            self._roster.mark_dead(self.role.name)

    def _start(self, now: float) -> None:
        launch = self._launch = msgspec.structs.replace(self._launch, generation=self._generations())
        os.ftruncate(self._complaint, 0)
        self._child = child = subprocess.Popen(
            [*_CHILD, self.role.package, str(self._complaint), launch.name],
            stdin=subprocess.PIPE,
            pass_fds=[self._complaint, launch.roster, *launch.rings],
            env=os.environ | _ONE_THREAD | self.role.environment,
            process_group=0,  # Ctrl-C is for the supervisor. In a session of its own, Linux would ignore its niceness.
        )
        self._roster.mark_started(launch.name, launch.generation, child.pid, self.deaths)
        self._started, self._killed = now, False
        assert child.stdin
        with suppress(BrokenPipeError), child.stdin:
            child.stdin.write(msgspec.msgpack.encode(launch))

    def _watch(self, child: subprocess.Popen[bytes], now: float) -> None:
        name = self.role.name
        if not self.up and self._roster.generation(name):
            self.up = self._has_been_up = True
            schedule(child.pid, self.role, self._priority)
            log.info("%s is up, on core %s", name, ",".join(map(str, self.role.cores)))
        if self.up:
            silence, limit = self._roster.silence(name), self.role.hang
        else:
            silence, limit = now - self._started, DEVICE_START_SECONDS if self.role.has_device else START_SECONDS
        # Seen twice, so that a pause of the whole machine is no hang.
        suspected, self._suspected = self._suspected, silence > limit
        if suspected and self._suspected:
            log.error("%s has hung for %.1f s; killing it", name, silence)
            self.kill()

    def _bury(self, code: int, now: float, wanted: bool) -> None:
        name = self.role.name
        self._child, self.up = None, False
        self._roster.mark_dead(name)
        inbox_path(Path(self._launch.folder), name, self._launch.generation).unlink(missing_ok=True)
        if not wanted:
            return
        self.deaths += 1
        self._roster.mark_started(name, self._launch.generation, 0, self.deaths)
        self._quick_deaths = 1 + self._quick_deaths * (now - self._started < _STEADY_SECONDS)
        self._next_start = now + restart_delay(self._quick_deaths)
        complaint = os.pread(self._complaint, 4096, 0).decode(errors="replace")
        self.last_words = complaint or f"{name} ended with {f'signal {-code}' if code < 0 else f'status {code}'}"
        log.error("%s", f"{name}: {complaint}" if complaint else self.last_words, extra={"role": name})
