"""The worker process: it inspects each face strip by strip, as the camera delivers it."""

import gc
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from oksa_daemon.faults import Fault, Reason
from oksa_daemon.ipc.link import OUTPUT, TICK, Link, camera_name
from oksa_daemon.ipc.messages import (
    AskPixels,
    FaceEnd,
    FaceReport,
    Hold,
    Inspected,
    Release,
    Rows,
    Spoiled,
    Stop,
    Ticket,
)
from oksa_daemon.ipc.ring import Ring
from oksa_daemon.processes.worker.inspectors import InspectorCache
from oksa_daemon.processes.worker.pixels import RecentPixels
from oksa_daemon.processes.worker.web import keep_own_rows
from oksa_fastpath import Inspector
from oksa_fastpath.errors import OksaError
from oksa_fastpath.pipeline.condition import condition
from oksa_fastpath.pipeline.scan import Scan
from oksa_fastpath.regions.silhouette import piece_rows

_BATCH_BYTES = 2 << 20
_Subject = TypeVar("_Subject")

log = logging.getLogger(__name__)


def main(link: Link) -> None:
    """Prepare the active revision, and inspect faces until the supervisor says stop."""
    worker = Worker(link)
    gc.freeze()  # numba's objects would make each full collection take tens of milliseconds
    link.ready()
    worker.run()


@dataclass(slots=True)
class _FaceJob:
    ticket: Ticket
    scan: Scan
    inspector: Inspector
    lead_rows: int  # on a web: those of the length before
    rows: int = 0
    deferred_bytes: int = 0  # bytes that are copied in and not yet inspected

    def catch_up(self) -> None:
        self.scan.catch_up()
        self.deferred_bytes = 0


class _NotInspectable(Exception):
    """The face cannot be inspected. The argument is the Fault."""


class Worker:
    """Feeds the strips in the rings to a scan for each face, and reports the finished faces to output."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._inspectors = InspectorCache(link)
        self._recent = RecentPixels(link)
        self._rings = [Ring(descriptor, link.station.ring) for descriptor in link.launch.rings]
        self._jobs: dict[int, _FaceJob] = {}  # by face: a camera sends one face at a time
        self._read: list[list[tuple[int, int]]] = [[] for _ in self._rings]  # slots to give back, by face
        self._batch = max(1, link.station.ring.slots // 16)

    def run(self) -> None:
        """Handle messages until `Stop` comes, and give the slots that were read back in batches."""
        while True:
            match message := self._link.receive(0.002 if self._inspectors.busy else TICK):
                case Rows() | FaceEnd():
                    self._work_on(message)
                case Spoiled(ticket):
                    self._jobs.pop(ticket.face, None)
                case Hold(revisions):
                    self._inspectors.hold(revisions)
                case AskPixels():
                    self._recent.send(message)
                case Stop():
                    return
            self._use_spare_time()
            if self._inspectors.busy:
                self._inspectors.collect()
            for face, slots in enumerate(self._read):
                if len(slots) >= self._batch or (slots and message is None):
                    self._link.send(camera_name(face), Release(slots))
                    slots.clear()

    def _work_on(self, message: Rows | FaceEnd) -> None:
        if isinstance(message, Rows):
            self._read[message.ticket.face].append((message.slot, message.stamp))
        self._attempt(message.ticket, self._advance, message)

    def _use_spare_time(self) -> None:
        """While no message waits, inspect the rows of every face that were put off, so that little follows its last."""
        for job in [job for job in self._jobs.values() if job.deferred_bytes]:
            if self._link.inbox.has_more:
                return
            self._attempt(job.ticket, _FaceJob.catch_up, job)

    def _attempt(self, ticket: Ticket, work: Callable[[_Subject], None], subject: _Subject) -> None:
        """Do some work on a face. If that fails, the face is given up and output is told why."""
        try:
            work(subject)
            return
        except _NotInspectable as unfit:
            fault = unfit.args[0]
        except OksaError as error:
            fault = Fault(Reason.BAD_IMAGE, str(error))
        except Exception as error:
            log.exception("inspection of piece %d failed", ticket.piece)
            fault = Fault(Reason.INTERNAL_ERROR, f"inspection failed: {error!r}")
        self._jobs.pop(ticket.face, None)
        self._link.send(OUTPUT, Spoiled(ticket, fault))

    def _advance(self, message: Rows | FaceEnd) -> None:
        ticket = message.ticket
        row = message.first_row if isinstance(message, Rows) else message.rows
        if row == 0:
            if (inspectors := self._inspectors.ready.get(ticket.revision)) is None:
                raise _NotInspectable(Fault(Reason.WORKER_DOWN, "the worker was restarting"))
            if isinstance(message, Rows):
                self._inspectors.shapes[ticket.face] = message.shape
            inspector, lead_rows = inspectors[ticket.face], message.lead_rows if isinstance(message, Rows) else 0
            self._jobs[ticket.face] = _FaceJob(ticket, inspector.begin(ticket.face), inspector, lead_rows)
        job = self._jobs.get(ticket.face)
        if job is None or job.ticket != ticket:
            return  # spoiled earlier, or begun by this worker's predecessor: output knows of both
        if time.monotonic() > ticket.deadline:  # skip it, and so catch up with the pieces that can still be in time
            raise _NotInspectable(Fault(Reason.LATE, "no result by the deadline"))
        if row != job.rows:
            raise _NotInspectable(Fault(Reason.LOST_FRAME, "rows were lost on the way to the worker"))
        if isinstance(message, Rows):
            ring = self._rings[ticket.face]
            self._take(job, ring.pixels(message.slot, message.shape), message.last_row_at is not None)
            if not ring.holds(message.slot, message.stamp):
                raise _NotInspectable(Fault(Reason.CAMERA_DOWN, "the camera restarted during the piece"))
        if message.last_row_at is not None:
            self._finish(self._jobs.pop(ticket.face), message.last_row_at)

    def _take(self, job: _FaceJob, strip: np.ndarray, last: bool) -> None:
        """Add a strip to the scan. Each round of work has a fixed cost, so strips that have queued up share one."""
        job.rows += len(strip)
        job.deferred_bytes += strip.nbytes
        job.scan.append(strip)
        if not last and job.deferred_bytes >= _BATCH_BYTES:
            job.catch_up()

    def _finish(self, job: _FaceJob, last_row_at: float) -> None:
        if not job.rows:
            raise _NotInspectable(Fault(Reason.BAD_IMAGE, "the piece has no rows"))
        inspection = job.scan.inspection()
        blocks = inspection.blocks
        face = self._link.station.cameras[job.ticket.face].mounting.place(inspection.face)
        report = FaceReport(face, self._link.name, blocks.nodes.shape, blocks.nodes.tobytes(), *condition(blocks))
        pixels, pieces = blocks.image.pixels, self._link.station.pieces
        if pieces.by == "length":
            own = range(job.lead_rows, job.rows - pieces.overlap)
            keep_own_rows(report, blocks.image, own, job.inspector)
            pixels = pixels[own.start : own.stop]
        else:
            report.leading_row = piece_rows(blocks.image.spans)[0]
        self._link.send(OUTPUT, Inspected(job.ticket, report, last_row_at))
        self._recent.keep(job.ticket, pixels)
