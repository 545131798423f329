"""The output process: one event loop that serves the PLC and the other processes."""

import asyncio
import gc
import logging
import time
from functools import partial
from typing import Any

import zmq

from oksa_daemon.config.plc import JITTER
from oksa_daemon.ipc import messages
from oksa_daemon.ipc.link import CONTROL, EJECTOR, EJECTOR_GUARD, RECORDER, Link, camera_name
from oksa_daemon.plc.errors import ErrorCode
from oksa_daemon.plc.handshake import Handshake, PlcRequest
from oksa_daemon.plc.order_block import text_words
from oksa_daemon.plc.registers import (
    ACTIVE_ORDER,
    COMMAND_BLOCK,
    CUTS_BLOCK,
    ORDER_NAME,
    READ_BLOCK,
    ControlBit,
    StatusBit,
)
from oksa_daemon.plc.server import PlcServer
from oksa_daemon.processes.output.dispatch import Dispatcher
from oksa_daemon.processes.output.grader import CuttingThread
from oksa_daemon.processes.output.order_switch import OrderSwitch
from oksa_daemon.processes.output.piece_ids import PieceIds
from oksa_daemon.processes.output.pieces import Piece, PieceTracker
from oksa_daemon.processes.output.results import ResultPublisher
from oksa_daemon.processes.output.revision_switch import RevisionSwitch
from oksa_daemon.store.order import order_name
from oksa_fastpath.errors import OksaError

READ_GRACE = 2.0  # seconds that a stopping station gives the PLC to read the last results
_STALLED_PIECES = 3  # the line has stalled when this many pieces in a row were late,
_STALLED_SECONDS = 10.0  # and the last of them this recently
_LAST_RECORDS_MS = 2000  # a stopping station waits this long for a slow recorder to take the last results
_NOT_SENT = -1  # stands for the number of a question that could not be sent
_BATCH = 64  # messages before the PLC gets a turn

log = logging.getLogger(__name__)


def main(link: Link) -> None:
    """Serve the PLC until the supervisor says stop and the pieces in flight have their results."""
    asyncio.run(Output(link).run())


