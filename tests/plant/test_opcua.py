"""The server as node-opcua sees it."""

import json
import re
import signal
import socket
import struct
from contextlib import suppress
from pathlib import Path

import pytest

from oksa_daemon.records.alarms import Alarm
from oksa_daemon.records.notices import Notices
from oksa_daemon.store.certificates import CertificateFolder
from oksa_fastpath import OksaError
from oksa_tools.remote.certificates import trust
from tests.plant.conftest import await_up
from tests.waiting import eventually

MANUAL = (Path(__file__).parents[2] / "docs/opcua.md").read_text()
JOB, PRODUCT = "VisionSystem.Job.JobId", "VisionSystem.RecipeManagement.ProductId"
START_JOB, PREPARE = "VisionSystem.Job.StartJob", "VisionSystem.RecipeManagement.PrepareProduct"
STATE = "VisionSystem.VisionStateMachine.CurrentState"


@pytest.fixture(scope="module")
def station(new_plant, node):
    with new_plant("opcua") as station:
        await_up(station, "opcua")
        yield station


@pytest.fixture(scope="module")
def paired(station, node, tmp_path_factory):
    def pair(name, may_write):
        program = node(tmp_path_factory.mktemp(name), station).connect("None", "None", session=False)
        trust(station.state, name, str(program.certificate), may_write)
        return program.connect()

    return pair


@pytest.fixture(scope="module")
def mes(paired):
    with paired("mes", True) as mes:
        yield mes


def test_an_unknown_client_only_discovers_until_it_is_trusted_by_its_thumbprint(oksa, station, node, tmp_path):
    with node(tmp_path / "scada", station) as scada:
        endpoints = scada.connect("None", "None", session=False)("endpoints")
        assert len(endpoints) == 3 and {mode for mode, _ in endpoints} == {"SignAndEncrypt"}
        for mode, policy in ("None", "None"), ("Sign", "Basic256Sha256"), ("SignAndEncrypt", "Basic256Sha256"):
            with pytest.raises(OksaError):
                scada.connect(mode, policy)
        [thumbprint] = re.findall(r"^(\w{40}) .*CN=scada", oksa("keys", "list", station.file).stdout, re.MULTILINE)
        assert "CN=scada" in oksa("keys", "trust", station.file, "scada", thumbprint.upper(), "--read-only").stdout
        for _, policy in endpoints:
            assert scada.connect(policy=policy)("read", "VisionSystem.Name") == ["planer"]
    assert re.search(r"scada +OPC UA, read-only", oksa("keys", "list", station.file).stdout)


def test_an_order_is_set_counted_and_announced_as_the_plc_read_it(station, client, mes):
    fields = (
        "EventType",
        "2:PartId",
        "2:JobId",
        "2:ProductId",
        "2:GradeNumber",
        "2:Value",
        "2:ResultId",
        "2:ResultContent",
    )
    mes.events.clear()
    subscription = mes("subscribe", "VisionSystem", fields)
    assert mes("call", START_JOB, ["String", "A-1042"], ["UInt16", 2]) == ["Good"]
    assert mes("read", JOB, PRODUCT, "VisionSystem.RecipeManagement.ExternalRecipeId") == ["A-1042", 2, "spruce"]
    assert client.history(1)[0].who == "mes"
    with station.plc() as plc:
        read = list(plc.sort_all(range(1, 9)))
        plc.scan()  # which acknowledges the last
    eventually(lambda: len(mes.events) == 8)
    assert [[event[name.split(":")[-1]] for name in fields[:6]] for event in mes.events] == [
        ["ns=2;s=ResultReadyEventType", each.piece_id, "A-1042", 2, each.grade_number, each.cuts["cuts_value"] / 1000]
        for each in read
    ]
    last = mes.events[-1]
    found = mes("call", "VisionSystem.ResultManagement.GetResultById", ["UInt32", last["ResultId"]])
    assert found == ["Good", last["ResultContent"]] and json.loads(found[1])["plc_id"] == 8
    mes("unsubscribe", subscription)

    counted = [f"VisionSystem.{name}" for name in ("Counters.Pieces", "Job.Pieces", "Job.Accepted", "Job.Value")]
    sums = pytest.approx(
        [8, 8, sum(each.accept for each in read), sum(each.cuts["cuts_value"] for each in read) / 1000]
    )
    eventually(lambda: mes("read", *counted) == sums)
    assert (mes("write", JOB, ["String", ""]), mes("write", PRODUCT, ["Int32", 1])) == ("Good", "Good")
    eventually(lambda: mes("read", *counted) == [8, 0, 0, 0])
    mes("write", JOB, ["String", "A-1042"])
    eventually(lambda: mes("read", *counted) == sums)


