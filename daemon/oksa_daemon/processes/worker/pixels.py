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

_KEPT_BYTES = 32 << 20  # as much again may be on its way to the recorder; one face is kept whatever its size
_KEPT_FACES = 256


class RecentPixels:
    """Keeps the latest faces within a budget of bytes, and sends them from a thread of low priority."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._faces: dict[tuple[int, int, int], np.ndarray] = {}
        self._bytes = 0
        self._sending: WeakValueDictionary[tuple[int, int, int], np.ndarray] = WeakValueDictionary()
        self._sender = ThreadPoolExecutor(1, initializer=self._set_up_sender)

    def keep(self, ticket: Ticket, pixels: np.ndarray) -> None:
        """Keep a face's calibrated uint8 [rows, width, channels] pixels, uncopied. The oldest faces make room."""
        self._faces[ticket.boot, ticket.piece, ticket.face] = pixels
        self._bytes += pixels.nbytes
        while len(self._faces) > _KEPT_FACES or (self._bytes > _KEPT_BYTES and len(self._faces) > 1):
            self._bytes -= self._faces.pop(next(iter(self._faces))).nbytes

    def send(self, asked: AskPixels) -> None:
        """Answer the recorder with the pixels, or without them if they are gone or too many are on their way."""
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
        """Give the sending thread the recorder's cores, a low priority and a ZeroMQ context of its own.

        ZeroMQ copies in a thread that inherits those, so no result ever waits behind an image.
        """
        launch = self._link.launch
        os.sched_setaffinity(0, launch.cores[RECORDER])
        os.nice(10)
        self._outbox = Outbox(zmq.Context(), Path(launch.folder), self._link.roster)
