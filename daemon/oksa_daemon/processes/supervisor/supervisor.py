"""`oksa run`: one loop that keeps the running processes as the process table says."""

import logging
import os
import signal
import time
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import zmq
from msgspec.structs import replace

from oksa_daemon.config.checking import load_recipes
from oksa_daemon.config.loading import parse_station, read_station_text
from oksa_daemon.config.station import Station
from oksa_daemon.ipc.bus import Outbox
from oksa_daemon.ipc.link import OUTPUT, TICK, Launch
from oksa_daemon.ipc.messages import Stop
from oksa_daemon.ipc.ring import ring_bytes
from oksa_daemon.ipc.roster import Roster
from oksa_daemon.processes.supervisor.process import SupervisedProcess
from oksa_daemon.processes.supervisor.scheduling import raise_supervisor
from oksa_daemon.processes.supervisor.state import prepare_state, witness_path
from oksa_daemon.processes.supervisor.table import process_table, usable_cores
from oksa_daemon.service.notify import Notifier
from oksa_daemon.store.boots import BootCounter
from oksa_fastpath.errors import OksaError

_STOP_SECONDS = 5.0  # the time that a process gets to end, beyond its `drain_seconds`
_PROGRESS_SECONDS = 1.0  # output must have reported progress this recently

log = logging.getLogger(__name__)


def run_station(path: Path) -> None:
    """Run the station of this file. Returns after SIGTERM or SIGINT, when the pieces in flight have their results."""
    text = read_station_text(path)
    station = parse_station(text, path)
    cores = {spec.name: spec.cores for spec in process_table(station)}
    recipes = load_recipes(station)
    with ExitStack() as stack:
        boots = stack.enter_context(closing(BootCounter(station.state, witness_path(path))))
        prepare_state(station, boots, recipes)
        del recipes
        raise_supervisor(station.processes.realtime_priority)
        os.sched_setaffinity(0, usable_cores(station))
        folder = stack.enter_context(TemporaryDirectory(prefix="oksa-", dir=os.environ.get("RUNTIME_DIRECTORY")))
        launch = Launch(
            name="",  # this and the generation are filled in at each start of a process
            generation=0,
            supervisor_pid=os.getpid(),
            station_file=str(path.absolute()),
            station_text=text,
            folder=folder,
            cores=cores,
            roster=os.memfd_create("oksa"),
            rings=[os.memfd_create("oksa-ring") for _ in station.cameras],
        )
        for ring in launch.rings:  # A worker may map it before its camera has reserved the memory.
            os.ftruncate(ring, ring_bytes(station.ring))
        context = zmq.Context()
        stack.callback(context.destroy, linger=0)
        Supervisor(station, launch, boots, context).run()


class Supervisor:
    """Keeps every process of the table running, and reports to systemd."""

    def __init__(self, station: Station, launch: Launch, boots: BootCounter, context: zmq.Context) -> None:
        self._station = station
        self._roster = Roster(launch.roster, launch.cores)
        self._outbox = Outbox(context, Path(launch.folder), self._roster)
        self._notifier = Notifier()
        self._processes = [
            SupervisedProcess(
                spec,
                replace(launch, name=spec.name),
                self._roster,
                boots.advance if spec.name == OUTPUT else count(1).__next__,
                station.processes.realtime_priority,
            )
            for spec in process_table(station)
        ]
        self._stopping = False

    def run(self) -> None:
        """Supervise until a signal comes, and then stop the processes in order. None outlives this call."""
        for number in signal.SIGTERM, signal.SIGINT:
            signal.signal(number, self._on_signal)
        try:
            if self._start():
                while not self._stopping:
                    self._reconcile()
                    self._report()
                    time.sleep(TICK)
                self._stop()
        finally:
            for process in self._processes:
                process.kill()
            while any(process.running for process in self._processes):
                self._reconcile(wanted=False)
                time.sleep(0.005)

    def _on_signal(self, *_: object) -> None:
        self._stopping = True

    def _reconcile(self, wanted: bool = True) -> None:
        for process in self._processes:
            process.reconcile(time.monotonic(), wanted)

    def _start(self) -> bool:
        """Start the processes, and return whether the station got ready before a signal came.

        A required process that dies as it starts would die again, so that is an error, unless it waits for a device.
        """
        while not self._stopping:
            self._reconcile()
            for process in self._processes:
                if process.cannot_start and process.spec.required and not process.spec.has_device:
                    raise OksaError(process.exit_message)
            settled = all(process.up or process.deaths or process.spec.is_listener for process in self._processes)
            if settled and self._roster.seconds_since_progress(OUTPUT) < _PROGRESS_SECONDS:
                plc = self._station.plc
                log.info("ready: Modbus on %s port %d", plc.address, plc.port)
                self._notifier.ready()
                return True
            time.sleep(0.01)
        return False

    def _describe(self) -> str:
        down = [process.exit_message or f"{process.spec.name} is down" for process in self._processes if not process.up]
        return "; ".join(down) or "sorting"

    def _report(self) -> None:
        """Feed the watchdog and set the status. An unplugged camera still feeds it, as a restart would not help."""
        if self._roster.seconds_since_progress(OUTPUT) < _PROGRESS_SECONDS:
            self._notifier.watchdog()
        self._notifier.status(self._describe())

    def _stop(self) -> None:
        log.info("stopping")
        self._notifier.stopping()
        for order in sorted({process.spec.stop_order for process in self._processes}):
            leaving = [process for process in self._processes if process.spec.stop_order == order]
            began = time.monotonic()
            for process in leaving:
                if not self._outbox.send(process.spec.name, Stop()):
                    process.kill()
            while any(process.running for process in leaving):
                self._reconcile(wanted=False)
                self._notifier.watchdog()
                for process in leaving:
                    if time.monotonic() > began + process.spec.drain_seconds + _STOP_SECONDS:
                        process.kill()
                time.sleep(0.01)
