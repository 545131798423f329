"""The control process: it serves engineers and the PLC's rarer requests, and no piece waits for it."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from oksa_daemon.api import calls
from oksa_daemon.archive import Archive
from oksa_daemon.ipc.link import OUTPUT, RECORDER, Link
from oksa_daemon.ipc.messages import (
    AskCondition,
    AskHits,
    AskStatus,
    Done,
    Inquiry,
    LineStatus,
    Overruled,
    RecorderCondition,
    RecorderHits,
    ResetError,
)
from oksa_daemon.processes.control.context import ControlContext
from oksa_daemon.processes.control.feedback.handlers import add_feedback_handlers
from oksa_daemon.processes.control.orders import add_order_handlers
from oksa_daemon.processes.control.revision_manager import RevisionManager
from oksa_daemon.processes.control.server import MAX_REQUESTS, Caller, ControlServer
from oksa_daemon.processes.memory import limit_growth
from oksa_daemon.processes.process_client import ANSWER_SECONDS, ProcessClient
from oksa_daemon.records.alarms import Alarm
from oksa_daemon.records.notices import Notices
from oksa_daemon.store.feedback import FeedbackStore
from oksa_daemon.store.history import Change
from oksa_daemon.store.keys import Keyring
from oksa_daemon.store.repaint import REPAINT_FILE, Repaint
from oksa_daemon.store.revisions import RevisionStore
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.recipe import RECIPE_FILE

TASK_INTERVAL_SECONDS = 1
MEMORY_BYTES = 2 << 30
STATUS_SECONDS = 5  # the status leaves out a process that takes longer to answer
_FAILURES = (OksaError, OSError, sqlite3.Error)

log = logging.getLogger(__name__)


def main(link: Link) -> None:
    """Serve the control socket and the PLC's requests until the supervisor says stop."""
    limit_growth(MEMORY_BYTES)  # ZeroMQ limits a frame, but not a message
    asyncio.run(_serve(link))


async def _serve(link: Link) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2 * MAX_REQUESTS))
    station = link.station
    processes = ProcessClient(link)
    keyring, archive = Keyring(station.state), Archive(station.state, station.web_settings)
    revisions, notices = RevisionStore(station.state), Notices(station.state)
    report_loss = partial(notices.post, Alarm.STATE_LOST)
    feedback_store = FeedbackStore(station.state, on_loss=report_loss)
    knows_pixel_size = all(camera.pixel_size for camera in station.cameras)
    context = ControlContext(
        station=station,
        server=ControlServer(station.control, keyring),
        revisions=revisions,
        revision_manager=RevisionManager(
            revisions, feedback_store, processes, list(station.recipes), knows_pixel_size, station.sides
        ),
        feedback_store=feedback_store,
        records=archive.records,
        notices=notices,
        last_sorted=processes.last_sorted,
        keep_images=lambda record: processes.tell(RECORDER, Overruled(record)),
    )

    own_key = keyring.create()

    def reconcile_revisions() -> None:
        for loss in context.revision_manager.mend():
            report_loss(loss)
        if keyring.put_back(own_key):
            report_loss("the keys were deleted while the station ran; invite the engineers again")
        if link.roster.generation(OUTPUT):
            context.revision_manager.reconcile()

    _add_change_handlers(context, keyring, processes)
    _add_query_handlers(context, link, processes)
    _add_archive_handlers(context.server, archive)
    add_order_handlers(context, processes)
    add_feedback_handlers(context)
    context.periodic_tasks.append(reconcile_revisions)
    context.server.bind()
    link.ready()
    async with asyncio.TaskGroup() as tasks:
        background = [tasks.create_task(context.server.serve())]
        background += [tasks.create_task(_repeat(periodic)) for periodic in context.periodic_tasks]
        await processes.run(lambda question: tasks.create_task(_answer_plc(context, link, question)))
        for task in background:
            task.cancel()


