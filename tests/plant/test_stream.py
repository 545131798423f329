import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import zmq
from msgspec import msgpack, structs
from zmq.utils import z85

from oksa_daemon.api import calls
from oksa_daemon.records.feed import FeedRequest, PublishedResult
from oksa_daemon.store.keys import KeyPair, Keyring
from oksa_fastpath import OksaError
from oksa_tools.remote import StationClient, connection, subscriber
from oksa_tools.remote.subscriber import StreamClient
from tests.plant.conftest import await_up
from tests.waiting import eventually

MANUAL = (Path(__file__).parents[2] / "docs/stream.md").read_text()


@pytest.fixture(scope="module")
def station(new_plant):
    with new_plant("stream") as station:
        await_up(station, "stream")
        yield station


@pytest.fixture
def key(oksa, station):
    oksa("keys", "subscriber", station.file, "mes", "-o", "mes.key")
    assert Path("mes.key").stat().st_mode & 0o777 == 0o600
    return json.loads(Path("mes.key").read_text())


@contextmanager
def running(*arguments):
    with Path("printed").open("ab") as file, subprocess.Popen([sys.executable, *arguments], stdout=file) as process:
        try:
            yield process
        finally:
            process.kill()


def lines_of(name):
    return Path(name).read_text().split("\n")[:-1] if Path(name).exists() else []


def sort(station, count):
    """Returns the positions."""
    with station.plc() as plc:
        return [[result["boot_count"], result["result_number"]] for result in plc.sort_all(range(count))]


def test_the_manuals_subscriber_misses_nothing_over_a_stall_and_restarts(station, key):
    program = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]
    assert len(re.findall(".+", program)) <= 10 and program.count("import") == 1
    positions = sort(station, 3)
    with running("-c", program) as reader:
        eventually(lambda: len(lines_of("printed")) == 3)
        reader.send_signal(signal.SIGSTOP)
        positions += sort(station, 3)
        station.send_signal("stream")
        reader.send_signal(signal.SIGCONT)
        eventually(lambda: len(lines_of("printed")) == 6)
        station.stop()
        (station.state / "records.sqlite").rename("old.sqlite")  # record numbers begin anew, and positions do not
        positions += sort(station.start(), 3)
        eventually(lambda: len(lines_of("printed")) >= 9)
    assert [json.loads(line[: line.index("]") + 1]) for line in lines_of("printed")] == positions


def test_watch_adds_each_result_to_its_file_once(oksa, station, key):
    positions, watch = sort(station, 2), ["-m", "oksa_tools", "watch", "--key", "mes.key", "-o", "results"]
    with running(*watch, "--after", "{}:{}".format(*positions.pop(0))):
        eventually(lambda: lines_of("results"))
        assert "another `oksa watch`" in oksa(*watch[2:], check=False).stderr
    with Path("results").open("a") as file:
        file.write('{"position":[1,')
    positions += sort(station, 2)
    oksa(*watch[2:], "-n", 2)
    assert [json.loads(line)["position"] for line in lines_of("results")] == positions
    by_file = oksa("watch", "-s", station.file, "--after", "{}:{}".format(*positions[0]), "-n", 2).stdout
    assert by_file.splitlines() == lines_of("results")[1:]
    assert "not written by `oksa watch`" in oksa(*watch[2:-1], "mes.key", check=False).stderr


def test_the_manual_names_every_field(station, client):
    sort(station, 8)
    results = eventually(lambda: [each for each in client.results(FeedRequest(1, (0, 0))).results if each.defects])
    fields = {*PublishedResult.__struct_encode_fields__, *results[0].defects[0].__struct_encode_fields__}
    assert fields <= set(re.findall(r"`(\w+)`", MANUAL[MANUAL.index("### A result") :]))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (msgpack.encode({"version": 2}), "version 2 of the results is not known"),
        (msgpack.encode({"version": 1, "afetr": [0, 0]}), "unknown field `afetr`"),
        (msgpack.encode({"version": 1, "after": [999, 1]}), "begin again from boot 0"),
        (b"\xc1", "not a valid request"),
    ],
)
def test_a_bad_request_is_told_why(key, body, message):
    with zmq.Context.instance().socket(zmq.REQ) as socket:
        socket.linger, socket.rcvtimeo, socket.curve_serverkey = 0, 60_000, key["station"].encode()
        socket.curve_publickey, socket.curve_secretkey = key["public"].encode(), key["secret"].encode()
        socket.connect(key["address"])
        socket.send(body)
        assert message in msgpack.decode(socket.recv())["error"]


def test_strangers_invitations_and_revoked_keys_get_nothing(oksa, station, key, monkeypatch):
    with StreamClient(Path("mes.key")) as mes:
        mes.results(FeedRequest(1))
        oksa("keys", "revoke", station.file, "mes")
        with pytest.raises(OksaError, match="has been revoked"):
            mes.results(FeedRequest(1, (0, 0)))
    monkeypatch.setattr(subscriber, "SILENCE_SECONDS", 0.5)
    invited = KeyPair.from_secret(Keyring(station.state).invite("Anna", True, 1).secret)
    for keys in KeyPair.from_secret(z85.decode(key["secret"])), KeyPair.new(), invited:
        texts = {"public": z85.encode(keys.public).decode(), "secret": z85.encode(keys.secret).decode()}
        Path("other.key").write_text(json.dumps(key | texts))
        with pytest.raises(OksaError, match="does not answer"), StreamClient(Path("other.key")) as other:
            other.results(FeedRequest(1))
    eventually(lambda: station.log.count("stream: refused an unknown key") >= 1)


def test_neither_a_subscriber_nor_a_read_only_engineer_can_change_anything(station, client, key):
    as_subscriber = structs.replace(client.address, secret=z85.decode(key["secret"]))
    with pytest.raises(connection.UnknownKeyError), StationClient(as_subscriber) as mes:
        mes.status()
    invitation = Keyring(station.state).invite("Ben", False, station.control_port)
    with StationClient(StationClient.pair("127.0.0.1", invitation.code)[0]) as ben:
        assert ben.results(FeedRequest(1)).position > (0, 0)
        for call, request in (calls.SET_ORDER, calls.OrderRequest("x")), (calls.SELECT, calls.SelectRequest(2)):
            with pytest.raises(OksaError, match="read-only"):
                ben.call(call, request)
