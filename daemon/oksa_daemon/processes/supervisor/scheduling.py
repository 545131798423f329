"""Cores and real-time priority. A process gets them when it is ready, so that it starts and compiles on any core."""

import os
from contextlib import suppress
from pathlib import Path

from oksa_daemon.processes.supervisor.table import ProcessSpec
from oksa_fastpath.errors import OksaError


def raise_supervisor(priority: int) -> None:
    """Give the supervisor a higher priority than the others, or a worker caught in a loop could not be killed."""
    try:
        if priority:
            _set_realtime(0, priority + 2)
    except PermissionError:
        raise OksaError(
            "processes.realtime_priority needs CAP_SYS_NICE; run Oksa by its systemd unit, or set it to 0"
        ) from None


def schedule(pid: int, spec: ProcessSpec, priority: int) -> None:
    """Give each thread of a process its cores, niceness and SCHED_FIFO priority. A `priority` of 0 means none."""
    with suppress(FileNotFoundError, ProcessLookupError):  # it died, which the supervisor will notice
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                _schedule_thread(int(task.name), pid, (task / "comm").read_text(), spec, priority)


def _schedule_thread(thread: int, pid: int, name: str, spec: ProcessSpec, priority: int) -> None:
    if spec.has_device and thread != pid and not name.startswith("ZMQbg"):
        # A driver's thread empties the network's or the bus's small buffers, and must not wait for a busy core.
        os.sched_setaffinity(thread, os.sched_getaffinity(0))
        if priority and os.sched_getparam(thread).sched_priority <= priority:
            _set_realtime(thread, priority + 1)
        return
    os.sched_setaffinity(thread, spec.cores)
    if spec.is_listener:  # It never preempts as it wakes. With SCHED_IDLE, a recorder busy with images would starve it.
        os.sched_setscheduler(thread, os.SCHED_BATCH, os.sched_param(0))
    if spec.nice:
        os.setpriority(os.PRIO_PROCESS, thread, max(spec.nice, os.getpriority(os.PRIO_PROCESS, thread)))
    if priority and spec.realtime:
        if name.startswith("ZMQbg/IO"):  # it must outrank a busy worker, whose results would wait otherwise
            _set_realtime(thread, priority + 1)
        elif thread == pid:
            _set_realtime(thread, priority)


def _set_realtime(thread: int, priority: int) -> None:
    """Set a thread's SCHED_FIFO priority. Threads and processes that it starts later do not inherit it."""
    os.sched_setscheduler(thread, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(priority))
