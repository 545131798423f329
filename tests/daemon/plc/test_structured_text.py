"""The manual's function block: it is standard, the simulated PLC is its twin, and it does what the manual says."""

import random
import re

import pytest

from oksa_daemon.plc.registers import READ_BLOCK, RESULT, STATUS, ControlBit, StatusBit
from oksa_tools.simulators.plc_program import CutsSnapshot, PlcProgram, RegisterSnapshot
from tests.daemon.plc.structured_text import FunctionBlock
from tests.daemon.plc.test_manual import MANUAL

SOURCE = re.search(r"```iecst\n(.*?)```", MANUAL, re.DOTALL)[1]
TRIGGER, LATE = ControlBit.TRIGGER, ControlBit.LATE_TRIGGER


def registers(**values):
    words = [0] * READ_BLOCK.words
    for name, value in values.items():
        register = (STATUS | RESULT)[name]
        words[register.address - 100 : register.end - 100] = [value >> 16, value & 0xFFFF][-register.words :]
    return words


def random_cuts(chance, status):
    """Each of its two requests is mostly of the result that `status` shows."""
    words = [chance.getrandbits(16) for _ in range(200)]
    words[12] = chance.choice([0, 1, 21, 22, 32, 999])
    for first in 0, 198:
        words[first] = status["boot_count"] + (chance.random() < 0.1)
        words[first + 1] = status.get("result_number", 0) ^ (chance.random() < 0.1)
    return CutsSnapshot(words)


def test_it_has_nothing_of_a_dialect():
    assert "//" not in SOURCE and not re.search(r"\.\d", SOURCE.replace("..", " "))
    with pytest.raises(AssertionError, match="syntax"):
        FunctionBlock(SOURCE.replace("NOT Silence.Q", "Sts[100].2"))
    with pytest.raises(AssertionError, match=r"\+ on WORD"):
        FunctionBlock(SOURCE.replace("INT_TO_WORD(Beat)", "Cmd[1] + 1")).scan(0)


def test_the_simulated_plc_does_the_same_in_every_scan():
    executed, fullest = set(), 0
    for seed in range(12):
        chance, block, twin = random.Random(seed), FunctionBlock(SOURCE), PlcProgram(max_delay=0.05)
        commands, now = [0] * 10, 0
        twin.gate, twin.with_cuts = seed % 2 == 1, seed % 3 > 0
        status = {"status": 0, "heartbeat": 0, "boot_count": 0, "piece_count": chance.choice([0, 65_535])}
        is_cut_off = seed == 11  # for long enough to fill the ring
        for scan in range(500):
            now += chance.choice([1, 10, 30, 400])
            twin.piece_at_camera ^= chance.random() < (0.8 if is_cut_off else 0.15)
            twin.piece_id = chance.getrandbits(32)
            if chance.random() < 0.5 and not (is_cut_off and scan < 250):
                status |= {name: chance.getrandbits(16) for name in ("status", "heartbeat", "grade", "result_flags")}
                status |= {"result_piece_id": chance.getrandbits(32)}
                status["result_number"] = (status["piece_count"] + chance.randint(-9, 1)) % 65_536
                status["boot_count"] = chance.choice([1, 2]) if chance.random() < 0.02 else status["boot_count"] or 1
            words = registers(**status) if chance.random() < 0.95 else registers()
            commands[0] ^= chance.choice([0, ControlBit.RESET_ERROR])  # a bit of the user's
            inputs = {"PieceAtCamera": twin.piece_at_camera, "PieceId": twin.piece_id, "Gate": twin.gate}
            twin.cuts = random_cuts(chance, status) if scan % 2 else twin.cuts
            inputs |= {"WithCuts": twin.with_cuts, "Cuts": dict(enumerate(twin.cuts.words, 300))}
            block.scan(now, Sts=dict(enumerate(words, 100)), Cmd=dict(enumerate(commands)), **inputs)
            twin.scan(RegisterSnapshot(words), commands, now * 1.000_001 / 1000)  # so that no rounding decides
            assert list(block.values["Cmd"].values()) == commands
            outputs = "NewResult", "ResultId", "Grade", "Accept", "Value", "Restarted", "Alive"
            in_python = [getattr(twin, re.sub("(?<=.)([A-Z])", r"_\1", name).lower()) for name in outputs]
            assert [block.values[name] for name in outputs] == in_python
            parts = zip(
                *(block.values[name].values() for name in ("PartStart", "PartLength", "PartGrade")), strict=True
            )
            assert list(parts)[: block.values["PartCount"]] == [tuple(part.values())[:3] for part in twin.parts]
            fullest = max(fullest, block.values["Waiting"])
        executed |= block.executed
    assert (executed, fullest) == (block.assignments(), 64)


