"""The control process: it serves engineers and the PLC's rarer requests, and no piece waits for it."""

import asyncio
import logging
import resource
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from oksa_daemon.api import calls
from oksa_daemon.ipc.link import OUTPUT, RECORDER, Link
from oksa_daemon.ipc.messages import (
    AskCondition,
    AskHits,
    AskStatus,
    Done,
    LineStatus,
    Question,
    RecorderCondition,
    RecorderHits,
    SelectRecipe,
)
from oksa_daemon.processes.control.context import Desk
from oksa_daemon.processes.control.feedback.service import offer_feedback
from oksa_daemon.processes.control.revision_manager import Changer
from oksa_daemon.processes.control.server import MAX_REQUESTS, Caller, ControlServer
from oksa_daemon.processes.control.switchboard import ANSWER_SECONDS, Switchboard
from oksa_daemon.records.reader import Records
from oksa_daemon.store.keys import Keyring
from oksa_daemon.store.revisions import RevisionStore
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.recipe import RECIPE_FILE

CHORE_SECONDS = 1
MEMORY_BYTES = 2 << 30
STATUS_SECONDS = 5  # after which the status goes without that process's part
_FAILURES = (OksaError, OSError, sqlite3.Error)

log = logging.getLogger(__name__)


def main(link: Link) -> None:
    # ZeroMQ limits a frame but not a message, so a key holder's endless one must end this process and no other.
    limit = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize() + MEMORY_BYTES
    if resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    asyncio.run(_serve(link))


async def _serve(link: Link) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2 * MAX_REQUESTS))
    station, switchboard = link.station, Switchboard(link)
    keyring, revisions = Keyring(station.state), RevisionStore(station.state)
    changer = Changer(
        revisions, switchboard, list(station.recipes), all(camera.pixel_size for camera in station.cameras)
    )
    server = ControlServer(station.control, keyring)
    desk = Desk(station, server, revisions, changer, Records(station.state), switchboard.last_sorted)
    _offer_changes(desk, keyring)
    _offer_views(desk, link, switchboard)
    offer_feedback(desk)
    desk.chores.append(lambda: changer.settle() if link.roster.generation(OUTPUT) else None)
    desk.server.bind()
    link.ready()
    async with asyncio.TaskGroup() as tasks:
        background = [tasks.create_task(job) for job in (desk.server.serve(), *map(_repeat, desk.chores))]
        await switchboard.run(lambda question: tasks.create_task(_answer_plc(desk, link, question)))
        for task in background:
            task.cancel()


def _offer_changes(desk: Desk, keyring: Keyring) -> None:
    def pair(request: calls.Pair, caller: Caller) -> calls.Paired:
        grant = keyring.pair(caller.key, request.public)
        log.info("paired with %s", grant.name)
        return calls.Paired(desk.station.name, grant.name, grant.may_push)

    desk.server.add(calls.PAIR, pair)
    desk.server.add(calls.PUSH, lambda push, caller: desk.changer.push(push, caller.name))
    desk.server.add(calls.AS_PUSHED, lambda repaint, _: desk.changer.as_pushed(repaint))
    desk.server.add(calls.ROLLBACK, lambda rollback, caller: desk.changer.roll_back(rollback, caller.name))
    desk.plc_handlers[SelectRecipe] = lambda question: desk.changer.select(question.number, "PLC")


def _offer_views(desk: Desk, link: Link, switchboard: Switchboard) -> None:
    def status(*_: object) -> calls.Status:
        line = records = None
        with suppress(OksaError):
            line = switchboard.ask(OUTPUT, AskStatus(), LineStatus, STATUS_SECONDS)
        with suppress(OksaError):
            records = switchboard.ask(RECORDER, AskCondition(), RecorderCondition, STATUS_SECONDS).condition
        return calls.Status(
            station=desk.station.name,
            time=time.time(),
            active=desk.revisions.active(),
            line=line,
            records=records,
            processes=link.roster.processes(),
        )

    def pull(request: calls.Pull, _: Caller) -> bytes:
        revision = desk.revisions.find(request.revision) if request.revision else desk.revisions.active().revision
        return RECIPE_FILE.encode(desk.revisions.load(revision))

    desk.server.add(calls.STATUS, status)
    desk.server.add(calls.PULL, pull)
    desk.server.add(calls.HISTORY, lambda request, _: desk.revisions.history.latest(request.count))
    desk.server.add(calls.HITS, lambda *_: switchboard.ask(RECORDER, AskHits(), RecorderHits, ANSWER_SECONDS).hits)
    desk.server.add(calls.PIECES, lambda query, _: desk.records.pieces(query))
    desk.server.add(calls.ROWS, lambda query, _: desk.records.rows(query))
    desk.server.add(calls.SUMMARY, lambda period, _: desk.records.summary(period))
    desk.server.add(calls.IMAGE, lambda image, _: desk.records.image_file(image.record, image.face))


async def _answer_plc(desk: Desk, link: Link, question: Question) -> None:
    done = Done()
    try:
        await asyncio.to_thread(desk.plc_handlers[type(question)], question)
    except _FAILURES as error:
        log.error("refused the PLC's request: %s", error)
        done.error = str(error)
    except Exception as error:
        log.exception("the PLC's request failed")
        done.error = repr(error)
    link.answer(question, done)


async def _repeat(chore: Callable[[], None]) -> None:
    complaint = ""
    while True:
        try:
            await asyncio.to_thread(chore)
            complaint = ""
        except _FAILURES as error:
            if complaint != (complaint := str(error)):
                log.warning("%s", error)
        await asyncio.sleep(CHORE_SECONDS)
