"""The ejector process: it follows the pieces down the conveyor, and writes the coils of the I/O module."""

import logging
import math
import time

from oksa_daemon.config.ejector import EjectorSettings
from oksa_daemon.ipc.link import EJECTOR_GUARD, OUTPUT, TICK, Link
from oksa_daemon.ipc.messages import EjectorFault, Graded, Stop, Track, Unseen, Watching
from oksa_daemon.processes.ejector.guard import Guard
from oksa_daemon.processes.ejector.module import IoModule
from oksa_daemon.processes.ejector.schedule import CoilSchedule
from oksa_fastpath.errors import OksaError

_CYCLE = 0.002  # seconds
_LOG_AGAIN = 60.0  # seconds after which a lasting fault is logged again
_REFRESH = 0.2  # seconds between writes of an unchanged coil: they feed the module's watchdog, and mend its restart

log = logging.getLogger(__name__)


def main(link: Link) -> None:
    """Drive the I/O module, or guard the process that does, until the supervisor says stop."""
    assert link.station.ejector
    process = (Guard if link.name == EJECTOR_GUARD else Ejector)(link, link.station.ejector)
    link.ready()
    process.run()


class Ejector:
    """The loop between output's messages, the coil schedule and the I/O module."""

    def __init__(self, link: Link, settings: EjectorSettings) -> None:
        self._link, self._settings = link, settings
        self._module, self._schedule = IoModule(settings), CoilSchedule(settings)
        self._written: dict[int, tuple[bool, float]] = {}  # by coil: state, time
        self._safe = {output.coil: output.safe for output in settings.outputs}
        self._leave_at = math.inf
        self._logged = "", -math.inf  # the last fault that was logged, and when

    def run(self) -> None:
        """Write the coils until `Stop` has come and the last pieces have passed.

        Then leave them in their safe states. They are also held so while any request to the module fails.
        """
        has_failed = False
        while self._leave_at == math.inf or (self._schedule.busy and time.monotonic() < self._leave_at):
            self._listen(TICK if has_failed else _CYCLE)
            try:
                if has_failed:
                    self._recover()
                self._drive()
                has_failed = False
            except OksaError as error:
                if not has_failed:
                    self._module.make_safe(self._link.beat)
                has_failed = True
                self._written.clear()
                self._report_fault(str(error))
        self._module.make_safe(self._link.beat)

    def _listen(self, timeout: float) -> None:
        while message := self._link.receive(timeout):
            timeout = 0
            match message:
                case Track(boot, piece, began):
                    self._schedule.track((boot, piece), began)
                case Graded(boot, piece, grade_number, accept):
                    self._schedule.set_grade((boot, piece), grade_number, accept)
                case Watching(since, at):
                    self._schedule.mark_watched(since, at)
                case Unseen(since, until, fault):
                    self._schedule.mark_unseen(since, until)
                    if fault:
                        self._report_fault(fault)
                case Stop():
                    self._leave_at = time.monotonic() + self._settings.drain_seconds

    def _drive(self) -> None:
        schedule, missed, stuck = self._schedule, self._schedule.missed, self._schedule.stuck
        self._read_encoder()
        now = time.monotonic()
        states = schedule.step(now)
        changed = [coil for coil, on in states.items() if coil not in self._written or self._written[coil][0] != on]
        changed.sort(key=lambda coil: states[coil] != self._safe[coil])  # what makes a coil safe goes first
        stale = [coil for coil, (_, at) in self._written.items() if now - at > _REFRESH]
        for coil in changed or stale[:1]:
            self._link.beat()
            self._module.write(coil, states[coil])
            self._written[coil] = states[coil], now
        if schedule.stuck > stuck:
            self._report_fault("the encoder stands still while pieces come; check its wheel and cable")
        elif schedule.missed > missed:
            self._report_fault(f"{schedule.missed - missed} pieces had passed the ejector before it could fire")

    def _read_encoder(self) -> None:
        if encoder := self._settings.encoder:
            self._link.beat()
            self._schedule.odometer.sample(self._module.count(encoder), time.monotonic())

    def _recover(self) -> None:
        """Hold the coils that can be reached safe. It raises OksaError until every one can, and the encoder too."""
        if error := self._module.make_safe(self._link.beat):
            raise error
        self._read_encoder()

    def _report_fault(self, text: str) -> None:
        (last_text, last_at), now = self._logged, time.monotonic()
        if text != last_text or now > last_at + _LOG_AGAIN:
            log.error("%s", text)
            self._logged = text, now
        self._link.send(OUTPUT, EjectorFault(text))
