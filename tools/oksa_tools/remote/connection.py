"""A connection to a station's control socket. It waits for a reply only while the station shows signs of life."""

import sys
import time
from contextlib import suppress
from typing import Any

import msgspec
import zmq

from oksa_daemon.api import protocol
from oksa_daemon.api.protocol import Call, Q, R, Refusal, StaleError, UnconfirmedError
from oksa_daemon.store.keys import KeyPair
from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import Stored, pack, unpack

SILENCE_SECONDS = 3.5
SLOWEST_LINK = 100_000  # bytes a second

_MAX_DROPS = 3
_WAIT_MS = 100
_EVENTS = (
    zmq.EVENT_HANDSHAKE_SUCCEEDED
    | zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_DISCONNECTED
)
_UNKNOWN_KEY = "does not know this key, or has revoked it; pair again, starting with `oksa keys invite` on the station"
_WRONG_STATION = "is not the station that was paired, or has a new key; pair again, starting with `oksa keys invite`"
_UNREACHABLE = "does not answer; check that it runs, and that control.host in its station file is open to this network"


class UnknownKeyError(OksaError):
    """The station refused the key when the connection was made."""


class UnreachableError(OksaError):
    """The station gave no answer, which may pass."""


def host_and_port(host: str, port: int) -> str:
    """Write a host and a port as in a URL."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class Address(Stored, frozen=True):
    """Where a station listens, its public key, and this user's secret key for it."""

    name: str
    host: str
    port: int
    station_key: bytes
    secret: bytes

    @property
    def place(self) -> str:
        """The host and port, as in a URL."""
        return host_and_port(self.host, self.port)

    def __str__(self) -> str:
        return f"{self.name} ({self.place})"

    def __repr__(self) -> str:
        return f"<Address of {self}>"  # without the secret, which must stay out of logs


class Connection:
    """Carries one request at a time. Close it after an error, or a late reply would answer the next request."""

    def __init__(self, address: Address) -> None:
        self._address, self._connected, self._drops = address, False, 0
        self._writes = False  # the request under way may change the station
        keys = KeyPair.from_secret(address.secret)
        self._socket: zmq.Socket[bytes] = zmq.Context[zmq.Socket[bytes]].instance().socket(zmq.DEALER)
        self._socket.linger = 0
        self._socket.ipv6 = ":" in address.host
        self._socket.curve_serverkey = address.station_key
        self._socket.curve_publickey, self._socket.curve_secretkey = keys.public, keys.secret
        events = f"inproc://oksa-{id(self)}-{time.monotonic_ns()}"
        self._socket.monitor(events, _EVENTS)
        self._events = self._socket.context.socket(zmq.PAIR)
        self._events.rcvhwm = 0  # no limit: a full queue of events would stall every socket of the process
        self._events.connect(events)
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)
        self._poller.register(self._events, zmq.POLLIN)
        try:
            self._socket.connect(f"tcp://{address.place}")
        except zmq.ZMQError as error:
            self.close()
            raise OksaError(f"{address.place!r} is not a host and a port") from error

    def is_reusable(self) -> bool:
        """Whether nothing has happened since the last reply, such as a restart of the station."""
        while self._events.poll(0):
            if self._next_event() != zmq.EVENT_HANDSHAKE_SUCCEEDED:  # the first reply may be read before this event
                return False
        return not self._socket.poll(0)

    def exchange(self, name: str, body: bytes, writes: bool = False) -> tuple[bytes, bytes]:
        """Send a call's packed request, and return the reply's outcome and body. Raises OksaError if none comes."""
        self._writes = writes
        with suppress(zmq.Again):  # after a failed handshake nothing can be sent, ever; the events say why
            self._socket.send_multipart([protocol.VERSION, name.encode(), *protocol.cut(body)], zmq.NOBLOCK, copy=False)
        silence, allowance = 0.0, len(body) / SLOWEST_LINK
        while silence < SILENCE_SECONDS + (allowance if self._connected else 0):
            ready = dict(self._poller.poll(_WAIT_MS))
            if not ready:
                silence += _WAIT_MS / 1000  # not by the clock: a stall of this machine is not the station's silence
                continue
            if self._socket not in ready:
                self._take_event(self._next_event())
                continue
            outcome, *frames = self._socket.recv_multipart()
            self._connected = True
            if outcome != protocol.WAIT:
                return outcome, b"".join(frames)
            silence, allowance = 0.0, int(frames[0]) / SLOWEST_LINK
        raise self._silence()

    def close(self) -> None:
        """Close the sockets, and drop what has not been sent."""
        self._socket.disable_monitor()
        self._events.close(linger=0)
        self._socket.close()

    def _next_event(self) -> int:
        # pyzmq's own reader of these would import asyncio, a twentieth of the time of a push.
        return int.from_bytes(self._events.recv_multipart()[0][:2], sys.byteorder)

    def _take_event(self, event: int) -> None:
        if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
            self._connected = True
        elif event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            raise UnknownKeyError(f"{self._address} {_UNKNOWN_KEY}")
        elif event == zmq.EVENT_DISCONNECTED and self._connected:
            raise self._silence()
        elif event in (zmq.EVENT_DISCONNECTED, zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL):
            self._drops += 1  # a station with another key hangs up, but so does one that restarts
            if self._drops == _MAX_DROPS or event != zmq.EVENT_DISCONNECTED:
                raise OksaError(f"{self._address} {_WRONG_STATION}")

    def _silence(self) -> OksaError:
        if self._connected:
            doubt = "; `oksa history` shows whether a change was made" if self._writes else ""
            return UnreachableError(f"{self._address} stopped answering{doubt}")
        return UnreachableError(f"{self._address} {_UNREACHABLE}")


def encode_request(request: Any) -> bytes:
    """Pack a request. Raises OksaError if it is larger than a station takes."""
    body = pack(request)
    if len(body) > protocol.MAX_REQUEST_BYTES:
        raise OksaError(f"the request is larger than the limit of {protocol.MAX_REQUEST_BYTES >> 20} MB")
    return body


def decode_reply(call: Call[Q, R], outcome: bytes, body: bytes, address: Address) -> R:
    """Unpack the reply to a call, or raise the station's refusal as an OksaError."""
    kind: Any = call.reply if outcome == protocol.DONE else Refusal
    try:
        reply = unpack(body, kind)
    except (msgspec.MsgspecError, ValueError) as error:
        remedy = "install the same version of Oksa on both sides"
        raise OksaError(f"{address} gave an answer that is not understood ({error}); {remedy}") from error
    if isinstance(reply, Refusal):
        refusal = StaleError if reply.stale else UnconfirmedError if reply.unconfirmed else OksaError
        raise refusal(f"{address.name}: {reply.message}")
    return reply
