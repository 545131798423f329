import json
import resource
import signal
from urllib.request import ProxyHandler, build_opener

from msgspec import structs
from prometheus_client.parser import text_string_to_metric_families

from oksa_daemon.plc.registers import StatusBit
from oksa_daemon.records.record import Scope
from oksa_tools.benchmarks.pushing import variant
from oksa_tools.remote import Query, StationClient
from tests.waiting import eventually


def metric(station, name, /, **labels):
    with build_opener(ProxyHandler({})).open(
        f"http://127.0.0.1:{station.settings['records']['metrics_port']}", timeout=60
    ) as page:
        samples = [
            sample for family in text_string_to_metric_families(page.read().decode()) for sample in family.samples
        ]
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())


def lost(client):
    return (records := client.status().records) and records.records_lost


def test_records_that_cannot_be_written_are_counted_and_raise_an_alarm(oksa, new_station, tmp_path):
    with new_station(tmp_path) as station, station.plc() as plc, StationClient(station.file) as client:
        list(plc.sort_all([1, 2]))
        eventually(lambda: len(client.pieces()) == 2)
        recorder = station.pids()["recorder"]
        usual = resource.prlimit(recorder, resource.RLIMIT_FSIZE)
        resource.prlimit(recorder, resource.RLIMIT_FSIZE, (0, usual[1]))
        assert all(result.grade_number for result in plc.sort_all([3, 4, 5]))
        eventually(lambda: lost(client) == 3)
        plc.wait_for(StatusBit.ALARM)
        assert "3 records could not be written" in oksa("status", "-s", station.file).stdout
        assert metric(station, "oksa_records_lost_total") == 3
        assert metric(station, "oksa_alarm", name="records_lost") == 1
        assert metric(station, "oksa_pieces_total", outcome="graded") == 5
        resource.prlimit(recorder, resource.RLIMIT_FSIZE, usual)
        eventually(lambda: plc.sort(6) and len(client.pieces()) > 2)
        assert client.summary(Scope()).unrecorded == eventually(lambda: lost(client))


def test_pieces_that_a_dead_recorder_missed_are_counted(new_station, tmp_path):
    with new_station(tmp_path) as station, station.plc() as plc, StationClient(station.file) as client:
        plc.sort(1)
        eventually(client.pieces)
        station.send_signal("recorder", signal.SIGSTOP)
        assert all(result.grade_number for result in plc.sort_all([2, 3]))
        station.send_signal("recorder")
        eventually(lambda: client.status().records)
        plc.sort(4)
        assert eventually(lambda: lost(client)) == 2
        eventually(lambda: "recorder: alarm records_lost" in station.log)


def test_a_replay_gives_what_the_line_gave_or_would_give(oksa, new_station, recipe, tmp_path):
    with new_station(tmp_path, records={"sample_every": 2}) as station:
        with station.plc() as plc, StationClient(station.file) as client:
            plc.sort(1)
            eventually(lambda: client.pieces(Query(with_images=True)))
            client.hits()
            for plc_id in 2, 3, 4:
                plc.sort(plc_id)
                eventually(lambda: client.pieces(Query(with_images=True, plc_id=plc_id)))  # noqa: B023
        (station.state / "images/2-0.png").unlink()

    def replay(trial, *options):
        trial.save("trial.oksa")
        lines = oksa("replay", "trial.oksa", "-s", station.file, "--json", *options).stdout.splitlines()
        return {line["plc_id"]: line for line in map(json.loads, lines)}

    inspected_again = replay(variant(recipe, 2, new_maps=True), "--jobs", 2)
    assert list(inspected_again) == [4, 3, 1] and any(line["was"]["defects"] for line in inspected_again.values())
    assert all(line["now"] | {"revision": recipe.revision} == line["was"] for line in inspected_again.values())
    assert {line["now"]["grade"] for line in replay(variant(recipe, 1)).values()} == {"A"}
    rules = recipe.grading.rules
    strict = structs.replace(rules, grades=(rules.grades[0], rules.grades[-1]))
    graded_again = replay(recipe.replace(grading=recipe.grading.with_rules(strict)))
    assert [line["now"]["accept"] for line in graded_again.values()] == [
        not line["was"]["defects"] for line in graded_again.values()
    ]
    changed = sum(line["changed"] for line in graded_again.values())
    assert f"{changed} of 4 pieces would change grade" in oksa("replay", "trial.oksa", "-s", station.file).stdout
