"""A ZeroMQ socket that lets in only known keys, with CURVE encryption and the ZAP protocol (RFC 27)."""

import logging
from collections.abc import Callable

import zmq
import zmq.asyncio

from oksa_daemon.store.keys import Grant, Keyring
from oksa_fastpath.errors import OksaError

DOMAIN = b"oksa"

log = logging.getLogger(__name__)


class CurveListener:
    """A ROUTER socket with its authenticator. `admits` says whose grants are good for it.

    A revoked key keeps its connection, so check `grant_of` each request as well.
    """

    def __init__(self, keyring: Keyring, admits: Callable[[Grant], bool]) -> None:
        self._keyring, self._admits = keyring, admits
        self._context = zmq.asyncio.Context()
        self._context.linger = 0
        self.socket = self._context.socket(zmq.ROUTER)
        self._zap_socket = self._context.socket(zmq.REP)
        self._zap_socket.bind("inproc://zeromq.zap.01")  # before the other binds, or the first client is turned away

    def bind(self, host: str, port: int, table: str, frame_bytes: int, queued: int) -> None:
        """Start listening, with limits on a frame's size and on the messages that wait for each peer.

        Raises OksaError if the port cannot be used. `table` names the station file's table in that message.
        """
        socket = self.socket
        socket.curve_server, socket.curve_secretkey = True, self._keyring.create().secret
        # Without the enforced domain, any key would get in while no authenticator runs.
        socket.zap_domain, socket.zap_enforce_domain = DOMAIN, 1
        socket.maxmsgsize = frame_bytes + 1024  # CURVE adds a few bytes
        socket.handshake_ivl = 5000
        socket.rcvhwm = socket.sndhwm = queued
        socket.tcp_keepalive = 1
        socket.ipv6 = ":" in host
        try:
            socket.bind(f"tcp://{host}:{port}")
        except zmq.ZMQError as error:
            remedy = f"change {table}.host or {table}.port"
            raise OksaError(f"the {table} socket cannot listen on {host}:{port}: {error.strerror}; {remedy}") from error

    async def authenticate(self) -> None:
        """Let known keys in, until cancelled. A key becomes its connection's User-Id."""
        with self._zap_socket as socket:
            while True:
                version, request, domain, address, _, mechanism, *credentials = await socket.recv_multipart()
                key = credentials[0] if (domain, mechanism) == (DOMAIN, b"CURVE") else b""
                if self._is_known(key):
                    await socket.send_multipart([version, request, b"200", b"OK", key.hex().encode(), b""])
                else:
                    log.warning("refused an unknown key from %s", address.decode(errors="replace"))
                    await socket.send_multipart([version, request, b"400", b"unknown key", b"", b""])

    def grant_of(self, key: bytes) -> Grant | None:
        """Return a key's grant, if it is good for this socket at this moment."""
        grant = self._keyring.grant_for(key)
        return grant if grant and self._admits(grant) else None

    def close(self) -> None:
        """Close the sockets, and drop what has not been sent."""
        self._context.destroy()

    def _is_known(self, key: bytes) -> bool:
        try:
            return self.grant_of(key) is not None
        except OksaError as error:
            log.error("%s", error)
            return False


def key_of(frames: list[zmq.Frame]) -> bytes:
    """Return the public key of the peer that sent a message."""
    return bytes.fromhex(str(frames[-1].get("User-Id")))
