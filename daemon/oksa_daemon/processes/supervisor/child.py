"""The first code of every process, run as a module with the arguments PACKAGE, ERROR_FD and NAME."""

import ctypes
import os
import signal
import sys
from importlib import import_module
from pathlib import Path

import msgspec

from oksa_daemon.config.loading import parse_station
from oksa_daemon.ipc.link import Launch, Link
from oksa_daemon.service.journal import BackgroundLog, configure_logging
from oksa_fastpath.errors import OksaError

_PR_SET_PDEATHSIG = 1


def run(package: str, error_file: int) -> int:
    """Read the `Launch` from standard input, run the package's `main`, and return the exit status.

    The message of an OksaError is left in the descriptor `error_file`, for the supervisor.
    """
    for number in signal.SIGTERM, signal.SIGINT:  # the supervisor stops us in order
        signal.signal(number, signal.SIG_IGN)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    launch = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Launch)
    if os.getppid() != launch.supervisor_pid:
        return 1
    configure_logging(launch.name)
    log = BackgroundLog()
    try:
        link = Link(launch, parse_station(launch.station_text, Path(launch.station_file)))
        import_module(f"oksa_daemon.processes.{package}.main").main(link)
    except OksaError as error:
        os.pwrite(error_file, str(error).encode(errors="replace"), 0)
        return 1
    finally:
        log.flush()
    link.close()
    return 0


if __name__ == "__main__":
    status = 1
    try:
        status = run(sys.argv[1], int(sys.argv[2]))
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(status)  # A thread that is compiling, or stuck in a driver, must not delay the restart.
