"""A subscriber's key file, and its end of the result stream."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Self

import msgspec
import zmq
from zmq.utils import z85

from oksa_daemon.config.station import Station
from oksa_daemon.records.feed import FeedRefusal, FeedReply, FeedRequest
from oksa_daemon.store.keys import KeyPair, Keyring
from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import pack, unpack
from oksa_tools.remote.connection import SILENCE_SECONDS, UnreachableError, host_and_port
from oksa_tools.remote.stations import as_owner_of, public_host

Z85Key = Annotated[str, msgspec.Meta(min_length=40, max_length=40)]


class SubscriberKey(msgspec.Struct, frozen=True):
    """All that a subscriber needs. It is stored as JSON, with the keys in the text form that ZeroMQ takes."""

    address: str
    station: Z85Key
    public: Z85Key
    secret: Z85Key


def issue_key(station: Station, name: str, path: Path) -> None:
    """Let a new key read the station's result stream and nothing else, and write it to a new file."""
    if station.stream is None:
        raise OksaError("the station has no result stream; add a [stream] table to its file, and restart it")
    keyring, keys = Keyring(station.state), KeyPair.new()
    try:
        path.touch(0o600, exist_ok=False)
        try:
            with as_owner_of(station.state):
                keyring.admit(name, keys.public, "stream", may_push=False)
                texts = [z85.encode(key).decode() for key in (keyring.own().public, keys.public, keys.secret)]
            address = f"tcp://{host_and_port(public_host(station.stream.host), station.stream.port)}"
            path.write_bytes(msgspec.json.format(msgspec.json.encode(SubscriberKey(address, *texts))) + b"\n")
        except BaseException:
            path.unlink()
            raise
    except OSError as error:
        raise OksaError(f"{path}: cannot write the key: {error.strerror}") from error


class StreamClient:
    """Reads a station's result stream with a key file. It connects when needed, and again after a failure."""

    def __init__(self, path: Path) -> None:
        try:
            self._key = msgspec.json.decode(path.read_bytes(), type=SubscriberKey)
        except OSError as error:
            raise OksaError(f"{path}: cannot read the key: {error.strerror}") from error
        except (msgspec.MsgspecError, ValueError) as error:
            raise OksaError(f"{path}: not a key from `oksa keys subscriber`: {error}") from error
        self._socket: zmq.Socket | None = None

    def results(self, request: FeedRequest) -> FeedReply:
        """Return the results that follow the request's position. Raises UnreachableError if no answer comes."""
        socket = self._socket = self._socket or self._connect()
        try:
            socket.send(pack(request))
            body = socket.recv()
        except zmq.Again:
            self.close()
            remedy = "check that the station runs, stream.host in its file, and that the key has not been revoked"
            raise UnreachableError(f"{self._key.address} does not answer; {remedy}") from None
        with suppress(msgspec.ValidationError):
            return unpack(body, FeedReply)
        raise OksaError(f"{self._key.address}: {unpack(body, FeedRefusal).error}")

    def close(self) -> None:
        """Close the connection."""
        if self._socket:
            self._socket.close()
        self._socket = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self) -> zmq.Socket:
        key, socket = self._key, zmq.Context[zmq.Socket[bytes]].instance().socket(zmq.REQ)
        socket.linger, socket.ipv6 = 0, "[" in key.address
        socket.sndtimeo = socket.rcvtimeo = round(1000 * SILENCE_SECONDS)
        try:
            socket.curve_serverkey = key.station.encode()
            socket.curve_publickey, socket.curve_secretkey = key.public.encode(), key.secret.encode()
            socket.connect(key.address)
        except zmq.ZMQError as error:
            socket.close()
            raise OksaError(f"the key file's address or keys are not valid: {error.strerror}") from error
        return socket
