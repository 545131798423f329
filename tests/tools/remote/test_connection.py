"""A request ends in an answer or an error, whatever befell the connection before it was sent."""

import socket
import time
from contextlib import closing
from dataclasses import replace

import pytest
import zmq

from oksa_daemon.store.keys import KeyPair
from oksa_fastpath import OksaError
from oksa_tools.remote.connection import Address, Connection

pytestmark = pytest.mark.timeout(120, func_only=True)


@pytest.mark.parametrize("size", [0, 3_000_000])
def test_a_key_that_was_refused_before_the_request_is_sent(client, size):
    with closing(Connection(replace(client.address, secret=KeyPair.new().secret))) as refused:
        while refused._socket.poll(0, zmq.POLLOUT):  # ZeroMQ does not connect again after a refusal
            time.sleep(0.01)
        with pytest.raises(OksaError, match="does not know this key"):
            refused.exchange("status", bytes(size))


def test_a_connection_that_lay_unused_through_thousands_of_failures(monkeypatch):
    monkeypatch.setitem(zmq.Context.instance().sockopts, zmq.RECONNECT_IVL, 1)
    with socket.create_server(("127.0.0.1", 0)) as rude:
        rude.settimeout(30)
        unused = Connection(Address("saw", *rude.getsockname(), KeyPair.new().public, KeyPair.new().secret))
        for _ in range(2100):  # ZeroMQ queues 2,000 events by default, and then stalls all of its sockets
            rude.accept()[0].close()
        with closing(unused), pytest.raises(OksaError, match="not the station that was paired"):
            unused.exchange("status", b"")
