"""The pixels of a worker's latest faces, which the recorder asks for once it knows their grades."""

from pathlib import Path

import numpy as np
import zmq

from oksa_daemon.bus import Outbox
from oksa_daemon.link import RECORDER, Link
from oksa_daemon.messages import AskPixels, Pixels, Ticket

_KEPT_BYTES = 64 << 20
_KEPT_FACES = 256
_QUEUED_IMAGES = 16


class RecentPixels:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._faces: dict[tuple[int, int, int], np.ndarray] = {}
        self._bytes = 0
        self._outbox: Outbox | None = None

    def keep(self, ticket: Ticket, pixels: np.ndarray) -> None:
        self._faces[ticket.boot, ticket.piece, ticket.face] = pixels
        self._bytes += pixels.nbytes
        while len(self._faces) > _KEPT_FACES or (self._bytes > _KEPT_BYTES and len(self._faces) > 1):
            self._bytes -= self._faces.pop(next(iter(self._faces))).nbytes

    def send(self, asked: AskPixels) -> None:
        # A context of its own, made after the start: its thread has no real-time priority, and no result queues in it.
        link = self._link
        self._outbox = self._outbox or Outbox(zmq.Context(), Path(link.launch.folder), link.roster, _QUEUED_IMAGES)
        key = asked.boot, asked.piece, asked.face
        pixels = self._faces.get(key)
        if pixels is None or not self._outbox.send(RECORDER, Pixels(*key, pixels.shape), pixels.data):
            link.send(RECORDER, Pixels(*key, None))
