"""The faults that strike just as a piece comes or goes. Each is a context manager, as those of `faults` are."""

import math
import os
import random
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial

from oksa_tools.benchmarks.line.conveyor_line import ConveyorLine
from oksa_tools.simulators.station import RunningStation

_SECONDS = 0.04, 1.6  # the shortest and longest: from within `plc.trigger_ms` to several pieces


class TimedFaults:
    """Stalls, outages of the link and restarts of the PLC, by name in `kinds`."""

    def __init__(self, station: RunningStation, line: ConveyorLine, chance: random.Random) -> None:
        self._station, self._line, self._plc, self._chance = station, line, line.plc, chance
        self.kinds: dict[str, Callable[[], AbstractContextManager[None]]] = {
            "stall output at a piece": partial(self._stall, "output"),
            "stall a camera at a piece": lambda: self._stall(f"camera-{chance.randint(1, len(line.cameras))}"),
            "hold up the PLC's link": self._hold_link,
            "cut the PLC's link": self._cut_link,
            "restart the PLC": self._restart_plc,
        }

    def _plan(self) -> tuple[float, float]:
        """Choose the PLC's program, and return the start and end of a span of time around an edge at the barrier."""
        chance = self._chance
        self._line.collect()
        if not self._plc.program.ids:
            self._plc.is_careful = chance.random() < 0.3
        seconds = math.exp(chance.uniform(*map(math.log, _SECONDS)))
        start = chance.choice(self._plc.next_edges(time.monotonic() + 0.15)) - chance.uniform(0, min(seconds, 0.1))
        return start, start + seconds

    def _run_until(self, end: float) -> None:
        self._plc.wait(lambda: time.monotonic() >= end, "the belt")

    @contextmanager
    def _stall(self, name: str) -> Iterator[None]:
        self._plc.wait(lambda: name in self._station.pids(), f"{name} to run")
        process = os.pidfd_open(self._station.pids()[name])
        start, end = self._plan()

        def stall() -> None:  # in a thread, as the PLC waits for a stalled output's reply
            for at, number in (start, signal.SIGSTOP), (end, signal.SIGCONT):
                time.sleep(max(0, at - time.monotonic()))
                with suppress(ProcessLookupError):
                    signal.pidfd_send_signal(process, number)
            os.close(process)

        thread = threading.Thread(target=stall)
        thread.start()
        self._run_until(end)
        thread.join()
        yield

    @contextmanager
    def _hold_link(self) -> Iterator[None]:
        start, end = self._plan()
        self._run_until(start)
        self._plc.hold_next_request(end)
        yield

    @contextmanager
    def _cut_link(self) -> Iterator[None]:
        start, end = self._plan()
        self._run_until(start)
        self._plc.disconnect()
        time.sleep(max(0, end - time.monotonic()))
        yield

    @contextmanager
    def _restart_plc(self) -> Iterator[None]:
        """It comes back with an id that it has used just before, and reads no result until its first piece comes."""
        plc, chance = self._plc, self._chance
        start, end = self._plan()
        cut = start + chance.uniform(0, 0.5)  # so mostly with a piece under the camera
        self._run_until(cut)
        self._line.collect()
        standing_id, beat = plc.last_id, plc.program.beat
        plc.disconnect()
        time.sleep(end - start)
        plc.restart()
        plc.last_id, plc.acknowledges = max(0, standing_id - chance.randint(1, 2)), False
        retained = chance.choice(["nothing", "id", "id and heartbeat"] if self._line.by_plc else ["nothing"])
        if retained != "nothing":
            plc.set("piece_id", standing_id)
        # With both retained, nothing shows the restart until the id is used again.
        plc.reads_at_once = retained != "id and heartbeat"
        plc.program.beat = 0 if plc.reads_at_once else beat
        self._line.checker.may_repeat = True
        yield
