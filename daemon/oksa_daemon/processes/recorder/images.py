"""Fetches from the workers the pixels of the pieces whose images are kept."""

from collections import OrderedDict

import numpy as np

from oksa_daemon.ipc.link import Link
from oksa_daemon.ipc.messages import AskPixels, Pixels, Sorted
from oksa_daemon.processes.recorder.writer import RecordWriter
from oksa_daemon.records.record import Record
from oksa_daemon.records.store import DOWNGRADED, OVERRULED, SAMPLED

PIXEL_TIMEOUT_SECONDS = 10
MAX_ASKED = 16  # images on their way from the workers
REMEMBERED_PIECES = 4096
# The share of the queues that a kind of image may fill, so that the common kinds never cost a reject its image
_ROOM = {DOWNGRADED: 0.5, SAMPLED: 0.5, OVERRULED: 2.0}


class ImageFetcher:
    """Asks for pixels and hands them to the writer, which counts those that are skipped. Times are monotonic."""

    def __init__(self, link: Link, writer: RecordWriter) -> None:
        self._link, self._writer = link, writer
        self._workers: OrderedDict[tuple[int, int], list[str | None]] = OrderedDict()  # by position, and then by face
        self._asked: dict[tuple[int, int, int], tuple[Record, str, float]] = {}

    @property
    def is_waiting(self) -> bool:
        """Whether any pixels are on their way."""
        return bool(self._asked)

    def note(self, piece: Sorted) -> None:
        """Remember which worker has each face of a piece."""
        self._workers[piece.boot, piece.piece] = [report.worker if report else None for report in piece.faces]
        if len(self._workers) > REMEMBERED_PIECES:
            self._workers.popitem(last=False)

    def ask(self, record: Record, kind: str, now: float) -> None:
        """Ask for those faces of a piece that have no stored image."""
        has_room = max(self._writer.image_backlog, len(self._asked) / MAX_ASKED) < _ROOM.get(kind, 1)
        for face, worker in enumerate(self._workers.get(record.position, ())):
            key = record.boot, record.piece, face
            if worker is None or face in record.images:
                continue
            if key in self._asked or (has_room and self._link.send(worker, AskPixels(*key))):
                self._asked[key] = record, kind, now
            else:
                self._writer.skip_image()

    def receive(self, pixels: Pixels) -> None:
        """Take a worker's answer."""
        if asked := self._asked.pop((pixels.boot, pixels.piece, pixels.face), None):
            record, kind, _ = asked
            if pixels.shape is None:
                self._writer.skip_image()
            else:
                image = np.frombuffer(pixels.data, np.uint8).reshape(pixels.shape)
                self._writer.add_image(record, pixels.face, kind, image)

    def give_up_late(self, now: float) -> None:
        """Count as skipped the images that have not come in PIXEL_TIMEOUT_SECONDS."""
        for key in [key for key, (_, _, since) in self._asked.items() if now > since + PIXEL_TIMEOUT_SECONDS]:
            del self._asked[key]
            self._writer.skip_image()
