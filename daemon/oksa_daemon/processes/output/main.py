import asyncio
import gc
import logging
import time
from typing import Any

import zmq

from oksa_daemon.ipc import messages
from oksa_daemon.ipc.link import CONTROL, EJECTOR, RECORDER, TICK, Link
from oksa_daemon.plc.errors import ErrorCode
from oksa_daemon.plc.handshake import Handshake, Request
from oksa_daemon.plc.registers import ControlBit, StatusBit
from oksa_daemon.plc.server import PlcServer
from oksa_daemon.processes.output.dispatch import Dispatch
from oksa_daemon.processes.output.pieces import Pieces
from oksa_daemon.processes.output.recipes import Recipes
from oksa_daemon.processes.output.results import Results

READ_GRACE = 2.0  # seconds that a stopping station gives the PLC to read the last results
_STALLED_PIECES, _STALLED_SECONDS = 3, 10.0  # so many late in a row, the last so recently: the line makes no progress
_LAST_RECORDS_MS = 2000  # that a stopping station waits for a slow recorder to take them
_BATCH = 64  # messages before the PLC gets a turn

log = logging.getLogger(__name__)


def main(link: Link) -> None:
    asyncio.run(Output(link).run())


class Output:
    def __init__(self, link: Link) -> None:
        station, boot = link.station, link.launch.generation
        self._link = link
        self._plc = Handshake(station.plc, boot)
        self._pieces = Pieces(boot, len(station.cameras), station.plc.deadline_ms / 1000, station.pieces.join_ms / 1000)
        self._recipes = Recipes(link, self._pieces)
        self._dispatch = Dispatch(link, self._plc, self._pieces, self._recipes)
        self._results = Results(link, self._plc)
        self._down_codes = {
            EJECTOR: ErrorCode.EJECTOR,
            **dict.fromkeys(link.cameras, ErrorCode.CAMERA_DOWN),
            **dict.fromkeys(link.workers, ErrorCode.WORKER_DOWN),
        }
        self._restarts = {
            process.name: process.restarts for process in link.roster.processes()
        }  # that the PLC knows of
        self._alarm = False
        self._control = 0  # its generation when the PLC last asked something of it
        self._watching_since: float | None = None
        self._emptied_at: float | None = None  # when stopping
        self._wake = asyncio.Event()

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        failure: asyncio.Future[None] = loop.create_future()
        loop.set_exception_handler(lambda _, context: self._on_loop_error(failure, context))
        self._server = PlcServer(self._link.station.plc, self._read, self._write)
        await self._server.start()
        loop.add_reader(self._link.inbox.socket.getsockopt(zmq.FD), self._receive)
        gc.freeze()
        self._link.ready()
        while not self._tick(time.monotonic()):
            self._wake.clear()
            timer = loop.call_later(self._rest(), self._wake.set)
            await self._wake.wait()
            timer.cancel()
            if failure.done():
                await failure
        await self._server.shutdown()
        if recorder := self._link.outbox.connect(RECORDER):
            recorder.linger = _LAST_RECORDS_MS

    def _on_loop_error(self, failure: asyncio.Future[None], context: dict[str, Any]) -> None:
        """A client's bad bytes end its connection. Any other error leaves our state in doubt, so we start afresh."""
        if "transport" not in context and "exception" in context and not failure.done():
            failure.set_exception(context["exception"])

    def _rest(self) -> float:
        """Until the next tick, or the next deadline. A piece that begins meanwhile must not miss its own."""
        rest = min(0.002 if self._recipes.changing else TICK, self._plc.settings.deadline_ms / 2000)
        return min(rest, self._pieces.in_flight[0].deadline - time.monotonic()) if self._pieces.in_flight else rest

    def _tick(self, now: float) -> bool:
        """Whether to exit."""
        self._receive()
        self._dispatch.notice_deaths()
        self._deliver()
        self._recipes.advance()
        self._watch(now)
        if self._dispatch.stopping and not self._pieces.in_flight:
            self._emptied_at = self._emptied_at or now
            unread = self._plc.results_waiting and self._server.talking
            return not unread or now > self._emptied_at + READ_GRACE
        return False

    def _watch(self, now: float) -> None:
        link, plc, results = self._link, self._plc, self._results
        for process in link.roster.processes():
            if process.restarts > self._restarts[process.name] or (process.restarts and not process.up):
                self._restarts[process.name] = process.restarts
                self._report_down(process.name)
        if plc.heartbeat_lost(now):
            plc.raise_error(ErrorCode.PLC_HEARTBEAT, "the PLC's heartbeat has stopped")
        if link.roster.generation(CONTROL) != self._control:
            for request in plc.recipe, plc.overrule:
                self._finish(request, request.awaited, "the control process stopped")
        if link.station.pieces.by_plc:
            until = plc.vouched_until(now)
        else:
            until = now if self._dispatch.takes_arrivals and not self._dispatch.cameras_down else None
        self._watching_since = (self._watching_since or until) if until else None
        if self._watching_since and until:
            link.send(EJECTOR, messages.Watching(self._watching_since, until))
        stalled = results.late_in_a_row >= _STALLED_PIECES and now < results.last_late_at + _STALLED_SECONDS
        if self._recipes.workers_for(self._recipes.active) and not stalled:
            link.roster.mark_progress(link.name)

    def _report_down(self, name: str) -> None:
        if name == RECORDER:
            self._alarm = True  # until its successor says otherwise: it cannot raise its own alarm
        elif code := self._down_codes.get(name):
            self._plc.raise_error(code, f"{name} is down")

    def _deliver(self) -> None:
        for piece in self._pieces.finished(time.monotonic()):
            self._results.deliver(piece, self._recipes.loaded[piece.revision])

    # The PLC

    def _read(self) -> list[int]:
        dispatch = self._dispatch
        bits = StatusBit.ONLINE * dispatch.online | StatusBit.READY * dispatch.ready | StatusBit.ALARM * self._alarm
        return self._plc.read(bits, self._pieces.count, self._recipes.number, time.monotonic())

    def _write(self, address: int, words: list[int]) -> None:
        plc, pieces, now = self._plc, self._link.station.pieces, time.monotonic()
        rose, fell = plc.write(address, words, now)
        if rose & ControlBit.TRIGGER and pieces.by_plc:
            self._dispatch.trigger(now)
            self._deliver()
        if fell & ControlBit.TRIGGER and pieces.by == "gate":
            self._dispatch.close_gate()
        if rose & ControlBit.SELECT_RECIPE:
            self._ask_control(plc.recipe, messages.SelectRecipe(plc.command("recipe_number")))
        if rose & ControlBit.OVERRULE:
            plc_id, grade, operator = map(plc.command, ("overrule_piece_id", "overrule_grade", "operator"))
            piece = self._results.latest_with(plc_id)
            self._ask_control(plc.overrule, messages.Overrule(plc_id, grade, operator, plc.boot, piece))
        plc.greeted |= address == 0

    def _ask_control(self, request: Request, question: messages.Question) -> None:
        self._control = self._link.roster.generation(CONTROL)
        request.awaited = self._link.post(CONTROL, question) or -1
        self._finish(request, -1, "the control process is restarting")

    def _finish(self, request: Request, question: int | None, error: str | None) -> None:
        if question is not None and question == request.awaited:
            request.finish(error is None)
            if error:
                log.warning("the PLC's request failed: %s", error)
                if request is self._plc.recipe:
                    self._plc.raise_error(ErrorCode.RECIPE_REFUSED, error)

    # The other processes

    def _receive(self) -> None:
        """ZeroMQ's descriptor signals only an edge, so the inbox has to be emptied."""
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
                self._dispatch.captured(ticket)
            case messages.Arrived():
                self._dispatch.arrived(message)
                self._deliver()
            case messages.Spoiled(ticket, fault):
                self._pieces.spoil(ticket, fault)
                self._deliver()
            case messages.Prepare() | messages.Activate():
                self._recipes.ask(message)
                self._wake.set()
            case messages.Holding():
                self._recipes.hear(message)
            case messages.Done():
                for request in self._plc.recipe, self._plc.overrule:
                    self._finish(request, message.request, message.error)
            case messages.AskStatus():
                self._link.answer(message, self._status())
            case messages.Alarms(active):
                self._alarm = bool(active)
            case messages.EjectorFault(text):
                self._plc.raise_error(ErrorCode.EJECTOR, text)
            case messages.Stop():
                self._dispatch.stopping = True

    def _status(self) -> messages.LineStatus:
        results = self._results
        return messages.LineStatus(
            boot=self._plc.boot,
            revision=self._recipes.active,
            recipe_number=self._recipes.number,
            online=self._dispatch.online,
            error_code=self._plc.error,
            error_text=self._plc.error_text,
            plc_connections=self._server.talking,
            in_flight=len(self._pieces.in_flight),
            pieces=results.reasons.total(),
            accepted=results.accepted,
            grades=dict(results.grades),
            reasons={reason.name.lower(): count for reason, count in results.reasons.items()},
            records_dropped=results.dropped,
        )
