"""A real station on this machine: `oksa run` in a folder of its own, on free loopback ports."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import tomli_w

from oksa_daemon.processes.supervisor.process import START_SECONDS
from oksa_fastpath.errors import OksaError
from oksa_tools.simulators.plc import SimulatedPlc


def free_port() -> int:
    """Return a loopback port that stays reserved for a minute.

    A closed connection lingers on it, so the kernel gives it to nobody who does not ask for it by number.
    """
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
        server.accept()[0].close()
        return server.getsockname()[1]


class RunningStation:
    """`with RunningStation(folder, recipe, camera={...}, plc={...}) as station`, where keywords are the file's keys.

    The camera, one table or a list of them, plays generated boards unless given. Time limits are as long as they can
    be unless given, so that a busy machine spoils no piece.
    """

    def __init__(self, folder: Path, recipe: Path, camera: Any = None, **tables: Any) -> None:
        cameras = camera if isinstance(camera, list) else [camera or {"source": "generated"}]
        defaults: dict[str, Any] = {
            "plc": {"port": free_port(), "deadline_ms": 60_000, "trigger_ms": 600_000, "heartbeat_timeout_ms": 600_000},
            "control": {"port": free_port()},
            "processes": {"hang_ms": 60_000},
        }
        self.settings: dict[str, Any] = {
            "recipe": recipe,
            "state": folder / "state",
            "camera": [{"timeout_ms": 60_000} | each for each in cameras],
            **tables,
            **{name: table | tables.get(name, {}) for name, table in defaults.items()},
        }
        self.port, self.control_port = self.settings["plc"]["port"], self.settings["control"]["port"]
        self.file, self.state, self._log = folder / "station.toml", self.settings["state"], folder / "station.log"
        self.environment: dict[str, str] = {}
        folder.mkdir(parents=True, exist_ok=True)
        plain = msgspec.to_builtins(self.settings, str_keys=True, enc_hook=lambda path: str(path.absolute()))
        self.file.write_text(tomli_w.dumps(plain), "utf-8")

    def __enter__(self) -> "RunningStation":
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> "RunningStation":
        """Start the station, and return when it is ready. This may be called again after `stop` or `kill`."""
        self._runtime = TemporaryDirectory()  # a killed station cannot remove its sockets
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "oksa_tools", "run", str(self.file)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"RUNTIME_DIRECTORY": self._runtime.name} | self.environment,
            )
        try:
            deadline = time.monotonic() + START_SECONDS
            while "supervisor: ready" not in self.log:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise OksaError(f"the station did not start:\n{self.log}")
                time.sleep(0.01)
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self) -> int:
        """Stop the station with SIGTERM, and return its exit status."""
        self.process.terminate()
        try:
            return self.process.wait(120)
        finally:
            self.kill()

    def kill(self) -> None:
        """End every process with SIGKILL, as a power cut would."""
        children = self.pids()
        self.process.kill()
        self.process.wait()
        for pid in children.values():  # the kernel kills them with their parent
            while _command_line(pid):
                time.sleep(0.002)
        self._runtime.cleanup()

    @property
    def log(self) -> str:
        """All that the station has logged since its last start."""
        return self._log.read_text("utf-8", "replace")

    def plc(self, **options: Any) -> SimulatedPlc:
        """Return a simulated PLC for this station. `options` are those of SimulatedPlc."""
        return SimulatedPlc(self.port, self.settings["plc"].get("word_order", "high-first"), **options)

    def pids(self) -> dict[str, int]:
        """Return the ids of the running processes, by their names in the process table."""
        if self.process.poll() is not None:
            return {}
        everyone = (int(path.name) for path in Path("/proc").iterdir() if path.name.isdigit())
        commands = {pid: _command_line(pid) for pid in everyone if _parent(pid) == self.process.pid}
        return {
            command[-1]: pid for pid, command in commands.items() if "oksa_daemon.processes.supervisor.child" in command
        }

    def send_signal(self, name: str, number: int = signal.SIGKILL) -> bool:
        """Send a signal to "supervisor" or to one of `pids`, and return whether that process was running."""
        with suppress(KeyError, ProcessLookupError):
            os.kill(self.process.pid if name == "supervisor" else self.pids()[name], number)
            return True
        return False


def _parent(pid: int) -> int:
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
    return 0


def _command_line(pid: int) -> list[str]:
    """Return a process's arguments, or none once it has ended."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text(errors="replace").split("\0")[:-1]
    return []
