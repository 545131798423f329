"""The recorder's disk work, in threads behind bounded queues: a slow or full disk costs records, and nothing else."""

import logging
import os
import queue
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from oksa_daemon.config.records import RecordsSettings
from oksa_daemon.records.record import Record
from oksa_daemon.records.store import RecordStore
from oksa_fastpath.errors import OksaError

MAX_WAITING_RECORDS = 20_000
MAX_WAITING_IMAGE_BYTES = 128 << 20
BATCH_SECONDS = 0.05
TRIM_SECONDS = 1.0
REOPEN_SECONDS = 2.0
LAST_IMAGES_SECONDS = 2.0
_DISK_ERRORS = (sqlite3.Error, OSError, OksaError)

log = logging.getLogger(__name__)


@dataclass
class _EncodedImage:
    record: Record
    face: int
    kind: str
    png: bytes


@dataclass
class _AlarmChange:
    time: float
    name: str
    raised: bool
    text: str


@dataclass
class _Overrule:
    record: int


class RecordWriter:
    """Queues records and images for two threads, one that compresses and one that writes. Only `close` waits."""

    def __init__(self, state_dir: Path, settings: RecordsSettings) -> None:
        self._state_dir, self._settings = state_dir, settings
        self._store: RecordStore | None = None
        self._jobs: queue.SimpleQueue[Record | _EncodedImage | _AlarmChange | _Overrule] = queue.SimpleQueue()
        self._images: queue.SimpleQueue[tuple[Record, int, str, np.ndarray] | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._waiting_image_bytes = 0
        self._reopen_at = 0.0
        self.records_lost = self.images_skipped = self.image_bytes = 0
        self.failure = ""  # the cause of the latest failure
        self._disk = threading.Thread(target=self._write, daemon=True)
        self._encoder = threading.Thread(target=self._encode, daemon=True)
        self.opened = threading.Event()
        self._disk.start()
        self._encoder.start()

    @property
    def alive(self) -> bool:
        """Whether both threads are running."""
        return self._disk.is_alive() and self._encoder.is_alive()

    @property
    def image_backlog(self) -> float:
        """How full the queue of images is: it should take no more from 1 on."""
        return self._waiting_image_bytes / MAX_WAITING_IMAGE_BYTES

    def add(self, record: Record) -> None:
        """Queue a record, or count it as lost if the queue is full."""
        if self._jobs.qsize() < MAX_WAITING_RECORDS:
            self._jobs.put(record)
        else:
            self.lose_records(1, "the disk is too slow")

    def add_alarm(self, moment: float, name: str, raised: bool, text: str) -> None:
        """Queue the raising or clearing of an alarm, at `moment` in Unix seconds."""
        self._jobs.put(_AlarmChange(moment, name, raised, text))

    def add_image(self, record: Record, face: int, kind: str, pixels: np.ndarray) -> None:
        """Queue a face's uint8 [rows, width, channels] pixels. Its record must have been added before."""
        self._count(waiting=pixels.nbytes)
        self._images.put((record, face, kind, pixels))

    def mark_overruled(self, record: int) -> None:
        """Queue the change by which a record's stored images count as those of an overruled piece."""
        self._jobs.put(_Overrule(record))

    def lose_records(self, count: int, why: str) -> None:
        """Count records that will never be written."""
        with self._lock:
            self.records_lost += count
            self.failure = why

    def skip_image(self) -> None:
        """Count an image that was wanted and will not be kept."""
        self._count(skipped=1)

    def close(self, timeout: float) -> None:
        """Write the queued records, and the images that are soon compressed. Waits `timeout` seconds for the disk."""
        self._images.put(None)
        self._encoder.join(LAST_IMAGES_SECONDS)
        self._closing.set()
        self._disk.join(timeout)

    def _count(self, waiting: int = 0, skipped: int = 0) -> None:
        with self._lock:
            self._waiting_image_bytes += waiting
            self.images_skipped += skipped

    def _encode(self) -> None:
        os.nice(10)  # on Linux, this thread alone
        while image := self._images.get():
            self._queue_image(*image)

    def _queue_image(self, record: Record, face: int, kind: str, pixels: np.ndarray) -> None:
        # Lossless, so that a replay sees what the line saw.
        bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.shape[2] == 3 else pixels
        png = cv2.imencode(".png", bgr)[1].tobytes()
        self._count(waiting=len(png) - pixels.nbytes)
        self._jobs.put(_EncodedImage(record, face, kind, png))

    def _write(self) -> None:
        trim_at, closing = 0.0, False
        while not closing:
            if time.monotonic() >= trim_at:
                self._attempt(RecordStore.trim)
                trim_at = time.monotonic() + TRIM_SECONDS
                self.opened.set()
            closing = self._closing.wait(BATCH_SECONDS)
            jobs = [self._jobs.get() for _ in range(self._jobs.qsize())]
            records = [job for job in jobs if isinstance(job, Record)]
            if records and not self._attempt(RecordStore.add, records):
                self.lose_records(len(records), self.failure)
            for job in jobs:
                if isinstance(job, _EncodedImage):
                    self._write_image(job)
                elif isinstance(job, _AlarmChange):
                    self._attempt(RecordStore.add_alarm, job.time, job.name, job.raised, job.text)
                elif isinstance(job, _Overrule):
                    self._attempt(RecordStore.mark_overruled, job.record)
        self._close_store()

    def _write_image(self, image: _EncodedImage) -> None:
        has_record = image.record.id != 0
        kept = has_record and self._attempt(RecordStore.add_image, image.record, image.face, image.kind, image.png)
        self._count(waiting=-len(image.png), skipped=not kept)

    def _attempt(self, method: Callable[..., bool | None], *arguments: object) -> bool:
        """Call a method of the store, and return whether it succeeded.

        After a failure the store is opened afresh now and then, so that a database which was replaced is found.
        """
        may_reopen = time.monotonic() >= self._reopen_at
        try:
            if self._store and not self._store.is_in_place:
                log.warning("the records in %s were moved or deleted, and begin anew", self._state_dir)
                self._close_store()
                may_reopen = True
            if self._store is None:
                if not may_reopen:
                    return False
                self._reopen_at = time.monotonic() + REOPEN_SECONDS
                self._store = RecordStore(self._state_dir, self._settings)
            done = method(self._store, *arguments) is not False
            self.image_bytes = self._store.image_bytes
        except _DISK_ERRORS as error:
            if str(error) != self.failure:
                log.error("cannot write the records in %s: %s", self._state_dir, error)
            self.failure = str(error)
            if may_reopen:
                self._close_store()
            return False
        return done

    def _close_store(self) -> None:
        if self._store:
            with suppress(sqlite3.Error):
                self._store.close()
        self._store = None
