"""Drives node-opcua, an OPC UA client that shares no code with our server. `make node-client` installs it."""

import json
import queue
import shutil
import subprocess
import threading
from pathlib import Path
from typing import Any, Self

from oksa_daemon.store.certificates import CertificateFolder
from oksa_fastpath.errors import OksaError
from oksa_tools.simulators.station import RunningStation

FOLDER = Path(__file__).parent
_PATIENCE_SECONDS = 120


def is_installed() -> bool:
    """Whether Node.js and the client's library are there."""
    return bool(shutil.which("node")) and (FOLDER / "node_modules").exists()


class NodeClient:
    """One client process. `folder` holds its certificate, so a later client with the same folder is the same one.

    `launcher` is a command that runs it, such as `nice`.
    """

    def __init__(self, folder: Path, station: RunningStation, launcher: tuple[str, ...] = ()) -> None:
        self.certificate = folder / "own/certs/client_certificate.pem"
        self.events: list[dict[str, Any]] = []
        self._url = f"opc.tcp://127.0.0.1:{station.settings['opcua']['port']}"
        (trusted := folder / "trusted/certs").mkdir(parents=True, exist_ok=True)
        shutil.copy(CertificateFolder(station.state).own_certificate, trusted)
        with (folder / "client.log").open("ab") as log:
            command = [*launcher, "node", str(FOLDER / "client.js"), str(folder)]
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        self._answers: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __call__(self, *command: Any) -> Any:
        """Give one of the commands of `client.js`, and return its reply. Raises OksaError with the client's error."""
        assert self.process.stdin
        self.process.stdin.write(json.dumps(command).encode() + b"\n")
        self.process.stdin.flush()
        answer = self._answers.get(timeout=_PATIENCE_SECONDS)
        if "error" in answer:
            raise OksaError(answer["error"])
        return answer["reply"]

    def connect(self, mode: str = "SignAndEncrypt", policy: str = "Basic256Sha256", session: bool = True) -> Self:
        """Open a channel, and a session on it."""
        self("connect", self._url, mode, policy)
        if session:
            self("open")
        return self

    def kill(self) -> None:
        """End the process without a word to the server."""
        with self.process:
            self.process.kill()
            self._reader.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def _read(self) -> None:
        assert self.process.stdout
        for line in self.process.stdout:
            if line.endswith(b"\n") and "event" in (said := json.loads(line)):
                self.events.append(said["event"])
            elif line.endswith(b"\n"):
                self._answers.put(said)
        self._answers.put({"error": "the client has ended"})
