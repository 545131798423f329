"""The control socket alone, in a thread, so that its authenticator can be stopped."""

import asyncio
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from oksa_daemon.api import calls, protocol
from oksa_daemon.api.protocol import Call
from oksa_daemon.config.control import ControlSettings
from oksa_daemon.processes.control.server import ControlServer
from oksa_daemon.store.keys import KeyPair, Keyring
from oksa_fastpath import OksaError
from oksa_fastpath.storage import pack
from oksa_tools.remote import StationClient, connection
from oksa_tools.remote.connection import Address, Connection
from oksa_tools.simulators.station import free_port

ECHO, WAIT, FAIL = Call("echo", bytes, bytes), Call("wait", float, bool), Call("fail", int, float)


@pytest.fixture
def served(tmp_path):
    keyring, port, heard, gate = Keyring(tmp_path), free_port(), [], threading.Event()
    server = ControlServer(ControlSettings(port=port), keyring)
    server.add(ECHO, lambda data, _: heard.append(len(data)) or data)
    server.add(WAIT, lambda seconds, _: gate.wait(seconds))
    server.add(FAIL, lambda number, _: 1 / number)
    server.add(calls.PUSH, lambda *_: None)
    server.bind()
    loop = asyncio.new_event_loop()
    task = loop.create_task(server.serve())

    def run():
        with closing(loop), suppress(asyncio.CancelledError, CancelledError):
            loop.run_until_complete(task)

    thread = threading.Thread(target=run)
    thread.start()
    address = Address("mill", "127.0.0.1", port, keyring.own().public, keyring.own().secret)
    with StationClient(address) as client:
        yield SimpleNamespace(**locals())
    loop.call_soon_threadsafe(task.cancel)
    thread.join()


def test_large_bodies_travel_whole(served):
    data = bytes(range(256)) * 20_001
    assert served.client.call(ECHO, data) == data


def test_nobody_gets_in_while_the_authenticator_is_stopped(served, monkeypatch):
    served.client.call(ECHO, b"1")
    served.loop.call_soon_threadsafe(served.server.authenticator.cancel)
    served.client.call(ECHO, b"22")
    monkeypatch.setattr(connection, "SILENCE_SECONDS", 1)
    for secret in KeyPair.new().secret, served.address.secret:
        with pytest.raises(OksaError) as refusal, StationClient(replace(served.address, secret=secret)) as client:
            client.call(ECHO, b"333")
        assert "has been revoked" not in str(refusal.value)  # it never got as far as a request
    assert served.heard == [1, 2]


def test_an_invitation_is_good_for_nothing_but_pairing(served):
    address = replace(served.address, secret=served.keyring.invite("Anna", True, 1).secret)
    with pytest.raises(OksaError, match="only for `oksa keys pair`"), StationClient(address) as client:
        client.call(ECHO, b"")


def test_a_slow_request_outlasts_the_clients_patience_and_holds_up_no_other(served):
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(served.client.call, WAIT, 60.0)
        time.sleep(connection.SILENCE_SECONDS + 0.5)
        assert served.client.call(ECHO, b"x") == b"x"
        served.gate.set()
        assert slow.result()


def test_a_failing_handler_and_an_unknown_request_end_nothing(served):
    with pytest.raises(OksaError, match="ZeroDivisionError"):
        served.client.call(FAIL, 0)
    with pytest.raises(OksaError, match="same version"):
        served.client.call(Call("later", int, int), 0)
    assert served.client.call(FAIL, 2) == 0.5


@given(st.data())
def test_a_damaged_request_gets_an_answer(served, data):
    body = pack(calls.PushRequest(rules=b"rules", based_on="abc", note="x"))
    start = data.draw(st.integers(0, len(body)))
    body = body[:start] + data.draw(st.binary(max_size=6)) + body[start + data.draw(st.integers(0, 9)) :]
    with closing(Connection(served.address)) as line:
        outcome, reply = line.exchange("push", body)
    assert outcome == protocol.DONE or b"the request failed" not in reply


def test_a_client_that_comes_before_the_first_request_is_served_is_let_in(tmp_path):
    keyring, port = Keyring(tmp_path), free_port()
    server = ControlServer(ControlSettings(port=port), keyring)
    server.add(ECHO, lambda data, _: data)
    server.bind()

    async def serve_late(answer):
        await asyncio.sleep(0.8)
        serving = asyncio.create_task(server.serve())
        await asyncio.wait([asyncio.wrap_future(answer)])
        serving.cancel()

    address = Address("mill", "127.0.0.1", port, keyring.own().public, keyring.own().secret)
    with StationClient(address) as client, ThreadPoolExecutor(1) as pool:
        asyncio.run(serve_late(answer := pool.submit(client.call, ECHO, b"x")))
    assert answer.result() == b"x"


def test_a_port_in_use_is_named(served):
    with pytest.raises(OksaError, match=f"cannot listen on 127.0.0.1:{served.port}"):
        ControlServer(ControlSettings(port=served.port), served.keyring).bind()
