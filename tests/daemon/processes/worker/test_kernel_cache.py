import os
import subprocess
import sys

import pytest

from oksa_daemon.processes.worker.kernel_cache import compile_despite_cache

PROGRAM = """
import resource, sys
from numba import njit
from oksa_daemon.processes.worker.kernel_cache import compile_despite_cache

@njit(cache=True)
def inner(x):
    return x + 1

@njit(cache=True)
def outer(x):
    return 2 * inner(x)

if sys.argv[1:]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
compile_despite_cache(lambda: outer(1))
print(outer(20), len(outer.stats.cache_hits))
"""


def test_a_truncated_cache_is_rebuilt_and_an_unwritable_one_is_done_without(tmp_path):
    def run(*arguments):
        command, environment = [sys.executable, program, *arguments], {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.run(command, env=os.environ | environment, capture_output=True, check=True).stdout.split()

    (program := tmp_path / "kernels.py").write_text(PROGRAM)
    assert run("with a full disk") == run() == [b"42", b"0"]
    for path in [*tmp_path.rglob("*outer*.nbi"), *tmp_path.rglob("*inner*.nbc")]:
        os.truncate(path, path.stat().st_size // 2)
    assert run() == [b"42", b"0"]
    assert run() == [b"42", b"1"]


def test_other_errors_pass_through():
    with pytest.raises(ZeroDivisionError):
        compile_despite_cache(lambda: 1 / 0)
