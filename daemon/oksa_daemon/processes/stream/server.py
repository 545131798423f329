"""The stream's socket. A subscriber asks for what follows its position, so the station keeps nothing for it."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any

import msgspec
import zmq

from oksa_daemon.archive import Archive
from oksa_daemon.config.listeners import StreamSettings
from oksa_daemon.processes.curve import CurveListener, key_of
from oksa_daemon.records.feed import FeedError, FeedRefusal, FeedReply, FeedRequest
from oksa_daemon.store.keys import Keyring
from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import pack, unpack

WAIT_SECONDS = 1.0  # a request that finds nothing new is held for so long, and then answered with no results
MAX_WAITING = 64  # requests that are held at one time
_LOOK_SECONDS = 0.02
_REQUEST_BYTES = 1024

log = logging.getLogger(__name__)


class StreamServer:
    """Answers each request with the results that follow its position, as soon as there are any."""

    def __init__(self, settings: StreamSettings, keyring: Keyring, archive: Archive) -> None:
        self._archive = archive
        self._listener = CurveListener(keyring, lambda grant: grant.use != "opcua" and not grant.is_invitation)
        self._listener.bind(settings.host, settings.port, "stream", _REQUEST_BYTES, queued=4)
        self._waiting: dict[bytes, asyncio.Task] = {}  # by peer
        self._latest, self._looked_at = (0, 0), 0.0
        self._complaint = ""

    async def serve(self) -> None:
        """Answer requests until cancelled. A peer's new request replaces the one that it has given up on."""
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._listener.authenticate())
                while True:
                    frames: Any = await self._listener.socket.recv_multipart(copy=False)
                    self._waiting = {peer: task for peer, task in self._waiting.items() if not task.done()}
                    if earlier := self._waiting.pop(frames[0].bytes, None):
                        earlier.cancel()
                    self._waiting[frames[0].bytes] = tasks.create_task(self._answer(frames))
                    await asyncio.sleep(0)  # a flood of requests must leave the heartbeat a turn
        finally:
            self._listener.close()

    async def _answer(self, frames: list[zmq.Frame]) -> None:
        reply: FeedReply | FeedRefusal
        try:
            reply = await self._reply(_decode(frames[-1].bytes))
            if self._listener.grant_of(key_of(frames)) is None:
                raise FeedError("this key has been revoked; ask for a new one")
        except OksaError as error:
            reply = FeedRefusal(error=str(error))
        await self._listener.socket.send_multipart([*frames[:-1], pack(reply)])  # all but the body is the envelope

    async def _reply(self, request: FeedRequest) -> FeedReply:
        if len(self._waiting) > MAX_WAITING:
            raise FeedError(f"the station serves at most {MAX_WAITING} subscribers at a time")
        reply = self._read(request)
        until = time.monotonic() + WAIT_SECONDS
        while request.after is not None and not reply.results and time.monotonic() < until:
            await asyncio.sleep(_LOOK_SECONDS)
            if self._latest_position() > request.after:
                reply = self._read(request)
        return reply

    def _read(self, request: FeedRequest) -> FeedReply:
        """Read the records. While they cannot be read there is nothing new, and subscribers go on asking."""
        try:
            return self._archive.results(request)
        except OksaError as error:
            if isinstance(error, FeedError) or request.after is None:
                raise
            if str(error) != self._complaint:
                log.warning("%s", error)
            self._complaint = str(error)
            return FeedReply(position=request.after, results=[])

    def _latest_position(self) -> tuple[int, int]:
        """Look at the records once for all the subscribers that wait."""
        if time.monotonic() >= self._looked_at + _LOOK_SECONDS:
            with suppress(OksaError):
                self._latest = self._archive.records.latest_position()
            self._looked_at = time.monotonic()
        return self._latest


def _decode(body: bytes) -> FeedRequest:
    try:
        return unpack(body, FeedRequest)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise FeedError(f"not a valid request: {error}") from error