def test_every_node_is_in_the_manual_and_can_be_read(mes):
    nodes = mes("browse", "VisionSystem")
    variables = [name for name, kind in nodes.items() if kind == "Variable"]
    values = dict(zip(variables, mes("read", *variables), strict=True))
    assert not [name for name, value in values.items() if str(value).startswith("Bad")]
    assert (values[STATE], values["VisionSystem.RecipeManagement.ExternalRecipeIds"]) == (
        "Operational",
        ["pine", "spruce"],
    )
    named = {name for text in re.findall(r"`([\w.]+)`", MANUAL) for name in text.split(".")}
    assert {name.rpartition(".")[2] for name in nodes} <= named


def test_bad_requests_get_their_status_and_change_nothing(client, mes):
    before = client.order()
    assert mes("call", START_JOB, ["String", "new"], ["UInt16", 9]) == ["BadOutOfRange"]
    assert mes("call", PREPARE, ["Double", 1.5]) == ["BadTypeMismatch"]
    assert mes("call", "VisionSystem.ResultManagement.GetResultById", ["UInt32", 9999]) == ["BadNotFound"]
    assert mes("write", JOB, ["String", "x" * 65]) == "BadOutOfRange"
    assert mes("write", JOB, ["Boolean", True]) == "BadTypeMismatch"
    assert mes("write", "VisionSystem.Name", ["String", "mine"]) == "BadNotWritable"
    assert client.order() == before


def test_alarms_and_errors_are_shown_and_announced(station, client, mes):
    mes.events.clear()
    subscription = mes("subscribe", "i=2253", ["EventType", "2:AlarmName", "2:Active", "2:ErrorCode"])
    Notices(station.state).post(Alarm.STATE_LOST, "a test")
    with station.plc() as plc:
        assert not plc.select_recipe(9)
    shown = "VisionSystem.Alarms.StateLost", "VisionSystem.VisionStateMachine.ErrorCode"
    eventually(lambda: mes("read", *shown) == [True, 9])
    client.reset()
    eventually(lambda: len(mes.events) == 4)
    mes("unsubscribe", subscription)
    assert {tuple(value for value in event.values() if value is not None) for event in mes.events} == {
        ("ns=2;s=AlarmEventType", "state_lost", True),
        ("ns=2;s=AlarmEventType", "state_lost", False),
        ("ns=2;s=ErrorEventType", 9),
        ("ns=2;s=ErrorResolvedEventType", 9),
    }


def test_a_read_only_client_changes_nothing_and_a_revoked_one_is_cut_off(oksa, station, client, paired, mes):
    before, others = client.order(), mes("subscribe", "VisionSystem", ["2:PartId"])
    with paired("panel", False) as panel:
        assert {panel("write", JOB, ["String", "x"]), panel("write", PRODUCT, ["UInt16", 2])} == {"BadUserAccessDenied"}
        assert panel("call", START_JOB, ["String", "x"], ["UInt16", 2]) == ["BadUserAccessDenied"]
        assert panel("call", PREPARE, ["UInt16", 2]) == ["BadUserAccessDenied"]
        assert panel("unsubscribe", others) == "BadSubscriptionIdInvalid"
        assert (client.order(), mes("unsubscribe", others)) == (before, "Good")
        oksa("keys", "revoke", station.file, "panel")
        for request in lambda: panel("read", JOB), panel.connect:
            with pytest.raises(OksaError):
                request()


def test_idle_and_oversized_connections_lock_nobody_out(station, mes):
    place = "127.0.0.1", station.settings["opcua"]["port"]
    idle = [socket.create_connection(place, 60) for _ in range(70)]
    try:
        assert mes.connect()("read", "VisionSystem.Name") == ["planer"]
        with pytest.raises(ConnectionError):
            idle[-1].sendall(b"HELF" + struct.pack("<I", 1 << 30) + bytes(32 << 20))
    finally:
        for connection in idle:
            connection.close()


def test_nothing_stale_looks_good_and_the_certificate_outlasts_a_restart(station, mes):
    station.send_signal("output", signal.SIGSTOP)
    try:
        eventually(lambda: mes("read", STATE, JOB) == ["Halted", "BadNoCommunication"])
    finally:
        station.send_signal("output", signal.SIGCONT)
    certificate = CertificateFolder(station.state).own_certificate.read_bytes()
    station.send_signal("opcua")
    await_up(station, "opcua", 2)
    with suppress(OksaError):
        mes("disconnect")
    eventually(lambda: mes.connect()("read", STATE) == ["Operational"])
    assert CertificateFolder(station.state).own_certificate.read_bytes() == certificate