class Bench:
    """The block in scans of 10 ms, with a station whose registers the test sets."""

    def __init__(self, gate=False, **status):
        self.block, self.now, self.gate = FunctionBlock(SOURCE), 0, gate
        self.status = {"boot_count": 1} | status
        self.scan()

    def scan(self, piece=None, times=1, **status):
        """Returns the trigger's bits and the id."""
        self.status |= status
        for _ in range(times):
            self.now += 10
            inputs = {"PieceAtCamera": piece is not None, "PieceId": piece or 0, "Gate": self.gate}
            self.block.scan(self.now, Sts=dict(enumerate(registers(**self.status), 100)), **inputs)
        commands = self.block.values["Cmd"]
        return commands[0] & (TRIGGER | LATE), commands[2] << 16 | commands[3]


def test_a_trigger_that_has_waited_is_marked_as_late():
    bench = Bench()
    assert bench.scan(70_000) == (TRIGGER, 70_000)
    assert bench.scan(times=4) == (TRIGGER, 70_000)
    assert bench.scan() == (TRIGGER | LATE, 70_000)
    assert bench.scan(status=StatusBit.TRIGGER_ACK)[0] == 0


def test_a_piece_that_comes_during_the_last_handshake_is_triggered_after_it():
    bench = Bench()
    bench.scan(1), bench.scan()
    assert bench.scan(2, status=StatusBit.TRIGGER_ACK) == (0, 1)
    assert bench.scan(status=0) == (TRIGGER, 2)


def test_a_gate_is_held_while_its_piece_is_at_the_barrier():
    bench = Bench(gate=True)
    bench.scan(1)
    assert bench.scan(1, times=20, status=StatusBit.TRIGGER_ACK) == (TRIGGER, 1)
    assert bench.scan() == (0, 1)


def test_a_restarted_plc_uses_no_result_from_before_its_start():
    accepted = {"status": StatusBit.RESULT_VALID, "result_flags": 3, "result_piece_id": 1}
    bench = Bench(piece_count=65_535)
    for number, is_own in (65_535, False), (0, True):
        bench.scan(result_number=number, **accepted)
        assert (bench.block.values["NewResult"], bench.block.values["Accept"]) == (is_own, is_own)
        assert bench.block.values["Cmd"][0] == ControlBit.RESULT_ACK
        bench.scan(status=0)


def test_a_result_is_taken_only_with_its_own_cuts():
    bench = Bench()
    bench.block.values["WithCuts"] = True
    cuts, values = bench.block.values["Cuts"], bench.block.values
    cuts |= {300: 1, 301: 4, 312: 22, 320: 15, 425: 900, 498: 1, 499: 4}
    bench.scan(status=StatusBit.RESULT_VALID, result_number=5, result_flags=2)
    cuts[301] = 5
    bench.scan()
    assert not (values["NewResult"] or values["Cmd"][0])
    cuts[499] = 5
    bench.scan()
    assert (values["NewResult"], values["PartCount"], values["PartStart"][1], values["PartStart"][22]) == (
        1,
        22,
        15,
        900,
    )
    cuts[301] = 0  # The station has taken the acknowledgement, which the older status does not show yet.
    bench.scan()
    assert (values["NewResult"], values["Cmd"][0]) == (False, ControlBit.RESULT_ACK)
