import subprocess
import time
from contextlib import contextmanager

from oksa_daemon.plc.errors import ErrorCode
from oksa_tools.simulators.io_module import SimulatedIoModule
from oksa_tools.simulators.station import free_port

REJECT, ACCEPT = 3, 4


def states(module, coil):
    return [on for which, on, _ in module.edges if which == coil]


def test_tcp_module_gets_one_pulse_a_piece_at_the_encoder_count(station_with, expected):
    port, count = free_port(), 0xFFFF_FF00
    timing = {"delay_counts": 500, "pulse_ms": 400}
    outputs = [{"coil": REJECT, **timing}, {"coil": ACCEPT, "when": "accept", **timing}]
    ejector = {"host": "127.0.0.1", "port": port, "timeout_ms": 5000, "encoder": {"register": 0}, "output": outputs}
    reads = []

    def counter():
        reads.append(count)
        return count

    def move(counts):
        """Returns once the ejector has acted on the new count."""
        nonlocal count
        count = (count + counts) % 2**32
        seen = len(reads)
        plc.wait(lambda: len(reads) > seen + 60, "the encoder to be read")

    with station_with(ejector=ejector) as station, station.plc() as plc:
        plc.wait(lambda: plc.reading["error_code"] == ErrorCode.EJECTOR, "the absent module's error")
        with SimulatedIoModule(port, counter) as module:
            move(0)
            assert module.coils == {REJECT: True, ACCEPT: False}  # nothing is known of what is on the conveyor
            move(10)
            move(500)
            assert module.coils == {REJECT: False, ACCEPT: False}
            for piece_id, wanted in enumerate(expected):
                module.edges.clear()
                plc.sort(piece_id)
                move(0)
                move(499)
                assert not module.edges
                move(1)
                plc.wait(lambda: len(module.edges) == 2, "a pulse")
                assert states(module, ACCEPT if wanted.accept else REJECT) == [True, False]
            assert station.stop() == 0
            assert module.coils == {REJECT: True, ACCEPT: False}


@contextmanager
def pty_pair(socat, folder):
    ends = folder / "station.tty", folder / "module.tty"
    with subprocess.Popen([socat, *(f"pty,raw,echo=0,link={end}" for end in ends)]) as process:
        try:
            while not all(end.exists() for end in ends):
                time.sleep(0.01)
            yield ends
        finally:
            process.terminate()


def test_rtu_module_gets_one_pulse_after_the_delay(station_with, expected, program, tmp_path):
    output = {"coil": REJECT, "delay_ms": 1500, "pulse_ms": 500}
    with pty_pair(program("socat"), tmp_path) as (ours, theirs), SimulatedIoModule(theirs) as module:
        ejector = {"device": ours, "parity": "none", "timeout_ms": 5000, "output": [output]}
        with station_with(ejector=ejector, plc={"deadline_ms": 1400}) as station, station.plc() as plc:
            plc.wait(lambda: states(module, REJECT)[:2] == [True, False], "the safe state to end")
            while plc.sort(1).accept:
                module.edges.clear()
                before = time.monotonic()
            plc.wait(lambda: len(module.edges) == 2, "a pulse")
            (_, _, rose), (_, _, fell) = module.edges
            assert states(module, REJECT) == [True, False]
            assert rose > before + 1.5 and fell > before + 2
