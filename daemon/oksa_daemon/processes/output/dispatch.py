"""Starts pieces, gives their faces to workers, and notices when a process that a piece relies on is gone."""

import math
import time

from oksa_daemon.faults import Fault, Reason
from oksa_daemon.ipc.link import EJECTOR, Link, camera_name
from oksa_daemon.ipc.messages import Arrived, Assign, Capture, CloseGate, Missed, Ticket, Track, Unseen
from oksa_daemon.plc.handshake import Handshake
from oksa_daemon.plc.registers import ControlBit, StatusBit
from oksa_daemon.processes.output.piece_ids import PieceIds
from oksa_daemon.processes.output.pieces import Piece, PieceTracker
from oksa_daemon.processes.output.revision_switch import RevisionSwitch

_NO_WORKER = Fault(Reason.WORKER_DOWN, "no worker was running")
_UNWATCHED_GATE = Fault(Reason.MISSED_TRIGGER, "the PLC was not heard while its gate was open, so the end is not known")
_OUT_OF_ORDER = Fault(Reason.FACE_MISSING, "the first camera missed a piece before this one, so their order is lost")


class Dispatcher:
    """Starts each piece, and sends its tickets to the cameras. Times are monotonic seconds."""

    def __init__(
        self, link: Link, plc: Handshake, pieces: PieceTracker, ids: PieceIds, revisions: RevisionSwitch
    ) -> None:
        self._link, self._plc, self._pieces, self._ids, self._revisions = link, plc, pieces, ids, revisions
        self._last_began = 0.0
        self._cameras = link.cameras
        self._capturing: dict[int, tuple[Ticket, int]] = {}  # by face, with the camera's generation
        self._online_since = math.inf
        self.stopping = False

    @property
    def cameras_down(self) -> list[str]:
        """The names of the camera processes that are not up."""
        return [name for name in self._cameras if not self._link.roster.generation(name)]

    @property
    def online(self) -> bool:
        """Whether all cameras are up and a worker holds the active revision, in a station that is not stopping."""
        return not (self.stopping or self.cameras_down) and bool(self._revisions.workers_for(self._revisions.active))

    @property
    def takes_arrivals(self) -> bool:
        """Whether a piece that a camera finds gets a result. That holds from the first time the station is online."""
        if self._online_since == math.inf and self.online:
            self._online_since = time.monotonic()
        return self._online_since < math.inf and not self.stopping

    @property
    def ready(self) -> bool:
        """Whether a trigger would be served now."""
        plc = self._plc
        can_serve = not self.stopping if plc.forcing else self.online and not self._capturing
        is_heard = plc.control_written and plc.cadence.settled(time.monotonic())
        return can_serve and is_heard and plc.has_room(len(self._pieces.in_flight))

    def trigger(self, now: float) -> None:
        """Start a piece at the PLC's trigger. One that cannot be served, or comes late, still gets its result."""
        plc, plc_id = self._plc, self._plc.command("piece_id")
        delay, plc.trigger_ack = plc.cadence.delay(now), True
        if plc.command("control") & ControlBit.LATE_TRIGGER:
            why_missed = "the PLC marked the trigger as late"
            self._link.send(EJECTOR, Unseen(self._last_began, now))
        elif delay > plc.cadence.tolerance:
            why_missed = f"the trigger may be {delay:.2f} s late, as the PLC's link or this station stood still"
        else:
            why_missed = "" if self.ready else f"triggered while not ready: {self._why_not_ready()}"
        self._ids.claim(plc_id)
        piece = self._begin(plc_id, now)
        if why_missed:
            plc.latched |= StatusBit.MISSED_TRIGGER
            piece.spoil(Fault(Reason.MISSED_TRIGGER, why_missed))
        if piece.fault or piece.forced:
            for camera in self._cameras:
                self._link.send(camera, Missed())
        else:
            for face, camera in enumerate(self._cameras):
                ticket = self._issue(piece, face)
                self._capturing[face] = ticket, self._link.roster.generation(camera)
                if not self._link.send(camera, Capture(ticket, now - delay, now)):
                    del self._capturing[face]

    def watch_gate(self, has_closed: bool, now: float) -> None:
        """Follow the gate after a write of the PLC. During a silence, it may have closed and opened again."""
        cadence = self._plc.cadence
        for face, (ticket, _) in self._capturing.items():
            if (has_closed or self._plc.trigger_ack) and not cadence.settled(now):
                self._pieces.spoil(ticket, _UNWATCHED_GATE)
            if has_closed:
                if cadence.reconnected:  # a PLC that restarts drops its trigger, wherever the piece is
                    self._pieces.spoil(ticket, _UNWATCHED_GATE)
                self._link.send(camera_name(face), CloseGate(now - cadence.delay(now)))

    def captured(self, ticket: Ticket) -> None:
        """Note that a camera has finished this ticket's face, and is free for the next trigger."""
        if ticket.face in self._capturing and self._capturing[ticket.face][0] == ticket:
            del self._capturing[ticket.face]

    def arrived(self, arrived: Arrived, now: float) -> None:
        """Join a face that a camera found to its piece, or start a new piece, and answer the camera."""
        was_read_late = arrived.at - arrived.since > self._plc.cadence.tolerance
        began = arrived.since if was_read_late else arrived.at
        piece = self._pieces.joinable(arrived.face, began)
        is_new = piece is None and self.takes_arrivals
        if self._pieces.is_downstream(arrived.face):
            is_new &= self._may_be_unknown(arrived.face, began, now) and not was_read_late
        if is_new:
            plc_id, is_uncertain = self._ids.at(arrived.at), self._ids.is_uncertain(arrived.since, arrived.at, now)
            if plc_id and not is_uncertain:
                self._ids.claim(plc_id)
            for later in self._pieces.in_flight if self._pieces.is_downstream(arrived.face) else ():
                if later.began > began:  # A PLC that counts the results would take that one's for this one's.
                    later.spoil(_OUT_OF_ORDER)
            piece = self._begin(plc_id, began)
            self._pieces.await_faces(piece)
            if is_uncertain:
                piece.spoil(
                    Fault(Reason.MISSED_TRIGGER, "the PLC's link or this station stood still, so its id is in doubt")
                )
        if piece and was_read_late and len(self._cameras) > 1:
            piece.spoil(Fault(Reason.FACE_MISSING, "its rows were read late, and may be another piece's"), arrived.face)
        ticket = self._issue(piece, arrived.face) if piece else None
        wanted = piece is not None and not (piece.fault or piece.forced)
        self._link.send(camera_name(arrived.face), Assign(arrived.arrival, ticket if wanted else None))

    def notice_deaths(self) -> None:
        """Spoil the pieces that wait for a camera or a worker which has since stopped."""
        generation = self._link.roster.generation
        for face, (_, known) in list(self._capturing.items()):
            if generation(camera_name(face)) != known:
                del self._capturing[face]
        for piece in self._pieces.in_flight:
            for face, name, known in piece.relies_on:
                if piece.reports[face] is None and (not known or generation(name) != known):
                    reason = Reason.CAMERA_DOWN if name in self._cameras else Reason.WORKER_DOWN
                    piece.spoil(Fault(reason, f"{name} stopped during the piece"))

    def _may_be_unknown(self, face: int, began: float, now: float) -> bool:
        """Whether a piece that a camera further along has found may be one that is owed a result and has none coming.

        It is not if it began before the station was online. If the first cameras have had their time, it may also be
        an earlier piece that lacks this face, and whose start was timed wrongly.
        """
        has_missed_one = self._pieces.pass_over(face, began)
        is_recent = now <= began + 2 * self._link.station.pieces.join_ms / 1000
        return began >= self._online_since and (is_recent or not has_missed_one)

    def _begin(self, plc_id: int, began: float) -> Piece:
        plc = self._plc
        piece = self._pieces.begin(plc_id, self._revisions.active, began)
        piece.session, self._last_began = plc.cadence.session, began
        piece.recipe_number = self._revisions.number
        if plc.forcing:
            piece.forced = plc.command("forced_grade"), bool(plc.command("control") & ControlBit.FORCE_ACCEPT)
        self._link.send(EJECTOR, Track(plc.boot, piece.number, began))
        return piece

    def _issue(self, piece: Piece, face: int) -> Ticket:
        workers = self._revisions.workers_for(piece.revision)
        worker = workers[0] if len(workers) == 1 else min(workers, key=self._pieces.load, default="")
        if not piece.forced:
            if not worker:
                piece.spoil(_NO_WORKER)
            piece.relies_on += [
                (face, name, self._link.roster.generation(name)) for name in (camera_name(face), worker)
            ]
        return self._pieces.issue(piece, face, worker)

    def _why_not_ready(self) -> str:
        causes = (
            (self.stopping, "the station is stopping"),
            (not self._plc.control_written, "the station had just started"),
            (not self._plc.cadence.settled(time.monotonic()), "the PLC's link or this station had just stood still"),
            (self.cameras_down, "a camera was down"),
            (not self.online, _NO_WORKER.text),
            (self._capturing, "the camera was busy with the piece before"),
        )
        return next((text for holds, text in causes if holds), "the queue of results was full")
