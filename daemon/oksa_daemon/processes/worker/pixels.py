"""The pixels of a worker's latest faces, which the recorder asks for once it knows their grades, or of an overrule."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
import zmq

from oksa_daemon.ipc.bus import Outbox
from oksa_daemon.ipc.link import RECORDER, Link
from oksa_daemon.ipc.messages import AskPixels, Pixels, Ticket

_SENDING_BYTES = 32 << 20  # on their way to the recorder
_KEPT_PIECES = 4096
_LEAST_PIECES = 2  # whatever their size: the recorder may ask for one when the next has already been inspected


class RecentPixels:
    """Keeps the latest pieces' faces within a budget of bytes, and sends them from a thread of low priority.

    A piece is kept and sent with all of its faces or with none, since one with a face missing cannot be replayed.
    """

    def __init__(self, link: Link) -> None:
        self._link = link
        self._pieces: dict[tuple[int, int], dict[int, np.ndarray]] = {}  # by boot and piece, and then by face
        self._bytes, self._budget = 0, (link.station.records.recent_megabytes << 20) // len(link.workers)
        self._sending: WeakValueDictionary[tuple[int, int, int], np.ndarray] = WeakValueDictionary()
        self._last_asked, self._sends_last_asked = (0, 0), False
        self._outbox: Outbox | None = None  # made late, as the supervisor sets every thread's priority at the start

    def keep(self, ticket: Ticket, pixels: np.ndarray) -> None:
        """Keep a face's calibrated uint8 [rows, width, channels] pixels, uncopied. The oldest pieces make room."""
        self._pieces.setdefault((ticket.boot, ticket.piece), {})[ticket.face] = pixels
        self._bytes += pixels.nbytes
        while len(self._pieces) > (_LEAST_PIECES if self._bytes > self._budget else _KEPT_PIECES):
            self._bytes -= sum(face.nbytes for face in self._pieces.pop(next(iter(self._pieces))).values())

    def send(self, asked: AskPixels) -> None:
        """Answer the recorder with the pixels, or without them if they are gone or too many are on their way."""
        piece, key = (asked.boot, asked.piece), (asked.boot, asked.piece, asked.face)
        if piece != self._last_asked:
            on_its_way = sum(each.nbytes for each in self._sending.values())
            self._last_asked, self._sends_last_asked = piece, on_its_way < _SENDING_BYTES
        pixels = self._pieces.get(piece, {}).get(asked.face)
        if pixels is None or not self._sends_last_asked:
            self._link.send(RECORDER, Pixels(*key, None))
        else:
            view = self._sending[key] = pixels.view()  # which lives until ZeroMQ has sent it
            self._outbox = self._outbox or self._open_outbox()
            self._outbox.send(RECORDER, Pixels(*key, view.shape), view.data)

    def _open_outbox(self) -> Outbox:
        launch = self._link.launch
        with ThreadPoolExecutor(1) as starter:
            context = starter.submit(_low_priority_context, launch.cores[RECORDER]).result()
        return Outbox(context, Path(launch.folder), self._link.roster)


def _low_priority_context(cores: list[int]) -> zmq.Context:
    """Give the calling thread these cores and a low priority, and start ZeroMQ's threads, which inherit both.

    Those copy the pixels without the GIL. A Python thread of low priority would hold the worker up while it waits for
    a core with the GIL in hand.
    """
    os.sched_setaffinity(0, cores)
    os.nice(10)
    context: zmq.Context = zmq.Context()
    context.socket(zmq.PUSH).close()  # The threads start with the first socket.
    return context