def _add_change_handlers(context: ControlContext, keyring: Keyring, processes: ProcessClient) -> None:
    def pair(request: calls.PairRequest, caller: Caller) -> calls.PairReply:
        grant = keyring.pair(caller.key, request.public)
        log.info("paired with %s", grant.name)
        return calls.PairReply(context.station.name, grant.name, grant.may_push)

    def reset(_: object, caller: Caller) -> list[str]:
        line = processes.ask(OUTPUT, ResetError(), LineStatus, ANSWER_SECONDS)
        cleared = [f"error {line.error_code}: {line.error_text}"] if line.error_code else []
        cleared += [f"alarm {name}" for name in context.notices.reset()]
        log.info("reset by %s: %s", caller.name, "; ".join(cleared) or "nothing")
        return cleared

    server, manager = context.server, context.revision_manager
    server.add(calls.PAIR, pair)
    server.add(calls.PUSH, lambda push, caller: manager.push(push, caller.name))
    server.add(calls.PREVIEW_PUSH, lambda push, _: manager.preview_push(push))
    server.add(calls.PREVIEW_ROLLBACK, lambda rollback, _: manager.preview_rollback(rollback))
    server.add(calls.RESET_ERROR, reset)
    server.add(calls.ROLLBACK, lambda rollback, caller: manager.roll_back(rollback, caller.name))


def _add_query_handlers(context: ControlContext, link: Link, processes: ProcessClient) -> None:
    def status(*_: object) -> calls.StationStatus:
        line = records = None
        with suppress(OksaError):
            line = processes.ask(OUTPUT, AskStatus(), LineStatus, STATUS_SECONDS)
        with suppress(OksaError):
            records = processes.ask(RECORDER, AskCondition(), RecorderCondition, STATUS_SECONDS).condition
        return calls.StationStatus(
            station=context.station.name,
            time=time.time(),
            active=(active := context.revisions.active()),
            recipe_name=context.station.recipe_names.get(active.number, ""),
            line=line,
            records=records,
            processes=link.roster.processes(),
        )

    def pulled(request: calls.PullRequest) -> Recipe | None:
        store, manager = context.revisions, context.revision_manager
        if request.as_base:
            return manager.base(request.revision, request.number)
        revision = request.revision and store.find(request.revision, request.number)
        return store.load(revision or manager.latest(request.number).revision)

    def pull(request: calls.PullRequest, _: Caller) -> bytes:
        if (recipe := pulled(request)) is None:
            raise OksaError(
                "the station does not hold the revision that this copy started from, so it cannot be merged"
            )
        return RECIPE_FILE.encode(recipe)

    def pull_repaint(request: calls.PullRequest, _: Caller) -> bytes | None:
        recipe = pulled(request)
        return None if recipe is None else REPAINT_FILE.encode(Repaint.of(recipe))

    def history(request: calls.HistoryRequest, _: Caller) -> list[Change]:
        return context.revisions.history.latest(request.count, request.before, automatic=request.automatic)

    context.server.add(calls.STATUS, status)
    context.server.add(calls.PULL, pull)
    context.server.add(calls.PULL_REPAINT, pull_repaint)
    context.server.add(calls.HISTORY, history)
    context.server.add(calls.HITS, lambda *_: processes.ask(RECORDER, AskHits(), RecorderHits, ANSWER_SECONDS).hits)


def _add_archive_handlers(server: ControlServer, archive: Archive) -> None:
    def judge(request: calls.JudgeRequest, _: Caller) -> bytes | None:
        repaint = archive.judge(request.revision)
        return None if repaint is None else REPAINT_FILE.encode(repaint)

    server.add(calls.PIECES, lambda query, _: archive.pieces(query))
    server.add(calls.ROWS, lambda query, _: archive.rows(query))
    server.add(calls.SUMMARY, lambda request, _: archive.summary(request.scope, request.utc_offset))
    server.add(calls.SAMPLE, lambda request, _: archive.sample(request.scope, request.count))
    server.add(calls.IMAGE, lambda image, _: archive.image_file(image.record, image.face))
    server.add(calls.VERDICTS_BETWEEN, lambda span, _: archive.verdicts(span.first, span.last))
    server.add(calls.JUDGE, judge)
    server.add(calls.WEB_SETTINGS, lambda *_: archive.web_settings())
    server.add(calls.RESULTS, lambda request, _: archive.results(request))


async def _answer_plc(context: ControlContext, link: Link, question: Inquiry) -> None:
    done = Done()
    try:
        await asyncio.to_thread(context.plc_handlers[type(question)], question)
    except _FAILURES as error:
        log.error("refused the PLC's request: %s", error)
        done.error = str(error)
    except Exception as error:
        log.exception("the PLC's request failed")
        done.error = repr(error)
    link.answer(question, done)


async def _repeat(task: Callable[[], None]) -> None:
    last_error = ""
    while True:
        try:
            await asyncio.to_thread(task)
            last_error = ""
        except _FAILURES as error:
            if str(error) != last_error:
                log.warning("%s", error)
            last_error = str(error)
        await asyncio.sleep(TASK_INTERVAL_SECONDS)
