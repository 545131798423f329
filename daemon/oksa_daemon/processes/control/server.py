"""The control socket. Each request runs in a thread, so a slow push keeps nobody from reading the status."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec
import zmq

from oksa_daemon.api import protocol
from oksa_daemon.api.calls import PAIR
from oksa_daemon.api.protocol import Call, Q, R, Refusal, StaleError, UnconfirmedError
from oksa_daemon.config.control import ControlSettings
from oksa_daemon.processes.curve import CurveListener, key_of
from oksa_daemon.store.keys import Keyring
from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import pack, unpack

MAX_REQUESTS = 16  # at one time

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Caller:
    """Who made a request: the name of the grant, and the public key."""

    name: str
    key: bytes


class ControlServer:
    """Checks each request's key and passes the request to the handler that was added for it."""

    def __init__(self, settings: ControlSettings, keyring: Keyring) -> None:
        self._settings = settings
        self._routes: dict[bytes, tuple[Call, Callable[[Any, Caller], Any]]] = {}
        self._listener = CurveListener(keyring, lambda grant: grant.use == "control")
        self._socket = self._listener.socket

    def add(self, call: Call[Q, R], handler: Callable[[Q, Caller], R]) -> None:
        """Set a call's handler. Handlers run in threads, and the message of an OksaError goes to the caller."""
        self._routes[call.name.encode()] = call, handler

    def bind(self) -> None:
        """Start listening, after making the station's key if it has none.

        Raises OksaError if the port cannot be used.
        """
        self._listener.bind(self._settings.host, self._settings.port, "control", protocol.FRAME_BYTES, MAX_REQUESTS)

    async def serve(self) -> None:
        """Answer up to MAX_REQUESTS requests at a time, until cancelled."""
        try:
            async with asyncio.TaskGroup() as tasks:
                self.authenticator = tasks.create_task(self._listener.authenticate())
                room = asyncio.Semaphore(MAX_REQUESTS)
                while await room.acquire():
                    frames: Any = await self._socket.recv_multipart(copy=False)
                    tasks.create_task(self._answer(frames)).add_done_callback(lambda _: room.release())
        finally:
            self._listener.close()

    async def _answer(self, frames: list[zmq.Frame]) -> None:
        peer, key = frames[0].bytes, key_of(frames)
        work = asyncio.ensure_future(asyncio.to_thread(self._reply, key, frames[1:]))
        while not (await asyncio.wait([work], timeout=protocol.WAIT_SECONDS))[0]:
            await self._socket.send_multipart([peer, protocol.WAIT, b"0"])
        outcome, body = work.result()
        if len(body) > protocol.FRAME_BYTES:
            await self._socket.send_multipart([peer, protocol.WAIT, b"%d" % len(body)])
        await self._socket.send_multipart([peer, outcome, *protocol.cut(body)], copy=False)

    def _reply(self, key: bytes, frames: list[zmq.Frame]) -> tuple[bytes, bytes]:
        try:
            return protocol.DONE, pack(self._handle(key, frames))
        except OksaError as error:
            refusal = Refusal(str(error), isinstance(error, StaleError), isinstance(error, UnconfirmedError))
        except (OSError, sqlite3.Error) as error:
            log.error("a request failed on the disk: %s", error)
            refusal = Refusal(f"the station cannot use its disk: {error}; free some space, or replace the disk")
        except Exception as error:
            log.exception("a request failed")
            refusal = Refusal(f"the request failed ({type(error).__name__}); see the station's log")
        return protocol.REFUSED, pack(refusal)

    def _handle(self, key: bytes, frames: list[zmq.Frame]) -> Any:
        grant = self._listener.grant_of(key)
        if grant is None:
            raise OksaError("this key has been revoked; ask for a new invitation")
        if len(frames) < 3 or frames[0].bytes != protocol.VERSION or frames[1].bytes not in self._routes:
            raise OksaError("the station does not know this request; install the same version of Oksa on both sides")
        call, handler = self._routes[frames[1].bytes]
        if grant.is_invitation and call is not PAIR:
            raise OksaError("an invitation is good only for `oksa keys pair`")
        if call.writes and not grant.may_push:
            raise OksaError(f"the key of {grant.name} is read-only; ask for an invitation that may push")
        if sum(map(len, frames)) > protocol.MAX_REQUEST_BYTES:
            raise OksaError(f"the request is larger than the limit of {protocol.MAX_REQUEST_BYTES >> 20} MB")
        try:
            request = unpack(b"".join(frame.buffer for frame in frames[2:]), call.request)
        except (msgspec.MsgspecError, ValueError, RecursionError) as error:
            raise OksaError(f"not a valid {call.name} request: {error}") from error
        return handler(request, Caller(grant.name, key))
