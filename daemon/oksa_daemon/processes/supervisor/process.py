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
from oksa_daemon.processes.supervisor.table import ProcessSpec

START_SECONDS = 600.0  # room to compile every kernel on a slow, busy machine
DEVICE_START_SECONDS = 60.0
_STEADY_SECONDS = 10.0
_RESCHEDULE_SECONDS = 1.0  # a camera's driver may start threads at any time
_CHILD = sys.executable, "-P", "-m", "oksa_daemon.processes.supervisor.child"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

log = logging.getLogger(__name__)


def restart_delay(quick_deaths: int) -> float:
    """Return the seconds to wait after so many deaths in a row: none after two, then 0.25 s, doubling up to 5 s."""
    if quick_deaths <= 2:
        return 0.0
    doublings = min(quick_deaths - 3, 5)
    return min(5.0, 0.25 * 2**doublings)


class SupervisedProcess:
    """Starts one process, kills it if it hangs, and starts it again. Times are monotonic seconds."""

    def __init__(
        self, spec: ProcessSpec, launch: Launch, roster: Roster, next_generation: Callable[[], int], priority: int
    ) -> None:
        self.spec = spec
        self._launch = launch
        self._roster = roster
        self._next_generation = next_generation
        self._priority = priority
        self._child: subprocess.Popen[bytes] | None = None
        self._error_file = os.memfd_create("oksa-error")  # where the process leaves the message of its OksaError
        self._started = self._next_start = self._scheduled = 0.0  # monotonic seconds
        self._quick_deaths = 0  # in a row, each within _STEADY_SECONDS of its start
        self._killed = self._was_overdue = self._has_been_up = False
        self.deaths = 0
        self.exit_message = ""
        self.up = False

    @property
    def running(self) -> bool:
        """Whether the process exists, ready or not."""
        return self._child is not None

    @property
    def cannot_start(self) -> bool:
        """Whether it has died without ever getting ready."""
        return self.deaths > 0 and not self._has_been_up

    def reconcile(self, now: float, wanted: bool) -> None:
        """Notice an exit or a hang, and start the process if it is `wanted` and its restart delay has passed."""
        if self._child and self._child.poll() is not None:
            self._handle_exit(self._child.returncode, now, wanted)
        if self._child is None:
            if wanted and now >= self._next_start:
                self._start(now)
        elif not self._killed:
            self._check_progress(self._child, now)

    def kill(self) -> None:
        """Send SIGKILL, and mark the process as down at once."""
        if self._child:
            self._child.kill()
            self._killed, self.up = True, False
            self._roster.mark_dead(self.spec.name)

    def _start(self, now: float) -> None:
        launch = self._launch = msgspec.structs.replace(self._launch, generation=self._next_generation())
        os.ftruncate(self._error_file, 0)
        self._child = child = subprocess.Popen(
            [*_CHILD, self.spec.package, str(self._error_file), launch.name],
            stdin=subprocess.PIPE,
            pass_fds=[self._error_file, launch.roster, *launch.rings],
            env=os.environ | _ONE_THREAD | self.spec.environment,
            process_group=0,  # Ctrl-C is for the supervisor. In a session of its own, Linux would ignore its niceness.
        )
        self._roster.mark_started(launch.name, launch.generation, child.pid, self.deaths)
        self._started, self._killed = now, False
        if self.spec.is_listener:
            schedule(child.pid, self.spec, self._priority)
        assert child.stdin
        with suppress(BrokenPipeError), child.stdin:
            child.stdin.write(msgspec.msgpack.encode(launch))

    def _check_progress(self, child: subprocess.Popen[bytes], now: float) -> None:
        name = self.spec.name
        if not self.up and self._roster.generation(name):
            self.up = self._has_been_up = True
            schedule(child.pid, self.spec, self._priority)
            log.info("%s is up, on core %s", name, ",".join(map(str, self.spec.cores)))
        if self.up and self.spec.has_device and now > self._scheduled + _RESCHEDULE_SECONDS:
            self._scheduled = now
            schedule(child.pid, self.spec, self._priority)
        if self.up:
            silence, limit = self._roster.seconds_since_beat(name), self.spec.hang_seconds
        else:
            silence = now - self._started
            limit = DEVICE_START_SECONDS if self.spec.has_device else START_SECONDS
        # It must be overdue at two checks in a row, so that a pause of the whole machine is not taken for a hang.
        has_hung = self._was_overdue and silence > limit
        self._was_overdue = silence > limit
        if has_hung:
            log.error("%s has hung for %.1f s; killing it", name, silence)
            self.kill()

    def _handle_exit(self, code: int, now: float, wanted: bool) -> None:
        name = self.spec.name
        self._child, self.up = None, False
        self._roster.mark_dead(name)
        inbox_path(Path(self._launch.folder), name, self._launch.generation).unlink(missing_ok=True)
        if not wanted:
            return
        self.deaths += 1
        self._roster.mark_started(name, self._launch.generation, 0, self.deaths)
        died_quickly = now - self._started < _STEADY_SECONDS
        self._quick_deaths = self._quick_deaths + 1 if died_quickly else 1
        self._next_start = now + restart_delay(self._quick_deaths)
        if error := os.pread(self._error_file, 4096, 0).decode(errors="replace"):
            self.exit_message = error
            log.error("%s: %s", name, error, extra={"role": name})
        else:
            cause = f"signal {-code}" if code < 0 else f"status {code}"
            self.exit_message = f"{name} ended with {cause}"
            log.error("%s", self.exit_message, extra={"role": name})
