"""The ejector process: it follows the pieces down the conveyor, and writes the coils of the I/O module."""

import logging
import math
import time
from contextlib import suppress

from oksa_daemon.config.ejector import EjectorSettings
from oksa_daemon.ipc.link import OUTPUT, TICK, Link
from oksa_daemon.ipc.messages import EjectorFault, Graded, Stop, Track, Unseen, Watching
from oksa_daemon.processes.ejector.module import IoModule
from oksa_daemon.processes.ejector.schedule import CoilSchedule
from oksa_fastpath.errors import OksaError

_CYCLE = 0.002  # seconds
_LOG_AGAIN = 60.0  # seconds after which a lasting fault is logged again
_REFRESH = 0.2  # seconds between writes of an unchanged coil: they feed the module's watchdog, and mend its restart

log = logging.getLogger(__name__)


def main(link: Link) -> None:
    """Drive the I/O module until the supervisor says stop."""
    assert link.station.ejector
    ejector = Ejector(link, link.station.ejector)
    link.ready()
    ejector.run()


class Ejector:
    """The loop between output's messages, the coil schedule and the I/O module."""

    def __init__(self, link: Link, settings: EjectorSettings) -> None:
        self._link, self._settings = link, settings
        self._module, self._schedule = IoModule(settings), CoilSchedule(settings)
        self._written: dict[int, tuple[bool, float]] = {}  # by coil: state, time
        self._leave_at = math.inf
        self._logged = "", -math.inf  # the last fault that was logged, and when

    def run(self) -> None:
        """Write the coils until `Stop` has come and the last pieces have passed.

        Then leave them in their safe states.
        """
        rest = _CYCLE
        while self._leave_at == math.inf or (self._schedule.busy and time.monotonic() < self._leave_at):
            self._listen(rest)
            try:
                self._drive()
                rest = _CYCLE
            except OksaError as error:
                rest = TICK
                self._written.clear()
                self._report_fault(str(error))
        with suppress(OksaError):
            for output in self._settings.outputs:
                self._module.write(output.coil, output.safe)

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
                case Unseen(since, until):
                    self._schedule.mark_unseen(since, until)
                    self._report_fault("a camera's rows were lost or read late, so that stretch meets the safe state")
                case Stop():
                    self._leave_at = time.monotonic() + self._settings.drain_seconds

    def _drive(self) -> None:
        schedule, missed, stuck = self._schedule, self._schedule.missed, self._schedule.stuck
        if encoder := self._settings.encoder:
            schedule.odometer.sample(self._module.count(encoder), time.monotonic())
        now = time.monotonic()
        states = schedule.step(now)
        changed = [coil for coil, on in states.items() if coil not in self._written or self._written[coil][0] != on]
        stale = [coil for coil, (_, at) in self._written.items() if now - at > _REFRESH]
        for coil in changed or stale[:1]:
            self._link.beat()
            self._module.write(coil, states[coil])
            self._written[coil] = states[coil], now
        if schedule.stuck > stuck:
            self._report_fault("the encoder stands still while pieces come; check its wheel and cable")
        elif schedule.missed > missed:
            self._report_fault(f"{schedule.missed - missed} pieces had passed the ejector before it could fire")

    def _report_fault(self, text: str) -> None:
        (last_text, last_at), now = self._logged, time.monotonic()
        if text != last_text or now > last_at + _LOG_AGAIN:
            log.error("%s", text)
            self._logged = text, now
        self._link.send(OUTPUT, EjectorFault(text))
