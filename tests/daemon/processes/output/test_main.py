"""Output's answers to late triggers and to a PLC that restarts, by a clock that only the test moves."""

import threading
from pathlib import Path
from unittest.mock import Mock

import pytest

from oksa_daemon.config.loading import parse_station
from oksa_daemon.faults import Reason
from oksa_daemon.ipc import messages
from oksa_daemon.plc.errors import ErrorCode
from oksa_daemon.plc.registers import CUTS_BLOCK, READ_BLOCK, ControlBit, StatusBit
from oksa_daemon.processes.output import dispatch, grader, main, results
from oksa_daemon.processes.output.revision_switch import LoadedRevision
from oksa_fastpath.grading import Grading, grade, parse_rules
from oksa_fastpath.result import Face
from oksa_tools.simulators.plc_program import CutsSnapshot, RegisterSnapshot

TRIGGER = ControlBit.TRIGGER
DOWNSTREAM = '[[camera]]\nsource = "conveyor"\nfolder = "f"\nmm_per_pixel = [1, 1]\noffset_mm = 900\n'


class Rig:
    """Output, with cameras and a worker that find every piece sound, and a PLC on one connection."""

    def __init__(self, monkeypatch, recipe, by="trigger", cameras=1, plc="", downstream=False):
        self.now, self.connection, self.sent, self.heartbeat = 100.0, object(), [], 500
        for module in main, dispatch, results:
            monkeypatch.setattr(module, "time", self)
        revision = recipe.revision
        switch = Mock(active=revision, number=1, loaded={revision: LoadedRevision(recipe.grading, {})})
        switch.workers_for.return_value = ["worker-1"]
        monkeypatch.setattr(main, "RevisionSwitch", lambda *_: switch)
        text = 'recipe = "r"\n' + '[[camera]]\nsource = "generated"\n' * cameras + DOWNSTREAM * downstream
        cameras += downstream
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

    def read_cuts(self):
        return CutsSnapshot(self.output.read(self.connection, CUTS_BLOCK.address, CUTS_BLOCK.words))

    def come_downstream(self, began):
        self.output._handle(messages.Arrived(1, 0, began, began))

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


GRADED, MISSING = Reason.GRADED, Reason.FACE_MISSING


def three_pieces_pass(line, seen_by_the_first=(1, 2, 3)):
    """Returns when each came to the first camera."""
    assert line.output._dispatcher.takes_arrivals
    began = {}
    for plc_id in 1, 2, 3:
        line.write(0, plc_id, 50)
        began[plc_id] = line.now
        if plc_id in seen_by_the_first:
            line.arrive()
    line.write(0, 3, 100)
    line.output._deliver()
    return began


@pytest.mark.parametrize("missed", [None, 1, 2, 3])
def test_a_camera_further_along_joins_each_piece_long_after_it_began(rig, missed):
    line = rig(by="arrival", downstream=True)
    for plc_id, began in three_pieces_pass(line).items():
        if plc_id != missed:
            line.come_downstream(began + 0.05)
    results = line.inspect()
    line.write(0, 3, 900)
    line.output._deliver()
    assert results + line.inspect() == [(plc_id, MISSING if plc_id == missed else GRADED) for plc_id in (1, 2, 3)]


def test_a_piece_that_only_a_later_camera_saw_gets_a_result_and_takes_no_others_accept(rig):
    line = rig(by="arrival", downstream=True)
    results = []
    for began in three_pieces_pass(line, seen_by_the_first=(1, 3)).values():
        line.come_downstream(began)
        results += line.inspect()
    assert results == [(1, GRADED), (3, MISSING), (2, MISSING)]


def test_a_piece_that_stood_between_the_cameras_past_its_deadline_gets_one_result(rig):
    line = rig(by="arrival", downstream=True)
    began = three_pieces_pass(line)
    line.write(0, 3, 2000)
    line.output._deliver()
    for each in began.values():
        line.come_downstream(each)
    line.come_downstream(50.0)  # from before the station was online
    assert line.inspect() == [(1, MISSING), (2, MISSING), (3, MISSING)] and not line.output._pieces.in_flight


def test_a_camera_just_behind_the_first_may_report_a_piece_before_it(rig):
    line = rig(by="arrival", downstream=True)
    three_pieces_pass(line, seen_by_the_first=(1,))  # which leaves one without its second face
    line.come_downstream(line.now)
    line.idle(0.05)
    line.arrive()
    assert line.inspect() == [(1, MISSING), (3, GRADED)]


@pytest.fixture
def saw(monkeypatch, recipe):
    """A line that cuts, with two pieces inspected. The search for the first one's cuts lasts until `finish()`."""
    text = (
        'cut.lengths_mm = [600]\ngrade = [{name = "A", accept = true, price_per_m = 2}, {name = "B", accept = false}]'
    )
    line, may_finish = Rig(monkeypatch, recipe.replace(grading=Grading(rules=parse_rules(text)))), threading.Event()
    monkeypatch.setattr(grader, "grade", lambda *arguments: may_finish.wait() and grade(*arguments))

    def finish():
        may_finish.set()
        while pieces := line.output._pieces.in_flight:
            line.output._deliver()
            if pieces:
                pieces[0].cutting.result()
        return line.inspect()

    line.finish = finish
    for plc_id in 1, 2:
        line.write(0, plc_id, 100)
        line.write(TRIGGER, plc_id)
        assert line.inspect() == []
    yield line
    may_finish.set()


def test_the_plc_is_served_during_a_search_and_sees_no_result_without_its_cuts(saw):
    assert saw.read().has(StatusBit.READY) and not saw.read().has(StatusBit.RESULT_VALID)
    assert not any(saw.read_cuts().words)
    assert saw.finish() == [(1, GRADED), (2, GRADED)]
    assert saw.read_cuts().belongs_to(saw.read()) and saw.read()["result_piece_id"] == 1
    assert saw.read_cuts().parts == [{"start_mm": 0, "length_mm": 600, "grade": 1, "value": 1200}]


def test_a_search_that_takes_too_long_keeps_the_deadline(saw):
    saw.write(0, 2, 798)
    saw.now += 0.008
    saw.output._deliver()
    assert saw.inspect() == [(1, Reason.LATE)] and saw.read_cuts()["part_count"] == 0
    assert saw.finish() == [(2, GRADED)]


def test_a_restarted_plc_reads_no_cuts_of_an_earlier_piece(saw):
    saw.finish()
    saw.idle(1)
    saw.connection = object()
    saw.write(0, 0, 20)
    cuts = saw.read_cuts()
    assert saw.read()["reason"] == Reason.PLC_RESTARTED and cuts.belongs_to(saw.read())
    assert (cuts["cuts_value"], cuts["part_count"], any(cuts.block("parts"))) == (0, 0, False)
