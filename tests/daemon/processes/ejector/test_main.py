"""The ejector's loop against a module on real Modbus TCP, by a clock that only the test moves."""

from collections import deque
from contextlib import ExitStack

import pytest

from oksa_daemon.config.ejector import EjectorSettings, EncoderSettings, OutputSettings
from oksa_daemon.ipc.messages import Graded, Stop, Track, Unseen, Watching
from oksa_daemon.processes.ejector import main
from oksa_daemon.processes.ejector.module import IoModule
from oksa_fastpath.errors import OksaError
from oksa_tools.simulators.io_module import SimulatedIoModule
from oksa_tools.simulators.station import free_port

REJECT, ACCEPT = 3, 4
SAFE, IDLE = {REJECT: True, ACCEPT: False}, {REJECT: False, ACCEPT: False}


class ScriptedLink:
    """The ejector's link and clock. At each `yield` of the script, 10 ms pass and the loop goes round once."""

    def __init__(self):
        self.now, self.count = 100.0, 0xFFFF_FF00
        self.script, self.inbox, self.faults = iter(()), deque(), []

    def monotonic(self):
        return self.now

    def receive(self, timeout):
        if timeout:
            next(self.script, None)
            self.now += 0.01
            return Watching(100.0, self.now)
        return self.inbox.popleft() if self.inbox else None

    def send(self, _, fault):
        self.faults.append(fault.text)

    def beat(self):
        pass

    def move(self, counts, rounds=1):
        self.count = (self.count + counts) % 2**32
        yield from range(rounds)


def test_each_piece_gets_one_pulse_at_its_encoder_count(monkeypatch):
    link, port = ScriptedLink(), free_port()
    module = SimulatedIoModule(port, lambda: link.count)

    def script():
        yield
        assert link.faults == [f"the I/O module at 127.0.0.1 port {port} does not answer"]
        stack.enter_context(module)
        yield
        assert module.coils == SAFE  # nothing is known of what is on the conveyor
        yield from link.move(10)
        yield from link.move(500)
        assert module.coils == IDLE
        for piece, accept in enumerate([True, False, None], 1):  # the last has no result
            module.edges.clear()
            link.inbox += [Track(1, piece, link.now), *[Graded(1, piece, 1, accept)] * (accept is not None)]
            yield from link.move(0)
            yield from link.move(499, rounds=30)
            assert not module.edges
            yield from link.move(1, rounds=5)
            assert module.coils == IDLE | {ACCEPT if accept else REJECT: True}
            yield from link.move(0, rounds=30)
            assert (module.coils, len(module.edges)) == (IDLE, 2)
        link.inbox.append(Stop())

    timing = {"delay_counts": 500, "pulse_ms": 45}
    outputs = [OutputSettings(coil=REJECT, **timing), OutputSettings(coil=ACCEPT, when="accept", **timing)]
    settings = EjectorSettings(
        host="127.0.0.1", port=port, timeout_ms=5000, encoder=EncoderSettings(register=0), outputs=outputs
    )
    link.script = script()
    monkeypatch.setattr(main, "time", link)
    with ExitStack() as stack:
        main.Ejector(link, settings).run()
    assert (module.coils, len(link.faults)) == (SAFE, 1)


def test_a_camera_that_keeps_losing_rows_does_not_flood_the_log(monkeypatch, caplog):
    link, port = ScriptedLink(), free_port()

    def script():
        for _ in range(20):
            link.inbox.append(Unseen(link.now, link.now, "rows were lost or read late"))
            yield
        link.inbox.append(Stop())

    outputs = [OutputSettings(coil=REJECT, delay_ms=1000)]
    link.script = script()
    monkeypatch.setattr(main, "time", link)
    with SimulatedIoModule(port):
        main.Ejector(link, EjectorSettings(host="127.0.0.1", port=port, timeout_ms=5000, outputs=outputs)).run()
    assert (len(link.faults), caplog.text.count("lost or read late")) == (20, 1)


@pytest.mark.parametrize("refused", ["coil", "encoder"])
def test_an_accept_pulse_ends_when_the_module_refuses_something_else(monkeypatch, refused):
    link, port = ScriptedLink(), free_port()

    def refuse(self, first, *others):
        if refused == "encoder" or first == REJECT:
            raise OksaError("refused")
        return write(self, first, *others)

    def script():
        yield from link.move(0, rounds=30)
        link.inbox += [Track(1, 1, link.now), Graded(1, 1, 1, True)]
        yield from link.move(0, rounds=15)
        assert module.coils[ACCEPT]
        monkeypatch.setattr(IoModule, "write" if refused == "coil" else "count", refuse)
        yield from link.move(0, rounds=50)
        assert link.faults and [on for coil, on, _ in module.edges if coil == ACCEPT] == [False, True, False]
        link.inbox.append(Stop())

    timing, write = {"delay_ms": 100, "pulse_ms": 5000}, IoModule.write
    outputs = [OutputSettings(coil=REJECT, **timing), OutputSettings(coil=ACCEPT, when="accept", **timing)]
    settings = EjectorSettings(
        host="127.0.0.1", port=port, timeout_ms=5000, encoder=EncoderSettings(register=0), outputs=outputs
    )
    link.script = script()
    monkeypatch.setattr(main, "time", link)
    with SimulatedIoModule(port) as module:
        main.Ejector(link, settings).run()
