"""The faults of the campaign. Each is a context manager, and lasts while pieces are triggered inside it."""

import os
import random
import re
import shutil
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from numba import config
from numba.core.caching import UserProvidedCacheLocator

import oksa_fastpath
from oksa_daemon.plc.registers import StatusBit
from oksa_fastpath.errors import OksaError
from oksa_tools.simulators.plc import SimulatedPlc
from oksa_tools.simulators.station import RunningStation

PROCESSES = "camera-1", "worker-1", "output", "control", "recorder"
_MAX_DISK_BYTES = 1 << 30


class Faults:
    """The faults that can be done to one station, by name in `kinds`. Only a `small_disk` is ever filled."""

    def __init__(self, station: RunningStation, plc: SimulatedPlc, chance: random.Random, small_disk: bool) -> None:
        self._station, self._plc, self._chance = station, plc, chance
        self.kinds: dict[str, Callable[[], AbstractContextManager[None]]] = {
            **{f"kill {name}": partial(self._signal, name, signal.SIGKILL) for name in PROCESSES},
            **{f"hang {name}": partial(self._signal, name, signal.SIGSTOP) for name in PROCESSES[:3]},
            "stall the camera": partial(self._pause, "camera-1"),
            "fill the ring": partial(self._pause, "worker-1"),
            **{f"pause {name}": partial(self._pause, name) for name in ("control", "recorder", "supervisor")},
            "kill the station": self._power_cut,
            "drop the PLC": self._drop_plc,
            "200 idle connections": self._idle_connections,
            "truncate the kernel cache": self._truncate_cache,
        }
        if small_disk:
            self.kinds["fill the disk"] = self._fill_disk
        station.environment |= {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}  # it names the files it loads
        station.environment["NUMBA_CACHE_DIR"] = str(_copy_kernel_cache(station.file.parent / "kernels"))

    @contextmanager
    def _signal(self, name: str, number: int) -> Iterator[None]:
        # Wait until the station is online: a process that hangs while it starts is given minutes, to compile in.
        plc = self._plc
        plc.wait(
            lambda: plc.reading.has(StatusBit.ONLINE) and self._station.send_signal(name, number), f"{name} to run"
        )
        yield

    @contextmanager
    def _pause(self, name: str) -> Iterator[None]:
        with self._signal(name, signal.SIGSTOP):
            try:
                yield
            finally:
                self._station.send_signal(name, signal.SIGCONT)

    @contextmanager
    def _power_cut(self) -> Iterator[None]:
        self._station.kill()
        self._station.start()
        yield

    @contextmanager
    def _drop_plc(self) -> Iterator[None]:
        self._plc.lose_next_reply = True
        yield

    @contextmanager
    def _idle_connections(self) -> Iterator[None]:
        with ExitStack() as stack:
            for _ in range(200):
                with suppress(ConnectionError):
                    stack.enter_context(socket.create_connection(("127.0.0.1", self._station.port), 60))
            yield

    @contextmanager
    def _truncate_cache(self) -> Iterator[None]:
        loaded = re.findall(r"\[cache\] \w+ loaded from '(.*?)'", self._station.log)
        own = sorted({path for path in map(Path, loaded) if path.is_relative_to(self._station.file.parent)})
        path = self._chance.choice(own)
        os.truncate(path, path.stat().st_size // 2)
        with self._signal("worker-1", signal.SIGKILL):
            yield

    @contextmanager
    def _fill_disk(self) -> Iterator[None]:
        filler = self._station.state / "filler"
        if shutil.disk_usage(filler.parent).total > _MAX_DISK_BYTES:
            raise OksaError(f"{filler.parent}: will not fill a disk of more than 1 GB; mount a small tmpfs")
        try:
            with suppress(OSError), filler.open("wb", buffering=0) as file:
                while file.write(bytes(1 << 20)):
                    pass
            yield
        finally:
            filler.unlink(missing_ok=True)


def _copy_kernel_cache(target: Path) -> Path:
    """Copy the compiled kernels to `target`, so that the campaign damages only the copy."""
    target.mkdir()
    for package in Path(oksa_fastpath.__file__).parent.rglob("__init__.py"):
        name = UserProvidedCacheLocator.get_suitable_cache_subpath(str(package))
        source = Path(config.CACHE_DIR, name) if config.CACHE_DIR else package.parent / "__pycache__"
        if source.is_dir():
            shutil.copytree(source, target / name, ignore=shutil.ignore_patterns("*.pyc*", "*.tmp.*"))
    return target
