"""What the supervisor hands to each process: `main(link)` is a role's entry point."""

from itertools import count
from pathlib import Path

import zmq
from msgspec import Struct

from oksa_daemon.config.station import Station
from oksa_daemon.ipc.bus import Inbox, Outbox, inbox_path
from oksa_daemon.ipc.messages import Answer, Message, Question
from oksa_daemon.ipc.roster import Roster

OUTPUT, CONTROL, RECORDER, EJECTOR = "output", "control", "recorder", "ejector"
TICK = 0.05  # seconds: how long a process waits before it looks at the roster again


def camera_name(face: int) -> str:
    return f"camera-{face + 1}"


def worker_name(index: int) -> str:
    return f"worker-{index + 1}"


class Launch(Struct):
    """Written to a new process's standard input."""

    name: str
    generation: int
    supervisor_pid: int
    station_file: str
    station_text: str  # as it was at the start: an edit takes effect at the next `oksa run`, in all processes at once
    folder: str  # of the inboxes
    cores: dict[str, list[int]]  # of every process
    roster: int  # file descriptors
    rings: list[int]


class Link:
    """Call `ready` once set up, then `receive` or `beat` often: a silent process is taken to hang. Not thread-safe."""

    def __init__(self, launch: Launch, station: Station) -> None:
        self.launch, self.station, self.name = launch, station, launch.name
        self.roster = Roster(launch.roster, launch.cores)
        self.context = zmq.Context()
        self.inbox = Inbox(self.context, inbox_path(Path(launch.folder), launch.name, launch.generation))
        self.outbox = Outbox(self.context, Path(launch.folder), self.roster)
        self.send = self.outbox.send
        self._requests = count(launch.generation << 32)

    @property
    def workers(self) -> list[str]:
        return [name for name in self.launch.cores if name.startswith("worker-")]

    @property
    def cameras(self) -> list[str]:
        return [camera_name(face) for face in range(len(self.station.cameras))]

    def ready(self) -> None:
        self.roster.mark_ready(self.name, self.launch.generation)

    def beat(self) -> None:
        self.roster.beat(self.name)

    def receive(self, timeout: float = TICK) -> Message | None:
        """To wait on other sockets too, poll `inbox.socket` with them, then call this with 0 until it gives None."""
        self.beat()
        return self.inbox.receive(timeout)

    def post(self, to: str, question: Question) -> int | None:
        """Ask without waiting. Gives the number that the answer will carry, or None if `to` is down."""
        question.sender, question.request = self.name, next(self._requests)
        return question.request if self.send(to, question) else None

    def answer(self, question: Question, answer: Answer) -> None:
        answer.request = question.request
        self.send(question.sender, answer)

    def close(self) -> None:
        self.context.destroy()
