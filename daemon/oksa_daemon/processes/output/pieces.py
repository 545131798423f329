"""The pieces in flight: each leaves exactly once, in order, by its deadline. No sockets, no clock."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from oksa_daemon.faults import Fault, Reason
from oksa_daemon.ipc.messages import FaceReport, Ticket
from oksa_daemon.processes.output.web import extend_back, extend_on

DEADLINE_MARGIN = 0.005  # seconds: a late piece is answered this early, so that its answer is not late too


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
    last_row_at: float | None = None
    session: int = 0  # of the PLC, at the piece's start: see `Cadence`
    joined: int = 0  # on a web: so many of the lengths after it have been joined to it

    def spoil(self, fault: Fault, face: int | None = None) -> None:
        """Mark the piece as not inspected, naming the camera if there are several. The first cause is kept."""
        if face is not None and len(self.tickets) > 1:
            fault = Fault(fault.reason, f"camera {face + 1}: {fault.text}")
        self.fault = self.fault or fault


class PieceTracker:
    """Holds one boot's pieces in flight.

    `deadline` and `join` are `plc.deadline_ms` and `pieces.join_ms`, in seconds.
    """

    def __init__(self, boot: int, faces: int, deadline: float, join: float) -> None:
        self._boot, self._faces, self._join = boot, faces, join
        self._margin = min(DEADLINE_MARGIN, deadline / 10)
        self._allowed = deadline - self._margin
        self.in_flight: deque[Piece] = deque()
        self._joining: deque[Piece] = deque()  # in flight or not: pieces that may still gain a face
        self._last_left: Piece | None = None
        self.count = 0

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
        )
        self.in_flight.append(piece)
        return piece

    def await_faces(self, piece: Piece) -> None:
        """Let the other cameras' faces join a piece that one camera found."""
        self._joining.append(piece)

    def joinable(self, face: int, began: float) -> Piece | None:
        """Return the oldest piece that began at about this time and lacks this face, if there is one."""
        for piece in self._joining:
            if piece.tickets[face] is None and abs(began - piece.began) <= self._join:
                return piece
        return None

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

    def finished(self, now: float) -> Iterator[Piece]:
        """Remove and yield, in order, the pieces that are complete, spoiled or at their deadline."""
        # Twice the window: a face that began within it may be announced a little later.
        while self._joining and (all(self._joining[0].tickets) or now > self._joining[0].began + 2 * self._join):
            piece = self._joining.popleft()
            if None in piece.tickets:
                piece.spoil(Fault(Reason.FACE_MISSING, "it did not see the piece"), piece.tickets.index(None))
        while self.in_flight:
            piece = self.in_flight[0]
            whole = piece.forced or all(piece.reports)
            if whole and self._awaits_next_length(piece) and now < piece.deadline and not piece.fault:
                return
            # A piece that is ready needs no margin, so it may use the time up to the PLC's own deadline.
            late = now > piece.deadline + self._margin if whole else now >= piece.deadline
            if late:
                piece.spoil(Fault(Reason.LATE, "no result by the deadline"))
            if not (piece.fault or whole):
                return
            self._last_left = self.in_flight.popleft()
            yield piece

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
