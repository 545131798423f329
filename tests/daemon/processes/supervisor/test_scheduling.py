import os
import subprocess
import sys
from pathlib import Path

import pytest

from oksa_daemon.processes.supervisor.scheduling import schedule
from oksa_daemon.processes.supervisor.table import ProcessSpec

WITH_A_THREAD = "import sys, threading; threading.Thread(target=sys.stdin.read).start(); print(flush=True)"


@pytest.mark.parametrize("has_device", [False, True])
def test_a_drivers_threads_outrank_ours_and_may_run_on_any_core(has_device):
    cores = os.sched_getaffinity(0)
    spec = ProcessSpec("camera-1", "acquisition", [min(cores)], 1, has_device=has_device)
    with subprocess.Popen(
        [sys.executable, "-c", WITH_A_THREAD], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        try:
            schedule(child.pid, spec, priority=10)
        except PermissionError:
            pytest.skip("real-time priority is not permitted here")
        threads = sorted((int(task.name) for task in Path(f"/proc/{child.pid}/task").iterdir()), key=child.pid.__ne__)
        found = [(os.sched_getaffinity(each), os.sched_getparam(each).sched_priority) for each in threads]
    assert found == [({min(cores)}, 10), (cores, 11) if has_device else ({min(cores)}, 0)]
