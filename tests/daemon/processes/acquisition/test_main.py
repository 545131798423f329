"""The camera's loop, with a scripted camera and a clock that only the script moves."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from oksa_daemon.cameras.camera import CameraError, Strip
from oksa_daemon.config.loading import parse_station
from oksa_daemon.faults import Reason
from oksa_daemon.ipc.messages import Capture, CloseGate, Missed, Ticket, Unlit, Unseen
from oksa_daemon.processes.acquisition import main

STATION = 'recipe = "r"\n[[camera]]\nsource = "generated"\n'
EJECTOR = '[ejector]\nhost = "h"\n[[ejector.output]]\ncoil = 0\ndelay_ms = 3000\n'
TICKET = Ticket(1, 1, 0, "r", "worker-1", 99.0)


class Rig:
    """Also the camera and the sink of faces. Each strip is one row, whose level names it."""

    def __init__(self, monkeypatch, tables="", on_demand=False, wired=False, endless=False):
        monkeypatch.setattr(main, "time", self)
        self.on_demand, self.wired, self.endless = on_demand, wired, endless
        self.now, self.is_open, self.rows, self.levels, self.fault, self.trigger_seconds = 0.0, False, 0, [], None, 0
        self.link = Mock(station=parse_station(STATION + tables, Path("s")))
        self.acquisition = main.Acquisition(self.link, 0, self, self)
        self.handle = self.acquisition._handle

    def monotonic(self):
        return self.now

    def trigger(self, piece, since):
        self.now += self.trigger_seconds

    def read(self, timeout):
        return self.strip

    def begin(self, lead_rows=0, ticket=None):
        self.is_open, self.rows, self.began = True, 0, self.now

    def write(self, pixels, last):
        self.levels += pixels[:, 0, 0].tolist()
        self.rows, self.is_open = self.rows + len(pixels), not last

    def spoil(self, fault):
        self.fault = self.fault or fault.reason

    def play(self, levels, seconds=0.01, **flags):
        for level in levels:
            self.now += seconds
            self.strip = None if level is None else Strip(np.full((1, 16, 1), level, np.uint8), **flags)
            self.acquisition._read()

    def sent(self, kind):
        return [call.args[1] for call in self.link.send.mock_calls if isinstance(call.args[1], kind)]


@pytest.fixture
def rig(monkeypatch):
    return lambda *tables, **camera: Rig(monkeypatch, *tables, **camera)


def test_only_a_wired_camera_reconnects_after_a_missed_trigger(rig):
    rig().handle(Missed())
    wired = rig(wired=True)
    wired.handle(Capture(TICKET, 0, 0))
    with pytest.raises(CameraError):
        wired.handle(Missed())
    assert wired.fault


@pytest.mark.parametrize("kind", [{}, {"on_demand": True}, {"endless": True}], ids=["area", "software", "line"])
@pytest.mark.parametrize("stall", ["none", "before", "within"])
def test_a_trigger_that_reaches_the_camera_late_is_missed(rig, kind, stall):
    line = rig(**kind)
    line.now, line.trigger_seconds = 1.5 * (stall == "before"), 1.5 * (stall == "within")
    line.handle(Capture(TICKET, 0, 0))
    assert line.fault == (None if stall == "none" else Reason.MISSED_TRIGGER)


def test_rows_that_waited_through_a_stall_spoil_even_a_timely_trigger(rig):
    line, wired = rig(endless=True), rig(wired=True)
    wired.now = 1.5
    with pytest.raises(CameraError):
        wired.handle(Capture(TICKET, 1.5, 1.5))
    line = rig(endless=True)
    line.play([1], seconds=1.5, more=True)
    line.handle(Capture(TICKET, 1.5, 1.5))
    assert line.fault == wired.fault == Reason.MISSED_TRIGGER


def test_a_gated_piece_gets_the_rows_that_passed_while_its_trigger_was_on_the_way(rig):
    line = rig('[pieces]\nby = "gate"\n', endless=True)
    line.play(range(1, 21))
    line.handle(Capture(TICKET, 0.125, 0.125))
    line.handle(CloseGate(line.now))
    line.play([21, 22])
    assert (line.levels, line.fault) == (list(range(13, 22)), None)


@pytest.mark.parametrize(("since", "levels"), [(0.185, range(19, 24)), (0.125, range(13, 22))])
def test_rows_that_may_be_from_before_the_trigger_do_not_count_towards_its_piece(rig, since, levels):
    line = rig("[pieces]\nrows = 5\n", endless=True)
    line.play(range(1, 21))
    line.handle(Capture(TICKET, since, 0.185))
    line.play(range(21, 30))
    assert line.levels[: len(levels)] == list(levels) and len(line.levels) <= len(levels) + 1


@pytest.mark.parametrize("stall", ["before", "after"])
def test_a_gate_that_closes_late_spoils_its_piece(rig, stall):
    line = rig('[pieces]\nby = "gate"\n', endless=True)
    line.handle(Capture(TICKET, 0, 0))
    line.play([1])
    line.handle(CloseGate(line.now - 1.5 * (stall == "before")))
    line.play([2], seconds=1.5 if stall == "after" else 0.01)
    assert line.fault == Reason.MISSED_TRIGGER


def test_the_ejector_hears_of_lost_and_late_frames(rig):
    line = rig('[pieces]\nby = "image"\n' + EJECTOR)
    line.play([1, None], 0.0625)
    line.play([2], 0.0625, lost=True)
    line.play([3], 0.0625)
    line.play([4], 1, more=True)
    line.play([5, 6], 0.0625)
    spans = [(unseen.since, unseen.until) for unseen in line.sent(Unseen)]
    assert spans == [(0.0625, 0.1875), (0.25, 1.25), (0.25, 1.3125)]


ARRIVAL = '[pieces]\nby = "arrival"\ngap_rows = 2\n' + EJECTOR


def test_an_idle_belt_is_no_fault_and_lamps_that_go_out_are_one_at_once(rig):
    line = rig(ARRIVAL)
    line.play([20] * 500 + [150] * 3 + [20] * 500)
    assert not line.sent(Unlit | Unseen)
    went_out = line.now
    line.play([7] * 4)
    assert line.sent(Unlit) and line.sent(Unseen)[-1].since <= went_out + 0.0101
    line.play([20] * 4)
    line.link.reset_mock()
    line.play([20] * 10)
    assert not line.sent(Unlit | Unseen)


def test_a_belt_that_has_never_been_lit_is_a_fault_before_a_hidden_piece_can_reach_the_ejector(rig):
    line = rig(ARRIVAL)
    line.play(([0] * 100 + [150] * 3) * 5)  # short gaps on a black belt
    assert not line.sent(Unlit | Unseen)
    went_out = line.now
    line.play([0] * 250)
    assert line.sent(Unlit) and line.sent(Unseen)[-1] == Unseen(pytest.approx(went_out, abs=0.011), line.now)


def test_a_piece_that_does_not_end_may_hide_others_from_the_ejector(rig):
    line = rig(ARRIVAL)
    line.play([20] * 4 + [150] * 250)
    assert line.sent(Unseen)[-1] == Unseen(line.began, line.now)
