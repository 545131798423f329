"""Messages between processes: msgpack over ZeroMQ, in a folder that only the station's user can enter."""

import logging
import math
from pathlib import Path

import msgspec
import zmq

from oksa_daemon.ipc.messages import AnyMessage, Message, Pixels
from oksa_daemon.ipc.roster import Roster

QUEUE_LIMIT = 4096  # messages waiting for one peer
_LINGER_MS = 200
_NOBLOCK, _MORE, _EVENTS = int(zmq.NOBLOCK), int(zmq.SNDMORE), int(zmq.EVENTS)  # pyzmq's enums are slow

log = logging.getLogger(__name__)
decode = msgspec.msgpack.Decoder(AnyMessage).decode
encode = msgspec.msgpack.Encoder().encode


def inbox_path(folder: Path, name: str, generation: int) -> Path:
    """Return the socket file on which one generation of a process receives."""
    return folder / f"{name}.{generation}"


class Inbox:
    """The socket on which a process receives from all the others."""

    def __init__(self, context: zmq.Context, path: Path) -> None:
        self.socket = context.socket(zmq.PULL)
        self.socket.rcvhwm = QUEUE_LIMIT
        self.socket.bind(f"ipc://{path}")
        self._timeout_ms = -1

    @property
    def has_more(self) -> bool:
        """Whether another message is waiting."""
        return bool(self.socket.getsockopt(_EVENTS))

    def receive(self, timeout: float) -> Message | None:
        """Return the next message, or None after `timeout` seconds. A malformed one is logged, and also gives None."""
        timeout_ms = max(0, math.ceil(timeout * 1000))
        if timeout_ms and timeout_ms != self._timeout_ms:
            self.socket.setsockopt(zmq.RCVTIMEO, timeout_ms)
            self._timeout_ms = timeout_ms
        try:
            message = decode(self.socket.recv(0 if timeout_ms else _NOBLOCK))
        except zmq.Again:
            return None
        except (msgspec.MsgspecError, UnicodeError) as error:
            log.error("dropped a malformed message: %s", error)
            return None
        if type(message) is Pixels and self.socket.getsockopt(zmq.RCVMORE):
            message.data = self.socket.recv(copy=False).buffer
        return message


class Outbox:
    """Sends to the other processes without ever blocking. A message for one that is down or far behind is dropped."""

    def __init__(self, context: zmq.Context, folder: Path, roster: Roster, limit: int = QUEUE_LIMIT) -> None:
        self._context, self._folder, self._roster, self._limit = context, folder, roster, limit
        self._peers: dict[str, tuple[int, zmq.Socket]] = {}

    def send(self, to: str, message: Message, attachment: memoryview | None = None) -> bool:
        """Queue a message for the process named `to`, and return False if it was dropped.

        `attachment` is sent as a second frame without a copy, so it must not change afterwards.
        """
        socket = self.connect(to)
        if socket is None:
            return False
        try:
            if attachment is None:
                socket.send(encode(message), _NOBLOCK)
            else:
                socket.send(encode(message), _NOBLOCK | _MORE)
                socket.send(attachment, _NOBLOCK, copy=False)
        except zmq.Again:
            return False
        return True

    def connect(self, to: str) -> zmq.Socket | None:
        """Return the socket to the running generation of a process, or None if it is down."""
        generation = self._roster.generation(to)
        known, socket = self._peers.get(to, (0, None))
        if generation == known:
            return socket
        if socket is not None:
            socket.close(linger=0)
            del self._peers[to]
        if not generation:
            return None
        socket = self._context.socket(zmq.PUSH)
        socket.sndhwm, socket.linger = self._limit, _LINGER_MS
        socket.connect(f"ipc://{inbox_path(self._folder, to, generation)}")
        self._peers[to] = generation, socket
        return socket
