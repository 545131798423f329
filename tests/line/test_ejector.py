"""A whole station and an I/O module. Exact timing is tested in tests/daemon/processes/ejector, by its own clock."""

import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from oksa_daemon.plc.errors import ErrorCode
from oksa_daemon.plc.registers import StatusBit
from oksa_tools.benchmarks.line.stock import replay_camera
from oksa_tools.simulators.io_module import SimulatedIoModule
from oksa_tools.simulators.station import free_port
from tests.waiting import eventually

REJECT, ACCEPT, GUARD = 3, 4, 5
SECONDS = 5  # of the delay and of a pulse, and so the longest stall of the machine that these tests outlast

# A stall rightly brings on the safe state, so only a coil that no piece fires has one that shows.
TIMING = {"delay_ms": 1000 * SECONDS, "pulse_ms": 1000 * SECONDS}
OUTPUTS = [
    {"coil": REJECT, "safe_state": "off", **TIMING},
    {"coil": ACCEPT, "when": "accept", **TIMING},
    {"coil": GUARD, "grades": [99], "safe_state": "on", **TIMING},
]
PLC = {"deadline_ms": 1000 * SECONDS - 1}


@contextmanager
def pty_pair(socat, folder):
    ends = folder / "station.tty", folder / "module.tty"
    with subprocess.Popen([socat, *(f"pty,raw,echo=0,link={end}" for end in ends)]) as process:
        try:
            eventually(lambda: all(end.exists() for end in ends))
            yield ends
        finally:
            process.terminate()


@pytest.fixture(params=["tcp", "rtu"])
def wiring(request, program, tmp_path):
    """The module, and the keys of the `[ejector]` table that reach it."""
    if request.param == "tcp":
        with SimulatedIoModule(port := free_port()) as module:
            yield module, {"host": "127.0.0.1", "port": port}
    else:
        with pty_pair(program("socat"), tmp_path) as (ours, theirs), SimulatedIoModule(theirs) as module:
            yield module, {"device": ours, "parity": "none"}


def test_each_piece_pulses_its_coil_once_after_the_delay(station_with, boards, expected, wiring, tmp_path):
    module, keys = wiring

    def edges(coil):
        return [(on, at) for which, on, at in module.edges if which == coil]

    by_route = {result.accept: board for result, board in zip(expected, boards, strict=True)}
    camera = replay_camera(tmp_path, [by_route[True], by_route[False]])
    ejector = keys | {"timeout_ms": 5000, "output": OUTPUTS}
    with station_with(camera, ejector=ejector, plc=PLC) as station, station.plc() as plc:
        triggered = {}
        for coil in ACCEPT, REJECT:
            triggered[coil] = time.monotonic()
            assert plc.sort(coil).accept == (coil == ACCEPT)
        plc.wait(lambda: len(edges(ACCEPT)) == len(edges(REJECT)) == 3, "both pulses")
        plc.wait(lambda: not module.coils[GUARD], "the safe state to end")
        assert station.stop() == 0
    for coil, at in triggered.items():
        _, (_, rose), (_, fell) = edges(coil)
        assert [on for on, _ in edges(coil)] == [False, True, False]
        assert rose > at + SECONDS and fell > at + 2 * SECONDS
    assert edges(GUARD)[0][0] and module.coils[GUARD]


def test_the_plc_is_told_of_an_absent_module_and_of_a_dead_ejector(station_with):
    ejector = {"host": "127.0.0.1", "port": (port := free_port()), "timeout_ms": 5000, "output": OUTPUTS}
    with station_with(ejector=ejector, plc=PLC) as station, station.plc() as plc:
        plc.wait(lambda: plc.reading["error_code"] == ErrorCode.EJECTOR, "the absent module's error")
        with SimulatedIoModule(port) as module:
            plc.wait(lambda: len(module.coils) == len(OUTPUTS), "the module to be found")
            eventually(lambda: plc.reset_error() or not plc.reading.has(StatusBit.ERROR))
            station.send_signal("ejector", signal.SIGKILL)
            plc.wait(lambda: plc.reading["error_code"] == ErrorCode.EJECTOR, "the dead ejector's error")


def test_the_guard_ends_an_accept_pulse_when_the_ejector_dies(station_with, wiring):
    module, keys = wiring
    ejector = keys | {"timeout_ms": 5000, "output": OUTPUTS}
    with station_with(ejector=ejector, plc=PLC) as station, station.plc() as plc:
        plc.wait(lambda: len(module.coils) == len(OUTPUTS), "the ejector")
        station.send_signal("supervisor", signal.SIGSTOP)  # so that no new ejector can do it
        try:
            plc.wait(lambda: plc.sort(1).accept, "an accepted piece")
            plc.wait(lambda: module.coils[ACCEPT], "the pulse")
            station.send_signal("ejector", signal.SIGKILL)
            plc.wait(lambda: not module.coils[ACCEPT] and module.coils[GUARD], "the safe states")
        finally:
            station.send_signal("supervisor", signal.SIGCONT)


def test_the_guard_kills_an_ejector_that_hangs(station_with):
    ejector = {"host": "127.0.0.1", "port": free_port(), "output": OUTPUTS}
    with station_with(ejector=ejector, plc=PLC) as station:
        station.send_signal("ejector", signal.SIGSTOP)
        eventually(lambda: "killing it, to set the coils safe" in station.log, seconds=50)  # before hang_ms
