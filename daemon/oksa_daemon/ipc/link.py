"""A process's link to the rest of the station. Each process's entry point is `main(link)`."""

from itertools import count
from pathlib import Path

import zmq
from msgspec import Struct

from oksa_daemon.config.station import Station
from oksa_daemon.ipc.bus import Inbox, Outbox, inbox_path
from oksa_daemon.ipc.messages import Answer, Inquiry, Message
from oksa_daemon.ipc.roster import Roster

OUTPUT, CONTROL, RECORDER, EJECTOR = "output", "control", "recorder", "ejector"
EJECTOR_GUARD, STREAM, OPCUA = "ejector-guard", "stream", "opcua"
TICK = 0.05  # seconds: how long a process waits before it looks at the roster again


def camera_name(face: int) -> str:
    """Return the name of the process that acquires a face. Faces count from 0, and names from 1."""
    return f"camera-{face + 1}"


def worker_name(index: int) -> str:
    """Return the name of a worker process. Indices count from 0, and names from 1."""
    return f"worker-{index + 1}"


class Launch(Struct):
    """All that a new process needs to know. The supervisor writes it to the process's standard input."""

    name: str
    generation: int
    supervisor_pid: int
    station_file: str
    station_text: str  # as it was at the start: an edit takes effect at the next `oksa run`, in all processes at once
    folder: str  # holds the inboxes' socket files
    cores: dict[str, list[int]]  # by the name of each process
    roster: int  # this and `rings` are file descriptors
    rings: list[int]


class Link:
    """A process's inbox, outbox and roster, and the station's settings. It is not thread-safe.

    Call `ready` once the process is set up, and then `receive` or `beat` often: a silent process is taken to hang.
    """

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
        """The names of all worker processes, whether they are up or not."""
        return [name for name in self.launch.cores if name.startswith("worker-")]

    @property
    def cameras(self) -> list[str]:
        """The names of the camera processes, by face."""
        return [camera_name(face) for face in range(len(self.station.cameras))]

    def ready(self) -> None:
        """Announce that this process is up, so that the others start sending to it."""
        self.roster.mark_ready(self.name, self.launch.generation)

    def beat(self) -> None:
        """Tell the supervisor that this process does not hang."""
        self.roster.beat(self.name)

    def receive(self, timeout: float = TICK) -> Message | None:
        """Beat, and return the next message, or None after `timeout` seconds.

        To wait on other sockets too, poll `inbox.socket` with them, and then call this with 0 until it returns None.
        """
        self.beat()
        return self.inbox.receive(timeout)

    def post(self, to: str, question: Inquiry) -> int | None:
        """Send a question without waiting. Returns the number that the answer will carry, or None if `to` is down."""
        question.sender, question.request = self.name, next(self._requests)
        return question.request if self.send(to, question) else None

    def answer(self, question: Inquiry, answer: Answer) -> None:
        """Send an answer to the process that posted the question."""
        answer.request = question.request
        self.send(question.sender, answer)

    def close(self) -> None:
        """Close the sockets, after a short wait for the messages that are still queued."""
        self.context.destroy()
