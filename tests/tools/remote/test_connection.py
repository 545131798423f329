"""A request ends in an answer or an error, whatever befell the connection before it was sent."""

import socket
import time
from contextlib import closing

import pytest
import zmq
from msgspec.structs import replace

from oksa_daemon.store.keys import KeyPair
from oksa_fastpath import OksaError
from oksa_fastpath.storage import pack
from oksa_tools.remote.connection import Address, Connection

pytestmark = pytest.mark.timeout(120, func_only=True)


@pytest.mark.parametrize("size", [0, 3_000_000])
def test_a_key_that_was_refused_before_the_request_is_sent(client, size):
    with closing(Connection(replace(client.address, secret=KeyPair.new().secret))) as refused:
        while refused._socket.poll(0, zmq.POLLOUT):  # ZeroMQ does not connect again after a refusal
            time.sleep(0.01)
        with pytest.raises(OksaError, match="does not know this key"):
            refused.exchange("status", bytes(size))


def test_a_connection_stays_in_use_when_its_first_reply_is_read_before_the_handshakes_event(client, monkeypatch):
    with closing(Connection(client.address)) as busy:
        poll = busy._poller.poll
        monkeypatch.setattr(busy._poller, "poll", lambda timeout: busy._socket.poll(60_000) and poll(timeout))
        busy.exchange("status", pack({}))
        assert busy._events.poll(0) and busy.is_reusable()


def test_an_address_never_shows_its_secret():
    assert "s3cret" not in repr(Address("saw", "127.0.0.1", 1, b"public", b"s3cret"))


def test_a_connection_that_lay_unused_through_thousands_of_failures(monkeypatch):
    monkeypatch.setitem(zmq.Context.instance().sockopts, zmq.RECONNECT_IVL, 1)
    with socket.create_server(("127.0.0.1", 0)) as rude:
        rude.settimeout(30)
        unused = Connection(Address("saw", *rude.getsockname(), KeyPair.new().public, KeyPair.new().secret))
        for _ in range(2100):  # ZeroMQ queues 2,000 events by default, and then stalls all of its sockets
            rude.accept()[0].close()
        with closing(unused), pytest.raises(OksaError, match="not the station that was paired"):
            unused.exchange("status", b"")
