"""A real station, driven through Modbus, the control socket and the command line."""

import json
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest

from oksa_daemon.api import feedback_calls as calls
from oksa_daemon.api.feedback_calls import DECISION_STATUS, FEEDBACK, LEARN, MODE, Feedback, ModeRequest
from oksa_daemon.api.protocol import Nothing
from oksa_daemon.plc.registers import StatusBit
from oksa_fastpath import OksaError
from oksa_tools.remote import StationClient
from oksa_tools.simulators.station import RunningStation
from tests.fastpath.grading.pieces import grading
from tests.waiting import eventually

BOARDS = 12


@pytest.fixture(scope="module")
def lenient_recipe(recipe, tmp_path_factory):
    """It accepts every board, so that all rejecting is learned."""
    path = tmp_path_factory.mktemp("lenient") / "recipe.oksa"
    recipe.replace(grading=grading({"measure": "count", "max": 99, "hard": False})).save(path)
    return path


@pytest.fixture
def station(tmp_path, lenient_recipe):
    with RunningStation(tmp_path, lenient_recipe, {"source": "generated", "boards": BOARDS, "length": 320}) as running:
        yield running


def test_feedback_by_every_route_survives_a_power_cut_and_is_learned_once(station, oksa):
    with station.plc() as plc:
        assert all(result.accept for result in plc.sort_all([1, 2, 3]))
        assert not plc.overrule(3, 9, operator=7)  # there is no such grade
        plc.sort(1)
        assert plc.overrule(1, 2, operator=7)
    assert (
        "anna says reject (record 2, PLC id 2"
        in oksa("feedback", 2, "Reject", "--operator", "Anna", "-s", station.file).stdout
    )
    with StationClient(station.file) as client:
        for _ in range(2):  # as after a lost reply
            assert client.call(FEEDBACK, Feedback(record=2, grade="GOOD", operator="ben")).verdict.accept
        for feedback, message in [
            (Feedback(record=2, grade="Z"), "no grade 'Z'; use accept, reject, or one of good, bad"),
            (Feedback(plc_id=99, accept=True), "no piece with the PLC id 99"),
            (Feedback(accept=True), "name the piece"),
            (Feedback(record=2), "give a grade"),
        ]:
            with pytest.raises(OksaError, match=message):
                client.call(FEEDBACK, feedback)
    station.kill()
    station.start()

    oksa("decision", "learn", "-s", station.file)
    status = json.loads(oksa("decision", "status", "--json", "-s", station.file).stdout)
    assert (status["mode"], status["waiting"], status["operators"]) == (
        "shadow",
        0,
        ["operator 7", "anna", "ben"],
    )
    assert [status["agreement"][kind]["pieces"] for kind in ("accepted", "rejected")] == [1, 2]
    with closing(sqlite3.connect(station.state / "feedback.sqlite")) as database:
        assert database.execute("SELECT piece FROM verdicts WHERE operator = 'operator 7'").fetchall() == [(4,)]

    queue = [json.loads(line) for line in oksa("decision", "review", "--json", "-s", station.file).stdout.splitlines()]
    assert {doubt["record"] for doubt in queue} == {1, 3}
    assert queue[0]["certainty"] <= queue[1]["certainty"]
    rows = [line.split() for line in oksa("decision", "disagreement", "-s", station.file).stdout.splitlines()]
    assert ["2", "2", "good", "ben", "anna"] in rows


def test_feedback_on_an_id_that_came_round_again_waits_for_the_newest_record(station):
    with station.plc() as plc, StationClient(station.file) as client, ThreadPoolExecutor(1) as pool:
        plc.sort(1)
        eventually(client.pieces)
        station.send_signal("recorder", signal.SIGSTOP)
        plc.sort(1)
        receipt = pool.submit(client.call, FEEDBACK, Feedback(plc_id=1, accept=True))
        wait([receipt], timeout=0.5)
        station.send_signal("recorder", signal.SIGCONT)
        assert receipt.result().verdict.piece == 2


def test_it_sorts_only_after_agreeing_in_shadow_and_can_be_rolled_back(station):
    with station.plc() as plc, StationClient(station.file) as client:
        counts = [result["defect_count"] for result in plc.sort_all(range(1, BOARDS + 1))]
        most = min(counts, key=lambda most: abs(sum(count <= most for count in counts) - BOARDS / 2))
        wanted = [count <= most for count in counts]
        assert 2 <= sum(wanted) <= BOARDS - 2
        piece = BOARDS

        def round_of_boards(verdicts=None):
            nonlocal piece
            ids, piece = range(piece + 1, piece + 1 + BOARDS), piece + BOARDS
            results = [result.accept for result in plc.sort_all(ids)]
            for plc_id, accept in zip(ids, verdicts or (), strict=False):
                client.call(FEEDBACK, Feedback(plc_id=plc_id, accept=accept, operator="anna"))
            return results

        with pytest.raises(OksaError, match="no learned decision yet"):
            client.call(MODE, ModeRequest(sort=True))
        round_of_boards(wanted)
        with pytest.raises(OksaError, match="stays in shadow mode: it needs 50 verdicts"):
            client.call(MODE, ModeRequest(sort=True))
        for _ in range(6):
            assert all(round_of_boards(wanted))
        client.call(MODE, ModeRequest(sort=True))
        assert round_of_boards() == wanted

        client.rollback()
        assert all(round_of_boards())
        client.call(MODE, ModeRequest(sort=True))
        for _ in range(3):
            round_of_boards([index % 2 == piece // BOARDS % 2 for index in range(BOARDS)])
        client.call(LEARN, Nothing())
        assert client.call(DECISION_STATUS, Nothing()).mode == "shadow"
        assert all(round_of_boards())
        plc.wait_for(StatusBit.ALARM)
        assert "shadow_mode" in [alarm.name for alarm in client.status().records.alarms]

        client.call(calls.RESET, calls.ResetRequest(learner="knn"))
        status = client.call(DECISION_STATUS, Nothing())
        assert (status.learner, status.operators, status.agreement.pieces) == ("knn", [], 0)
