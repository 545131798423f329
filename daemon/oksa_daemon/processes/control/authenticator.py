"""Answers libzmq's question of whether a key may connect (the ZAP protocol, RFC 27)."""

import logging

import zmq
import zmq.asyncio

from oksa_daemon.store.keys import Keyring
from oksa_fastpath.errors import OksaError

DOMAIN = b"oksa"

log = logging.getLogger(__name__)


def require_keys(socket: zmq.Socket, secret: bytes) -> None:
    """Make a socket a CURVE server. Without the enforced domain, any key would get in while no authenticator runs."""
    socket.curve_server = True
    socket.curve_secretkey = secret
    socket.zap_domain = DOMAIN
    socket.zap_enforce_domain = 1


def listen(context: zmq.asyncio.Context) -> zmq.asyncio.Socket:
    """Bind the authenticator's socket. Do so before the server's socket binds, or the first client is turned away."""
    socket = context.socket(zmq.REP)
    socket.bind("inproc://zeromq.zap.01")
    return socket


async def authenticate(socket: zmq.asyncio.Socket, keyring: Keyring) -> None:
    """Let known keys in, until cancelled. A key becomes its connection's User-Id, so each request can be checked."""
    with socket:
        while True:
            version, request, domain, address, _, mechanism, *credentials = await socket.recv_multipart()
            key = credentials[0] if (domain, mechanism) == (DOMAIN, b"CURVE") else b""
            if _is_known(keyring, key):
                await socket.send_multipart([version, request, b"200", b"OK", key.hex().encode(), b""])
            else:
                log.warning("refused an unknown key from %s", address.decode(errors="replace"))
                await socket.send_multipart([version, request, b"400", b"unknown key", b"", b""])


def _is_known(keyring: Keyring, key: bytes) -> bool:
    try:
        return keyring.grant_for(key) is not None
    except OksaError as error:
        log.error("%s", error)
        return False
