"""The pieces in flight: each leaves exactly once, in order, by its deadline. No sockets, no clock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import islice

from oksa_daemon.faults import Fault, Reason
from oksa_daemon.ipc.messages import FaceReport, Ticket
from oksa_daemon.processes.output.web import extend_back, extend_on
from oksa_fastpath.result import Result

DEADLINE_MARGIN = 0.005  # seconds: a late piece is answered this early, so that its answer is not late too
_MOST_COMING = 4096  # pieces between the first camera and another
_UNSEEN = Fault(Reason.FACE_MISSING, "it did not see the piece")
_UNSEEN_THERE = Fault(Reason.FACE_MISSING, "it did not see the piece where its offset_mm says, or not by the deadline")
_LATE = Fault(Reason.LATE, "no result by the deadline")


@dataclass(slots=True)
class Piece:
    """A piece that has begun and has no result yet. Times are monotonic seconds."""

    number: int
    plc_id: int
    revision: str
    began: float
    deadline: float
    tickets: list[Ticket | None]  # by face
    reports: list[FaceReport | None]
    relies_on: list[tuple[int, str, int]] = field(default_factory=list)  # face, process, its generation
    fault: Fault | None = None
    forced: tuple[int, bool] | None = None  # grade number, accept
    cutting: Future[tuple[Reason, Result]] | None = None  # its grading, if that has gone to the thread
    last_row_at: float | None = None
    session: int = 0  # of the PLC, at the piece's start: see `Cadence`
    joined: int = 0  # on a web: so many of the lengths after it have been joined to it
    recipe_number: int | None = None
    order: str | None = None
    order_began: int = 0  # as in `Sorted`

    def spoil(self, fault: Fault, face: int | None = None) -> None:
        """Mark the piece as not inspected, naming the camera if there are several. The first cause is kept."""
        if face is not None and len(self.tickets) > 1:
            fault = Fault(fault.reason, f"camera {face + 1}: {fault.text}")
        self.fault = self.fault or fault


class PieceTracker:
    """Holds one boot's pieces in flight.

    `deadline` and `join` are `plc.deadline_ms` and `pieces.join_ms`, in seconds. `downstream` are the faces whose
    cameras stand further along the belt than the first. A piece begins when it comes to the first.
    """

    def __init__(self, boot: int, faces: int, deadline: float, join: float, downstream: Iterable[int] = ()) -> None:
        self._boot, self._faces, self._join = boot, faces, join
        self._margin = min(DEADLINE_MARGIN, deadline / 10)
        self._allowed = deadline - self._margin
        self.in_flight: deque[Piece] = deque()
        self._joining: deque[Piece] = deque()  # in flight or not: pieces that may still gain a face
        # The same for each camera further along, which has no time limit: the belt may stop between the cameras.
        self._coming: dict[int, deque[Piece]] = {face: deque(maxlen=_MOST_COMING) for face in downstream}
        self._last_left: Piece | None = None
        self.count = 0
        self.order: str | None = None  # that of the next piece
        self.order_began = 0

    def begin(self, plc_id: int, revision: str, began: float) -> Piece:
        """Start the next piece, which `revision` will judge."""
        self.count += 1
        piece = Piece(
            number=self.count,
            plc_id=plc_id,
            revision=revision,
            began=began,
            deadline=began + self._allowed,
            tickets=[None] * self._faces,
            reports=[None] * self._faces,
            order=self.order,
            order_began=self.order_began,
        )
        self.in_flight.append(piece)
        return piece

    def await_faces(self, piece: Piece) -> None:
        """Let the other cameras' faces join a piece that one camera found."""
        self._joining.append(piece)
        for coming in self._coming.values():
            coming.append(piece)

    def joinable(self, face: int, began: float) -> Piece | None:
        """Return the oldest piece that began at about this time and lacks this face, if there is one."""
        for piece in self._coming.get(face, self._joining):
            if piece.tickets[face] is None and abs(began - piece.began) <= self._join:
                return piece
        return None

    def is_downstream(self, face: int) -> bool:
        """Whether this face's camera stands further along the belt than the first."""
        return face in self._coming

    def pass_over(self, face: int, began: float) -> bool:
        """Note that a camera further along has found a piece which began at this time, and so will find no earlier one.

        Returns whether that leaves a piece without this face.
        """
        lacking = [piece for piece in self._coming[face] if piece.tickets[face] is None]
        missed = [piece for piece in lacking if piece.began < began - self._join]
        for piece in missed:
            piece.spoil(_UNSEEN_THERE, face)
        self._coming[face] = deque((piece for piece in lacking if piece.began >= began - self._join), _MOST_COMING)
        return bool(missed)

    def issue(self, piece: Piece, face: int, worker: str) -> Ticket:
        """Give one face of a piece to a worker, and return its ticket."""
        ticket = piece.tickets[face] = Ticket(self._boot, piece.number, face, piece.revision, worker, piece.deadline)
        return ticket

    def report(self, ticket: Ticket, report: FaceReport, last_row_at: float) -> None:
        """Take a worker's report of a face. One whose piece has left is ignored."""
        if piece := self._find(ticket):
            piece.reports[ticket.face] = report
            piece.last_row_at = max(piece.last_row_at or 0, last_row_at)

    def spoil(self, ticket: Ticket, fault: Fault) -> None:
        """Mark a ticket's piece as not inspected, unless it has left."""
        if piece := self._find(ticket):
            piece.spoil(fault, ticket.face)

    def load(self, worker: str) -> int:
        """Return the number of faces that a worker has yet to report."""
        return sum(
            ticket is not None and ticket.worker == worker and report is None
            for piece in self.in_flight
            for ticket, report in zip(piece.tickets, piece.reports, strict=True)
        )

    @property
    def next_deadline(self) -> float | None:
        """The time at which the oldest piece is to be answered, whatever has become of it."""
        if not self.in_flight:
            return None
        piece = self.in_flight[0]
        return piece.deadline + (self._margin / 2 if piece.cutting else 0)  # A web's cutting may start at its deadline.

    def finished(self, now: float, is_ready: Callable[[Piece], bool] = lambda _: True) -> Iterator[Piece]:
        """Remove and yield, in order, the pieces that are complete, spoiled or at their deadline.

        A piece with all its faces is complete once `is_ready` says so.
        """
        self._close_joins(now)
        while self.in_flight:
            piece = self.in_flight[0]
            whole = piece.forced or all(piece.reports)
            if whole and self._awaits_next_length(piece) and now < piece.deadline and not piece.fault:
                return
            complete = whole and not piece.fault and is_ready(piece)
            # A piece that is complete needs no margin, so it may use the time up to the PLC's own deadline.
            if now > piece.deadline + self._margin if complete else now >= (self.next_deadline or 0):
                unseen = next((face for face in self._coming if piece.tickets[face] is None), None)
                piece.spoil(_LATE if unseen is None else _UNSEEN_THERE, unseen)
            if not (piece.fault or complete):
                return
            self._last_left = self.in_flight.popleft()
            yield piece

    def _close_joins(self, now: float) -> None:
        """Spoil the pieces that one of the first cameras has not found in time."""
        while self._joining:
            piece = self._joining[0]
            lacking = [face for face, ticket in enumerate(piece.tickets) if not (ticket or face in self._coming)]
            # Twice the window: a face that began within it may be announced a little later.
            if lacking and now <= piece.began + 2 * self._join:
                return
            self._joining.popleft()
            if lacking:
                piece.spoil(_UNSEEN, lacking[0])

    def _awaits_next_length(self, piece: Piece) -> bool:
        """Join the oldest piece's defects to those of the lengths around it. Returns whether one has yet to end."""
        if (report := piece.reports[0]) is None:
            return False
        if self._last_left and (earlier := _inspected(self._last_left)):
            extend_back(report, earlier)
        self._last_left = None
        while report.runs_out:
            if piece.joined + 1 >= len(self.in_flight):
                return True
            following = self.in_flight[piece.joined + 1]
            if (later := _inspected(following)) is None:
                return not (following.fault or following.forced or following.reports[0])
            between = islice(self.in_flight, piece.joined + 1)
            extend_on(report, later, sum(each.reports[0].face.length_mm for each in between if each.reports[0]))
            piece.joined += 1
        return False

    def _find(self, ticket: Ticket) -> Piece | None:
        if not self.in_flight:
            return None
        index = ticket.piece - self.in_flight[0].number
        if 0 <= index < len(self.in_flight) and ticket in self.in_flight[index].tickets:
            return self.in_flight[index]
        return None


def _inspected(piece: Piece) -> FaceReport | None:
    """Return the report of a length of a web, if all of it was seen."""
    report = piece.reports[0]
    return report if report and not report.face.fault else None
