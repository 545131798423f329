"""Output's answers to late triggers and to a PLC that restarts, by a clock that only the test moves."""

from pathlib import Path
from unittest.mock import Mock

import pytest

from oksa_daemon.config.loading import parse_station
from oksa_daemon.faults import Reason
from oksa_daemon.ipc import messages
from oksa_daemon.plc.errors import ErrorCode
from oksa_daemon.plc.registers import READ_BLOCK, ControlBit, StatusBit
from oksa_daemon.processes.output import dispatch, main, results
from oksa_daemon.processes.output.revision_switch import LoadedRevision
from oksa_fastpath.result import Face
from oksa_tools.simulators.plc_program import RegisterSnapshot

TRIGGER = ControlBit.TRIGGER


class Rig:
    """Output, with cameras and a worker that find every piece sound, and a PLC on one connection."""

    def __init__(self, monkeypatch, recipe, by="trigger", cameras=1, plc=""):
        self.now, self.connection, self.sent, self.heartbeat = 100.0, object(), [], 500
        for module in main, dispatch, results:
            monkeypatch.setattr(module, "time", self)
        revision = recipe.revision
        switch = Mock(active=revision, number=1, loaded={revision: LoadedRevision(recipe.grading, {})})
        switch.workers_for.return_value = ["worker-1"]
        monkeypatch.setattr(main, "RevisionSwitch", lambda *_: switch)
        text = 'recipe = "r"\n' + '[[camera]]\nsource = "generated"\n' * cameras
        text += f'[pieces]\nby = "{by}"\n[plc]\ndeadline_ms = 9000\n{plc}'
        link = Mock(station=parse_station(text, Path("s")), workers=[], cameras=["camera-1", "camera-2"][:cameras])
        link.launch.generation = link.roster.generation.return_value = 1
        link.roster.processes.return_value = []
        link.send = lambda _, message: self.sent.append(message) or True
        self.output = main.Output(link)
        self.write(0, 0)

    def monotonic(self):
        return self.now

    time = monotonic

    def idle(self, seconds):
        """Time passes, in which output runs and hears nothing."""
        for _ in range(round(seconds * 100)):
            self.now += 0.01
            self.output._now()

    def write(self, control, plc_id, times=1, cycle=0.01):
        for _ in range(times):
            self.idle(cycle)
            self.output.write(self.connection, 0, [control, self.heartbeat, 0, plc_id])

    def by_hand(self, control, plc_id=0):
        self.connection = object()
        self.write(control, plc_id, cycle=3)

    def read(self):
        return RegisterSnapshot(self.output.read(self.connection, READ_BLOCK.address, READ_BLOCK.words))

    def arrive(self, since=None, face=0):
        self.output._handle(messages.Arrived(face, 0, since or self.now, self.now))

    def take(self, kind):
        taken = [message for message in self.sent if isinstance(message, kind)]
        self.sent[:] = [message for message in self.sent if not isinstance(message, kind)]
        return taken

    def inspect(self):
        """Finish the pieces in flight, and return the id and reason of each result since the last call."""
        for message in self.take(messages.Capture | messages.Assign):
            if ticket := message.ticket:
                report = messages.FaceReport(Face(defects=[], width_mm=100, length_mm=900), "", (0, 0), b"", 0, 0)
                self.output._handle(messages.Captured(ticket))
                self.output._handle(messages.Inspected(ticket, report, self.now))
        return [(each.plc_id, each.reason) for each in self.take(messages.Sorted)]


@pytest.fixture
def rig(monkeypatch, recipe):
    return lambda **settings: Rig(monkeypatch, recipe, **settings)


@pytest.mark.parametrize("stale_writes", [0, 1, 3], ids="{} older writes first".format)
@pytest.mark.parametrize("cause", ["link", "new connection", "stall"])
@pytest.mark.parametrize("cycle", [0.01, 0.2])
def test_a_trigger_from_a_silence_is_missed_and_the_next_is_served(rig, cause, cycle, stale_writes):
    line = rig()
    line.write(0, 0, 10, cycle)
    if cause == "stall":
        line.now += 1.5
    else:
        line.idle(1.5)
    line.connection = object() if cause == "new connection" else line.connection
    line.write(0, 0, stale_writes, cycle)
    line.write(TRIGGER, 1, cycle=cycle)
    assert line.inspect() == [(1, Reason.MISSED_TRIGGER)] and line.read().has(StatusBit.MISSED_TRIGGER)
    line.write(0, 1, 10, cycle)
    assert line.read().has(StatusBit.READY)
    line.write(TRIGGER, 2, cycle=cycle)
    assert line.inspect() == [(2, Reason.GRADED)]


def test_a_link_that_keeps_failing_is_not_taken_for_a_person(rig):
    line = rig()
    line.write(0, 0, 10)
    line.write(0, 0, 3, cycle=1.5)
    line.write(TRIGGER, 1, cycle=1.5)
    assert line.inspect() == [(1, Reason.MISSED_TRIGGER)]


def test_a_short_delay_is_passed_on_for_the_camera_to_make_up(rig):
    line = rig()
    line.write(0, 0, 10)
    line.write(TRIGGER, 1, cycle=0.08)
    [capture] = line.take(messages.Capture)
    assert 0.06 < capture.at - capture.since <= 0.08


