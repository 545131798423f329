"""Lets the threads that serve requests ask the other processes, through the one link."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

import zmq
import zmq.asyncio

from oksa_daemon.ipc.link import OUTPUT, RECORDER, TICK, Link
from oksa_daemon.ipc.messages import (
    Activate,
    Answer,
    AskStatus,
    Inquiry,
    LineStatus,
    Message,
    Prepare,
    RevisionReady,
    Stop,
)
from oksa_fastpath.errors import OksaError

A = TypeVar("A", bound=Answer)

ANSWER_SECONDS = 20
RECORDER_SECONDS = 60
PREPARE_SECONDS = 180  # a new kind of feature may need compiling


class ProcessClient:
    """Puts questions to the other processes. `run` owns the link, and the other methods are for other threads."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._loop = asyncio.get_running_loop()
        self._waiting: dict[int, asyncio.Future] = {}

    async def run(self, on_question: Callable[[Inquiry], object] = lambda _: None) -> None:
        """Receive answers, and pass questions to `on_question`, until the supervisor says stop."""
        poller = zmq.asyncio.Poller()
        poller.register(self._link.inbox.socket, zmq.POLLIN)
        while True:
            await poller.poll(round(TICK * 1000))
            while (message := self._link.receive(0)) is not None:
                if isinstance(message, Stop):
                    return
                if isinstance(message, Inquiry):
                    on_question(message)
                elif isinstance(message, Answer) and (future := self._waiting.pop(message.request, None)):
                    future.set_result(message)

    async def await_records(self) -> None:
        """Give the recorder time to start. Until it has migrated the records, a reader would copy them whole."""
        give_up = time.monotonic() + RECORDER_SECONDS
        while not self._link.roster.generation(RECORDER) and time.monotonic() < give_up:
            await asyncio.sleep(TICK)

    def ask(self, to: str, question: Inquiry, kind: type[A], timeout: float) -> A:
        """Ask a process and wait up to `timeout` seconds.

        Raises OksaError if the answer is an error or does not come.
        """
        return asyncio.run_coroutine_threadsafe(self.ask_in_loop(to, question, kind, timeout), self._loop).result()

    async def ask_in_loop(self, to: str, question: Inquiry, kind: type[A], timeout: float) -> A:
        """Do as `ask` does, for a task of the event loop that runs `run`."""
        answer = await self._ask(to, question, timeout)
        if answer.error or not isinstance(answer, kind):
            raise OksaError(answer.error)
        return answer

    def tell(self, to: str, message: Message) -> None:
        """Send a message that has no answer. It is dropped if that process is down."""
        self._loop.call_soon_threadsafe(self._link.send, to, message)

    def prepare(self, revision: str) -> None:
        """Have output and every worker load a stored revision. Raises OksaError if it cannot run here."""
        self.ask(OUTPUT, Prepare(revision=revision), RevisionReady, PREPARE_SECONDS)

    def activate(self, revision: str, number: int, order: str | None = None) -> tuple[int, int]:
        """Swap a revision in as this recipe number, with a new order if given. Returns its boot and first piece."""
        question = Activate(revision=revision, number=number, order=order)
        answer = self.ask(OUTPUT, question, RevisionReady, PREPARE_SECONDS)
        return answer.boot, answer.first_piece

    def last_sorted(self) -> tuple[int, int]:
        """Return the boot and the number of the latest piece that has its result, or zeros if output is down."""
        try:
            line = self.ask(OUTPUT, AskStatus(), LineStatus, ANSWER_SECONDS)
        except OksaError:
            return 0, 0
        return line.boot, line.pieces

    async def _ask(self, to: str, question: Inquiry, timeout: float) -> Answer:
        roster, deadline = self._link.roster, time.monotonic() + timeout
        generation, request = roster.generation(to), self._link.post(to, question)
        if request is not None:
            future = self._waiting[request] = self._loop.create_future()
            try:
                while roster.generation(to) == generation:
                    if (await asyncio.wait([future], timeout=TICK))[0]:
                        return future.result()
                    if time.monotonic() > deadline:
                        raise OksaError(f"the station's {to} process gave no answer in {timeout:g} s; try again")
            finally:
                self._waiting.pop(request, None)
        raise OksaError(f"the station's {to} process is restarting; try again")
