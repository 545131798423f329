"""The pixels of a worker's latest faces, which the recorder asks for once it knows their grades."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
import zmq

from oksa_daemon.ipc.bus import Outbox
from oksa_daemon.ipc.link import RECORDER, Link
from oksa_daemon.ipc.messages import AskPixels, Pixels, Ticket

_KEPT_BYTES = 32 << 20  # and as much again on its way; always one face, whatever its size
_KEPT_FACES = 256


class RecentPixels:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._faces: dict[tuple[int, int, int], np.ndarray] = {}
        self._bytes = 0
        self._sending: WeakValueDictionary[tuple[int, int, int], np.ndarray] = WeakValueDictionary()
        self._sender = ThreadPoolExecutor(1, initializer=self._set_up_sender)

    def keep(self, ticket: Ticket, pixels: np.ndarray) -> None:
        self._faces[ticket.boot, ticket.piece, ticket.face] = pixels
        self._bytes += pixels.nbytes
        while len(self._faces) > _KEPT_FACES or (self._bytes > _KEPT_BYTES and len(self._faces) > 1):
            self._bytes -= self._faces.pop(next(iter(self._faces))).nbytes

    def send(self, asked: AskPixels) -> None:
        key = asked.boot, asked.piece, asked.face
        pixels = self._faces.get(key)
        on_its_way = sum(each.nbytes for each in self._sending.values())
        if pixels is None or (on_its_way and on_its_way + pixels.nbytes > _KEPT_BYTES):
            self._link.send(RECORDER, Pixels(*key, None))
        else:
            view = self._sending[key] = pixels.view()  # which lives until ZeroMQ has sent it
            self._sender.submit(self._transmit, Pixels(*key, view.shape), view.data)

    def _transmit(self, message: Pixels, data: memoryview) -> None:
        self._outbox.send(RECORDER, message, data)

    def _set_up_sender(self) -> None:
        """ZeroMQ copies in a thread that inherits this one's cores and priority, and no result queues in it."""
        launch = self._link.launch
        os.sched_setaffinity(0, launch.cores[RECORDER])
        os.nice(10)
        self._outbox = Outbox(zmq.Context(), Path(launch.folder), self._link.roster)