@pytest.mark.parametrize("after_a_plc", [False, True])
def test_triggers_by_hand_are_served_however_far_apart(rig, after_a_plc):
    line = rig()
    line.write(0, 0, 10 * after_a_plc)
    for plc_id in range(1, 9):
        line.by_hand(0)
        line.by_hand(TRIGGER, plc_id)
        assert line.inspect() == [(plc_id, Reason.GRADED)]


def test_a_plc_that_writes_on_change_with_a_slow_heartbeat_is_served(rig):
    line = rig()
    for second in range(1, 12):
        line.idle(0.9)
        line.output.write(line.connection, 0, [TRIGGER])
        line.idle(0.1)
        line.output.write(line.connection, 0, [0])
        line.output.write(object(), 1, [second])
        assert line.inspect() == [(0, Reason.GRADED)]


def test_a_stall_of_output_makes_any_clients_trigger_late(rig):
    line = rig()
    line.now += 1.5
    line.write(TRIGGER, 1)
    assert line.inspect() == [(1, Reason.MISSED_TRIGGER)]


def test_the_plc_can_mark_a_trigger_as_late(rig):
    line = rig()
    line.write(TRIGGER | ControlBit.LATE_TRIGGER, 1)
    assert line.inspect() == [(1, Reason.MISSED_TRIGGER)] and line.take(messages.Unseen)


@pytest.mark.parametrize("event", ["none", "silence", "late close", "restart"])
def test_a_gate_counts_only_if_the_plc_was_heard_all_along(rig, event):
    line = rig(by="gate")
    line.write(0, 0, 10)
    line.write(TRIGGER, 1, 10)
    line.idle(1.5 * (event in ("silence", "late close")))
    line.write(TRIGGER, 1, 20 * (event == "silence"))
    line.connection = object() if event == "restart" else line.connection
    line.write(0, 1)
    assert line.inspect() == [(1, Reason.GRADED if event == "none" else Reason.MISSED_TRIGGER)]


@pytest.mark.parametrize("is_finished", [False, True], ids=["in flight", "unread"])
@pytest.mark.parametrize("restart", ["same id", "empty memory", "heartbeat", "none"])
def test_a_restarted_plc_reads_no_accept_of_an_earlier_piece(rig, restart, is_finished):
    line = rig()
    line.write(0, 0, 10)
    line.write(TRIGGER, 7)
    line.write(0, 7)
    if is_finished:
        line.inspect()
    line.idle(1)
    line.connection, line.heartbeat = object(), 1 if restart == "heartbeat" else 501
    line.write(0, 0 if restart == "empty memory" else 7, 20)
    if restart != "empty memory":
        line.write(TRIGGER, 7 if restart == "same id" else 8)
    line.inspect()
    shown = line.read()
    assert (shown["result_number"], shown["result_piece_id"]) == (1, 7)
    if restart == "none":
        assert (shown["reason"], shown["result_flags"]) == (Reason.GRADED, 3)
    else:
        assert (shown["reason"], shown["result_flags"], shown["grade"]) == (Reason.PLC_RESTARTED, 0, 0)
        assert shown["error_code"] in (ErrorCode.PLC_RESTARTED, ErrorCode.MISSED_TRIGGER)


@pytest.mark.parametrize("reconnects", [False, True], ids=["one connection", "one for each write"])
def test_a_plc_that_stays_may_give_every_piece_the_same_id(rig, reconnects):
    line = rig()
    for control in [0] * 10 + [TRIGGER, 0, 0] * 3:
        line.connection = object() if reconnects else line.connection
        line.write(control, 5)
        line.inspect()
    assert [result.words[5] for result in line.output._plc.unread] == [Reason.GRADED] * 3


def test_a_piece_that_a_camera_finds_takes_no_id_that_may_be_anothers(rig):
    line = rig(by="arrival")
    line.write(0, 1, 10)
    line.arrive()
    line.write(0, 1, 50)
    line.arrive(since=line.now - 0.4)  # read late, but only one id stood meanwhile
    line.write(0, 2, 10)
    line.arrive(since=line.now - 0.4)
    line.idle(0.5)
    line.arrive()  # the PLC may have tried to write the next id
    graded, missed = Reason.GRADED, Reason.MISSED_TRIGGER
    assert line.inspect() == [(1, graded), (1, graded), (2, missed), (2, missed)]


def test_a_line_whose_plc_gives_no_ids_sorts_on_without_it(rig):
    line = rig(by="arrival")
    line.write(0, 0, 10)
    line.idle(1)
    line.arrive()
    assert line.inspect() == [(0, Reason.GRADED)]


def test_a_face_that_was_read_late_completes_no_piece(rig):
    line = rig(by="image", cameras=2)
    line.arrive()
    line.idle(0.15)
    line.arrive(since=line.now - 0.15, face=1)
    assert line.inspect() == [(0, Reason.FACE_MISSING)]


def test_the_ejector_is_not_told_that_a_silence_was_watched(rig):
    line = rig()
    for silence in [0] * 10 + [0.15] + [0] * 20:
        line.idle(silence)
        line.output._tell_ejector_watched_span(line.now)
        line.write(0, 0)
    assert len({message.since for message in line.take(messages.Watching)}) == 2
