"""A real station and the real commands, in the sequences that people go through."""

import json
from pathlib import Path

import pytest

from oksa_daemon.plc.errors import ErrorCode
from oksa_daemon.plc.registers import StatusBit
from oksa_fastpath import Recipe
from oksa_tools.remote import Query, StationClient
from oksa_tools.simulators.station import RunningStation
from tests.daemon.parts.edits import painted, retitled, trained_anew
from tests.tools.remote.test_commands import RULES, refusal
from tests.waiting import eventually


@pytest.fixture
def own_station(tmp_path, recipe, monkeypatch):
    """As in the tutorial: the station's recipe file is the one that the engineer paints and pushes."""
    recipe.save("pine.oksa")
    camera = {"source": "generated", "boards": 4, "length": 480, "rows_per_second": 1e6}
    with RunningStation(tmp_path, tmp_path / "pine.oksa", camera, records={"keep_free_gb": 0}) as station:
        monkeypatch.setenv("OKSA_STATION", str(station.file))
        yield station


def verdicts_learned(station):
    with StationClient(station.file) as client:
        return client.pull().grading.decision.ensemble.heard


def alarms(station):
    with StationClient(station.file) as client:
        records = client.status().records
    return {alarm.name: alarm.text for alarm in records.alarms} if records else {}


def test_verdicts_pushes_and_the_plcs_numbers_outlast_edits_training_and_restarts(own_station, oksa, recipe):
    station = own_station
    with station.plc() as plc:
        assert len(list(plc.sort_all([1, 2]))) == 2
    for piece in 1, 2:
        oksa("feedback", piece, "reject")
    oksa("decision", "learn")
    painted(recipe, 0).save("pine.oksa")
    oksa("push", "pine.oksa")
    Path("mill.toml").write_text(RULES)
    assert "grade 1 would be all, not A" in refusal(oksa, "push", "mill.toml")
    oksa("push", "mill.toml", "--yes")

    station.stop()
    painted(recipe, 0, 1).save("pine.oksa")
    foreseen = oksa("check", station.file).stdout
    assert "1 all, 2 out" in foreseen and "takes from the file: 1 detection node" in foreseen
    station.start()
    assert oksa("pull", "r.oksa").stdout.split()[-1] in foreseen
    assert Recipe.load("r.oksa").boundaries == painted(recipe, 0, 1).boundaries
    assert verdicts_learned(station) == 2 and not alarms(station)

    trained_anew(recipe).save("r.oksa")  # with the default rules
    assert "grade 1 would be A, not all" in refusal(oksa, "push", "r.oksa")
    oksa("rules", "set", "r.oksa", "mill.toml")
    assert "(maps); what it has learned" in oksa("push", "r.oksa").stdout
    assert "Withdrawn" in oksa("feedback", 2, "--withdraw").stdout
    oksa("decision", "learn")
    assert verdicts_learned(station) == 1


def test_a_pull_can_take_in_someone_elses_painting(oksa, station, client, recipe, monkeypatch):
    monkeypatch.setenv("OKSA_STATION", str(station.file))
    oksa("pull", "mine.oksa")
    painted(recipe, 0, 1).save("mine.oksa")
    client.push(retitled(painted(recipe, 1, 2, step=2), "theirs"), based_on=recipe.revision)
    assert "oksa pull --merge" in refusal(oksa, "push", "mine.oksa")
    said = oksa("pull", "mine.oksa", "--merge").stdout
    assert "with your changes (1 detection node); you had both changed 1 detection node" in said
    assert Recipe.load(said.split()[-1]).revision == painted(recipe, 0, 1).revision
    pushed = json.loads(oksa("push", "mine.oksa", "--json").stdout)["revision"]
    assert pushed == retitled(painted(painted(recipe, 0), 1, 2, step=2), "theirs").revision


def test_a_deleted_state_folder_raises_an_alarm_until_it_is_reset(own_station, oksa, recipe):
    station = own_station
    painted(recipe, 0).save("other.oksa")
    oksa("push", "other.oksa")
    with station.plc() as plc:
        plc.sort(1)
        station.state.rename("gone")
        plc.wait_for(StatusBit.ALARM)
        eventually((station.state / "keys/station.key").exists)
        eventually(lambda: "state folder was deleted" in alarms(station).get("state_lost", ""))
        plc.sort(2)
    station.stop()
    station.start()
    with station.plc() as plc, StationClient(station.file) as client:
        assert client.status().active.revision == painted(recipe, 0).revision
        assert client.pieces()[0].plc_id == 2
        assert not plc.select_recipe(9) and client.status().line.error_code == ErrorCode.RECIPE_REFUSED
        said = oksa("reset").stdout
        assert "error 9" in said and "alarm state_lost" in said
        plc.wait_for(StatusBit.ALARM, on=False)
        plc.wait_for(StatusBit.ERROR, on=False)


def test_every_face_of_a_long_board_is_kept(tmp_path, recipe_file):
    camera = {"source": "generated", "boards": 1, "width": 612, "length": 4928, "rows_per_second": 1e6}
    tables = {"records": {"keep_free_gb": 0, "sample_every": 1}, "processes": {"workers": 1}, "ring": {"slots": 256}}
    with RunningStation(tmp_path, recipe_file, [camera] * 4, **tables) as station, station.plc() as plc:
        assert plc.sort(1).grade_number
        with StationClient(station.file) as client:
            [record] = eventually(lambda: client.pieces(Query(with_images=True)))
    assert record.images == [0, 1, 2, 3]
