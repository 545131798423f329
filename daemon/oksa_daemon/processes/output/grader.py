"""Grades the pieces. One that is to be cut goes to a thread, so that the PLC is served during the search."""

import os
from collections.abc import Callable
from contextlib import suppress

from oksa_daemon.faults import Reason
from oksa_daemon.processes.background import background_thread
from oksa_daemon.processes.output.pieces import Piece
from oksa_daemon.processes.output.web import with_endless_defects
from oksa_fastpath.grading import Grading, grade
from oksa_fastpath.result import Result


class CuttingThread:
    """Cuts one piece at a time. It calls `on_done` from its own thread. `priority` is output's real-time priority."""

    def __init__(self, priority: int, on_done: Callable[[], object]) -> None:
        self._on_done = on_done
        self._thread = background_thread()
        self._thread.submit(_rank_below, priority).result()

    def is_ready(self, piece: Piece, grading: Grading) -> bool:
        """Whether `result_of` would answer at once for a piece that has all its faces. If not, this sets to work."""
        if grading.rules.cut is None or piece.forced:
            return True
        if piece.cutting is None:
            piece.cutting = self._thread.submit(_grade_faces, piece, grading)
            piece.cutting.add_done_callback(lambda _: self._on_done())
        return piece.cutting.done()

    def close(self) -> None:
        """Wait for the piece in hand, and end the thread."""
        self._thread.shutdown(cancel_futures=True)


def result_of(piece: Piece, grading: Grading) -> tuple[Reason, Result]:
    """Return the reason and the result for a piece that has left the tracker."""
    if piece.fault:
        if piece.cutting:
            piece.cutting.cancel()
        return piece.fault.reason, Result.not_inspected(piece.fault.text, piece.revision)
    if piece.forced:
        number, accept = piece.forced
        return Reason.FORCED, Result(
            grade="forced",
            grade_number=number,
            accept=accept and number > 0,
            reason="forced by the PLC, for a test",
            defects=[],
            revision=piece.revision,
        )
    return piece.cutting.result() if piece.cutting else _grade_faces(piece, grading)


def _grade_faces(piece: Piece, grading: Grading) -> tuple[Reason, Result]:
    reports = [report for report in piece.reports if report]
    result = grade(grading, [report.face for report in reports], piece.revision)
    if (result.accept or result.parts) and any(report.runs_in or report.runs_out for report in reports):
        worst = grade(grading, list(map(with_endless_defects, reports)), piece.revision)
        if (worst.grade_number, worst.accept, worst.parts) != (result.grade_number, result.accept, result.parts):
            text = "a defect runs on past a cut, and the grade depends on an end of it that was not seen in time"
            return Reason.TOO_LONG, Result.not_inspected(text, piece.revision)
    return Reason.GRADED if result.inspected else Reason.BAD_IMAGE, result


def _rank_below(priority: int) -> None:
    """Let the calling thread give way to the line's real-time threads, and to nothing else."""
    if priority > 1:
        with suppress(PermissionError):  # the supervisor reports it
            os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(priority - 1))