class Output:
    """Connects the Modbus server, the handshake and the pieces in flight."""

    def __init__(self, link: Link) -> None:
        station, boot = link.station, link.launch.generation
        self._link = link
        self._plc = Handshake(station.plc, boot)
        self._pieces = PieceTracker(
            boot,
            len(station.cameras),
            station.plc.deadline_ms / 1000,
            station.pieces.join_ms / 1000,
            downstream=[face for face, delay in enumerate(station.camera_delays) if delay],
        )
        self._orders = OrderSwitch(station.state, self._pieces)
        self._order_requests = 0  # counts the PLC's, so that a late answer is not taken for that of the next
        self._revisions = RevisionSwitch(link, self._pieces, self._orders)
        self._ids = PieceIds(self._plc, self._pieces)
        self._dispatcher = Dispatcher(link, self._plc, self._pieces, self._ids, self._revisions)
        self._results = ResultPublisher(link, self._plc)
        self._down_codes = {
            **dict.fromkeys([EJECTOR, EJECTOR_GUARD], ErrorCode.EJECTOR),
            **dict.fromkeys(link.cameras, ErrorCode.CAMERA_DOWN),
            **dict.fromkeys(link.workers, ErrorCode.WORKER_DOWN),
        }
        self._reported_restarts = {process.name: process.restarts for process in link.roster.processes()}
        self._alarm = False
        self._control_generation = 0  # of the control process, when the PLC last asked something of it
        self._watching_since: float | None = None
        self._emptied_at: float | None = None  # when the last piece left a stopping station
        self._wake = asyncio.Event()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._cutting = CuttingThread(station.processes.realtime_priority, self._on_cut)

    async def run(self) -> None:
        """Listen for the PLC, and wake at each tick and deadline, until the station has stopped."""
        loop = self._loop = asyncio.get_running_loop()
        failure: asyncio.Future[None] = loop.create_future()
        loop.set_exception_handler(lambda _, context: self._on_loop_error(failure, context))
        self._server = PlcServer(self._link.station.plc, self)
        await self._server.start()
        loop.add_reader(self._link.inbox.socket.getsockopt(zmq.FD), self._receive)
        gc.freeze()
        self._link.ready()
        while not self._tick(self._now()):
            self._wake.clear()
            timer = loop.call_later(self._sleep_seconds(), self._wake.set)
            await self._wake.wait()
            timer.cancel()
            if failure.done():
                await failure
        self._cutting.close()
        await self._server.shutdown()
        if recorder := self._link.outbox.connect(RECORDER):
            recorder.linger = _LAST_RECORDS_MS

    def _on_loop_error(self, failure: asyncio.Future[None], context: dict[str, Any]) -> None:
        """End the process, whose state is now in doubt. A client's bad bytes end only that client's connection."""
        if "transport" not in context and "exception" in context and not failure.done():
            failure.set_exception(context["exception"])

    def _now(self) -> float:
        """Return the time, after noting any stall of this process: whatever has waited through one is late."""
        now = time.monotonic()
        self._plc.cadence.awake(now)
        return now

    def _sleep_seconds(self) -> float:
        """Return the time until the next tick or deadline. A piece that begins meanwhile must not miss its own."""
        rest = min(0.002 if self._revisions.changing else JITTER, self._plc.settings.deadline_ms / 2000)
        return rest if (deadline := self._pieces.next_deadline) is None else min(rest, deadline - time.monotonic())

    def _tick(self, now: float) -> bool:
        """Do the periodic work, and return whether the process should exit."""
        self._receive()
        self._dispatcher.notice_deaths()
        self._deliver()
        self._revisions.advance()
        self._orders.advance(now)
        self._check_health(now)
        if self._dispatcher.stopping and not self._pieces.in_flight:
            self._emptied_at = self._emptied_at or now
            unread = self._plc.results_waiting and self._server.talking
            return not unread or now > self._emptied_at + READ_GRACE
        return False

    def _check_health(self, now: float) -> None:
        link, plc, results = self._link, self._plc, self._results
        for process in link.roster.processes():
            if process.restarts > self._reported_restarts[process.name] or (process.restarts and not process.up):
                self._reported_restarts[process.name] = process.restarts
                self._report_down(process.name)
        if plc.heartbeat_lost(now):
            plc.raise_error(ErrorCode.PLC_HEARTBEAT, "the PLC's heartbeat has stopped")
        if link.roster.generation(CONTROL) != self._control_generation:
            for request in plc.recipe, plc.overrule:
                self._finish(request, request.awaited, "the control process stopped")
        self._tell_ejector_watched_span(now)
        stalled = results.late_in_a_row >= _STALLED_PIECES and now < results.last_late_at + _STALLED_SECONDS
        if self._revisions.workers_for(self._revisions.active) and not stalled:
            link.roster.mark_progress(link.name)

    def _tell_ejector_watched_span(self, now: float) -> None:
        """Tell the ejector since when no piece can have passed unnoticed. Without word, it takes the safe state."""
        if self._link.station.pieces.by_plc:
            until = self._plc.triggering_until(now)
        else:
            until = now if self._dispatcher.takes_arrivals and not self._dispatcher.cameras_down else None
        if until:
            self._watching_since = self._watching_since or until
            self._link.send(EJECTOR, messages.Watching(self._watching_since, until))
        else:
            self._watching_since = None

    def _report_down(self, name: str) -> None:
        if name == RECORDER:
            self._alarm = True  # a dead recorder cannot raise its own alarm; its successor clears this
        elif code := self._down_codes.get(name):
            self._plc.raise_error(code, f"{name} is down")

    def _deliver(self) -> None:
        for piece in self._pieces.finished(time.monotonic(), self._is_cut):
            self._results.deliver(piece, self._revisions.loaded[piece.revision])

    def _is_cut(self, piece: Piece) -> bool:
        return self._cutting.is_ready(piece, self._revisions.loaded[piece.revision].grading)

    def _on_cut(self) -> None:
        """Have the loop deliver. The cutting thread calls this."""
        if self._loop:
            self._loop.call_soon_threadsafe(self._deliver)

    # The PLC

    def read(self, connection: object, address: int, count: int) -> list[int]:
        """Return registers for the Modbus server."""
        plc, dispatcher, now = self._plc, self._dispatcher, self._now()
        if address < COMMAND_BLOCK.end:
            return plc.commands[address : address + count]
        if CUTS_BLOCK.holds(address, count):  # Such reads come and go with the results, and so tell of no cycle.
            return plc.cuts[address - CUTS_BLOCK.address :][:count]
        if ORDER_NAME.holds(address, count):
            return plc.order_name[address - ORDER_NAME.address :][:count]
        if ACTIVE_ORDER.holds(address, count):
            return text_words(self._pieces.order or "")[address - ACTIVE_ORDER.address :][:count]
        plc.cadence.read(connection, now)
        bits = StatusBit.ONLINE * dispatcher.online | StatusBit.READY * dispatcher.ready | StatusBit.ALARM * self._alarm
        first = address - READ_BLOCK.address
        return plc.read(bits, self._pieces.count, self._revisions.number, now, self._orders.number)[
            first : first + count
        ]

    def write(self, connection: object, address: int, words: list[int]) -> None:
        """Take the PLC's commands from the Modbus server."""
        plc, pieces, now = self._plc, self._link.station.pieces, self._now()
        if address >= ORDER_NAME.address:
            plc.write_order_name(address, words)
            return
        rose, fell = plc.write(address, words, now, connection)
        if rose & ControlBit.SET_ORDER:  # first, so that it holds for a trigger in the same request
            self._set_order()
        self._ids.note_write(now)
        if pieces.by == "gate" and address == 0:
            self._dispatcher.watch_gate(bool(fell & ControlBit.TRIGGER), now)
        if rose & ControlBit.TRIGGER and pieces.by_plc:
            self._dispatcher.trigger(now)
            self._deliver()
        if rose & ControlBit.SELECT_RECIPE:
            self._ask_control(plc.recipe, messages.SelectRecipe(plc.command("recipe_number")))
        if rose & ControlBit.OVERRULE:
            plc_id, grade, operator = map(plc.command, ("overrule_piece_id", "overrule_grade", "operator"))
            piece = self._results.latest_with(plc_id)
            self._ask_control(plc.overrule, messages.Overrule(plc_id, grade, operator, plc.boot, piece))
        plc.control_written |= address == 0

    def _set_order(self) -> None:
        request = self._plc.order
        request.awaited = self._order_requests = self._order_requests + 1
        answer = partial(self._finish, request, request.awaited)
        try:
            self._orders.change(order_name(self._plc.wanted_order()), "the PLC", answer)
        except OksaError as error:
            answer(str(error))

    def _ask_control(self, request: PlcRequest, question: messages.Inquiry) -> None:
        self._control_generation = self._link.roster.generation(CONTROL)
        request.awaited = self._link.post(CONTROL, question) or _NOT_SENT
        if request.awaited == _NOT_SENT:
            self._finish(request, _NOT_SENT, "the control process is restarting")

    def _finish(self, request: PlcRequest, question: int | None, error: str | None) -> None:
        if question is not None and question == request.awaited:
            request.finish(error is None)
            if error:
                log.warning("the PLC's request failed: %s", error)
                if request is self._plc.recipe:
                    self._plc.raise_error(ErrorCode.RECIPE_REFUSED, error)

    # The other processes

    def _receive(self) -> None:
        """Empty the inbox, since ZeroMQ's descriptor signals only an edge."""
        for _ in range(_BATCH):
            if (message := self._link.receive(0)) is None:
                return
            self._handle(message)
        asyncio.get_running_loop().call_soon(self._receive)

    def _handle(self, message: messages.Message) -> None:
        match message:
            case messages.Inspected(ticket, report, last_row_at):
                self._pieces.report(ticket, report, last_row_at)
                self._deliver()
            case messages.Captured(ticket):
                self._dispatcher.captured(ticket)
            case messages.Arrived():
                self._dispatcher.arrived(message, self._now())
                self._deliver()
            case messages.Spoiled(ticket, fault):
                self._pieces.spoil(ticket, fault)
                self._deliver()
            case messages.Prepare() | messages.Activate():
                self._revisions.ask(message)
                self._wake.set()
            case messages.Holding():
                self._revisions.note_holding(message)
            case messages.Done():
                for request in self._plc.recipe, self._plc.overrule:
                    self._finish(request, message.request, message.error)
            case messages.SetOrder():
                self._orders.change(
                    message.order, message.who, lambda error: self._link.answer(message, messages.Done(error=error))
                )
            case messages.AskStatus():
                self._link.answer(message, self._status())
            case messages.ResetError():
                self._link.answer(message, self._status())
                self._plc.reset_error()
            case messages.Alarms(active):
                self._alarm = bool(active)
            case messages.EjectorFault(text):
                self._plc.raise_error(ErrorCode.EJECTOR, text)
            case messages.Unlit(face):
                text = f"{camera_name(face)} sees a dark belt, on which it would miss the pieces; check the lamps"
                if not self._plc.error:
                    log.error("%s", text)
                self._plc.raise_error(ErrorCode.BAD_IMAGE, text)
            case messages.Stop():
                self._dispatcher.stopping = True

    def _status(self) -> messages.LineStatus:
        results = self._results
        return messages.LineStatus(
            boot=self._plc.boot,
            revision=self._revisions.active,
            recipe_number=self._revisions.number,
            online=self._dispatcher.online,
            error_code=self._plc.error,
            error_text=self._plc.error_text,
            plc_connections=self._server.talking,
            in_flight=len(self._pieces.in_flight),
            pieces=results.reasons.total(),
            accepted=results.accepted,
            grades=dict(results.grades),
            reasons={reason.name.lower(): count for reason, count in results.reasons.items()},
            records_dropped=results.dropped,
            order=self._pieces.order,
            order_began=self._pieces.order_began,
        )
