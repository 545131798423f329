"""After each test, the `station` fixture checks that the line still sorts and that no process restarted."""

import resource
import signal
from contextlib import closing, suppress

import pytest
import zmq
from msgspec.structs import replace

from oksa_daemon.api import calls, protocol
from oksa_daemon.store.keys import KeyPair, Keyring
from oksa_fastpath import OksaError, PixelSize
from oksa_fastpath.recipe.recipe import RECIPE_FILE
from oksa_fastpath.storage import pack
from oksa_tools.benchmarks.pushing import variant
from oksa_tools.remote import StationClient, connection
from oksa_tools.simulators.station import RunningStation, free_port
from tests.fastpath.grading.pieces import grading


@pytest.fixture(autouse=True)
def nothing_changes(client):
    before = client.history()
    yield
    assert client.history() == before


def engineer(station, name, may_push=True):
    code = Keyring(station.state).invite(name, may_push, 1).code
    return StationClient(StationClient.pair(f"127.0.0.1:{station.control_port}", code)[0])


def test_no_key(station):
    with (
        zmq.Context() as context,
        context.socket(zmq.DEALER) as socket,
        socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as dropped,
    ):
        socket.linger = 0
        socket.connect(f"tcp://127.0.0.1:{station.control_port}")
        with suppress(zmq.Again):  # it may have been dropped already
            socket.send_multipart([protocol.VERSION, b"status", pack({})], zmq.NOBLOCK)
        assert dropped.poll(60_000) and not socket.poll(0)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"secret": KeyPair.new().secret}, "does not know this key"),
        ({"station_key": KeyPair.new().public}, "not the station that was paired"),
    ],
    ids=["unknown key", "another station"],
)
def test_a_wrong_key(client, recipe, wrong, message):
    with pytest.raises(OksaError, match=message):
        StationClient(replace(client.address, **wrong)).push(variant(recipe, 1), force=True)


def test_a_revoked_key_is_refused_on_its_open_connection(station, recipe):
    with engineer(station, "Ben") as ben:
        ben.status()
        Keyring(station.state).revoke("Ben")
        with pytest.raises(OksaError, match="has been revoked"):
            ben.push(variant(recipe, 1), force=True)


def test_a_read_only_key_looks_but_changes_nothing(station, recipe):
    with engineer(station, "Cleo", may_push=False) as cleo:
        assert cleo.pull().revision == recipe.revision
        for attempt in lambda: cleo.push(variant(recipe, 1), force=True), cleo.rollback:
            with pytest.raises(OksaError, match="Cleo is read-only"):
                attempt()


def test_a_truncated_or_oversized_recipe(client, recipe):
    data = RECIPE_FILE.encode(variant(recipe, 1, new_maps=True))
    for sent, message in (data[:-1], "truncated"), (b"", "not an Oksa"), (bytes(RECIPE_FILE.max_bytes + 1), "64 MB"):
        with pytest.raises(OksaError, match=message):
            client.call(calls.PUSH, calls.PushRequest(recipe=sent, force=True))
    with closing(connection.Connection(client.address)) as unchecked:
        outcome, body = unchecked.exchange("push", pack(calls.PushRequest(recipe=bytes(protocol.MAX_REQUEST_BYTES))))
    assert outcome == protocol.REFUSED and b"65 MB" in body


def test_a_recipe_that_would_leave_the_station_without_millimetres(client, recipe):
    with pytest.raises(OksaError, match="mm per pixel"):
        client.push(recipe.replace(pixel_size=None), force=True)


def test_rules_for_a_face_that_the_station_lacks(client):
    with pytest.raises(OksaError, match=r"face 2 .* but the station has 1 camera"):
        client.push(grading({"measure": "count", "max": 0, "faces": [2]}).rules, force=True)


def test_a_push_that_cannot_be_stored(station, client, recipe):
    control = station.pids()["control"]
    usual = resource.prlimit(control, resource.RLIMIT_FSIZE)
    try:
        for room, message in (100, "cannot write the revision"), (4000, "cannot use its disk"):
            resource.prlimit(control, resource.RLIMIT_FSIZE, (room, usual[1]))
            with pytest.raises(OksaError, match=message):
                client.push(variant(recipe, 11), force=True)
    finally:
        resource.prlimit(control, resource.RLIMIT_FSIZE, usual)


def test_an_unreachable_or_frozen_station(station, client, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(connection, "SILENCE_SECONDS", 0.3)
        with pytest.raises(OksaError, match="does not answer"):
            StationClient(replace(client.address, port=free_port())).status()
        station.send_signal("control", signal.SIGSTOP)
        try:
            with pytest.raises(OksaError, match="stopped answering"):
                client.status()
            with station.plc() as plc:
                assert plc.sort(1).grade_number > 0
        finally:
            station.send_signal("control", signal.SIGCONT)


def test_a_recipe_for_another_pixel_size_than_the_cameras(recipe, recipe_file, tmp_path):
    camera = {"source": "generated", "boards": 1, "mm_per_pixel": [0.3, 0.3]}
    with (
        RunningStation(tmp_path, recipe_file, camera) as other,
        closing(engineer(other, "Anna")) as client,
        pytest.raises(OksaError, match=r"trained on 0\.6 x 0\.6"),
    ):
        client.push(recipe.replace(pixel_size=PixelSize(0.6, 0.6)), force=True)
