"""The recorder process: it takes each result after the PLC has it, and nothing waits for it."""

import logging
import shutil
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from oksa_daemon.database import DISK_SECONDS
from oksa_daemon.ipc import messages
from oksa_daemon.ipc.link import OUTPUT, TICK, Link
from oksa_daemon.processes.recorder.image_policy import ImagePolicy
from oksa_daemon.processes.recorder.images import ImageFetcher
from oksa_daemon.processes.recorder.lighting import LightingMonitor
from oksa_daemon.processes.recorder.metrics import Metrics
from oksa_daemon.processes.recorder.monitor import LineMonitor, MapSummary
from oksa_daemon.processes.recorder.web import WebMonitor
from oksa_daemon.processes.recorder.writer import RecordWriter
from oksa_daemon.records.alarms import REMEDIES, Alarm, AlarmState
from oksa_daemon.records.condition import Condition
from oksa_daemon.records.notices import EVENT_ALARMS, Notices
from oksa_daemon.records.reader import Records
from oksa_daemon.records.record import Query, Record
from oksa_daemon.records.store import GB, OVERRULED
from oksa_daemon.store.repaint import inspection_hash
from oksa_daemon.store.revisions import RevisionStore
from oksa_fastpath import Calibration
from oksa_fastpath.errors import OksaError
from oksa_fastpath.result import PixelSize
from oksa_fastpath.storage import content_hash

UPDATE_SECONDS = 0.25
LOSS_ALARM_SECONDS = 600  # the alarm stays on this long after the last loss, so that someone sees it
DRAIN_SILENCE_SECONDS = 0.2  # after this much silence, a stopping recorder has all that output sent

log = logging.getLogger(__name__)


def main(link: Link) -> None:
    """Record pieces until the supervisor says stop."""
    Recorder(link).run()


class _RevisionFacts(NamedTuple):
    """What the recorder needs of a revision. The defaults stand for one that can no longer be read."""

    maps: MapSummary | None = None
    pixel_size: PixelSize | None = None
    inspection: str = ""
    nominal_thickness_mm: float | None = None


class Recorder:
    """Turns output's results into records, images, alarms and metrics."""

    def __init__(self, link: Link) -> None:
        station, settings = link.station, link.station.records
        self._link, self._station = link, station
        self._metrics = Metrics(settings.metrics_host, settings.metrics_port) if settings.metrics_port else None
        self._writer = RecordWriter(station.state, settings)
        self._image_policy = ImagePolicy(settings)
        self._images = ImageFetcher(link, self._writer)
        self._recipe_names = station.recipe_names
        self._web: WebMonitor | None = None
        self._alarms = AlarmState(self._log_alarm)
        self._notices = Notices(station.state)
        calibrations = [_calibration_hash(camera.calibration) for camera in station.cameras]
        lighting = LightingMonitor(station.state / "lighting", settings.alarms.window)
        self._monitor = LineMonitor(settings.alarms, lighting, calibrations)
        self._revisions = RevisionStore(station.state)
        self._describe = lru_cache(maxsize=16)(self._describe_revision)
        self._last = 0, 0  # boot and piece
        self._lost, self._lost_at = 0, -float("inf")

    def run(self) -> None:
        """Handle messages until `Stop`, and then write what is in hand.

        Raises OksaError if the writer's threads die.
        """
        self._writer.opened.wait(DISK_SECONDS)
        last = None
        with suppress(OksaError):
            for last in Records(self._station.state).pieces(Query(count=1)):
                self._last = last.position
        if (web := self._station.web_settings) and (rows := self._station.pieces.rows):
            self._web = WebMonitor(web, rows, last)
        self._link.ready()
        update_at, stop_by = 0.0, None
        while self._writer.alive:
            message = self._link.receive(DRAIN_SILENCE_SECONDS if stop_by else TICK)
            now = time.monotonic()
            if isinstance(message, messages.Stop):
                stop_by = now + 1  # for the last images
            elif message is not None:
                self._handle(message, now)
            elif stop_by and (not self._images.is_waiting or now > stop_by):
                self._writer.close(DISK_SECONDS)
                return
            if now >= update_at:
                self._update_condition(now)
                update_at = now + UPDATE_SECONDS
        raise OksaError("the recorder's writer has failed; see the log above")

    def _handle(self, message: messages.Message, now: float) -> None:
        match message:
            case messages.Sorted():
                self._record(message, now)
            case messages.Pixels():
                self._images.receive(message)
            case messages.Overruled(record) if self._station.records.images_gb:
                self._writer.mark_overruled(record.id)
                self._images.ask(record, OVERRULED, now)
            case messages.AskCondition():
                self._link.answer(message, messages.RecorderCondition(self._update_condition(now)))
            case messages.AskHits():
                self._image_policy.keep_all(now)
                self._link.answer(message, messages.RecorderHits(self._monitor.hits()))

    def _record(self, piece: messages.Sorted, now: float) -> None:
        expected = self._last[1] + 1 if piece.boot == self._last[0] else 1
        if piece.piece > expected:
            self._writer.lose_records(piece.piece - expected, "the recorder was down or behind")
        self._last = piece.boot, piece.piece
        facts = self._describe(piece.result.revision)
        record = Record(
            time=piece.time,
            boot=piece.boot,
            piece=piece.piece,
            plc_id=piece.plc_id,
            outcome=piece.reason.name.lower(),
            latency_ms=None if piece.latency is None else 1000 * piece.latency,
            result=piece.result,
            faces=[report.face if report else None for report in piece.faces],
            pixel_sizes=[camera.pixel_size or facts.pixel_size for camera in self._station.cameras],
            inspection=facts.inspection,
            order=piece.order,
            recipe_number=piece.recipe_number,
            recipe_name=self._recipe_names.get(piece.recipe_number or 0),
            nominal_thickness_mm=facts.nominal_thickness_mm,
            leading_rows=[report.leading_row if report else 0 for report in piece.faces],
        )
        if self._web:
            self._web.place(record, piece.order_began)
        self._writer.add(record)
        self._images.note(piece)
        if self._station.records.images_gb and (kind := self._image_policy.kind(piece, now)):
            self._images.ask(record, kind, now)
        self._monitor.observe(piece, facts.maps, now)
        if self._metrics:
            self._metrics.observe(piece)

    def _update_condition(self, now: float) -> Condition:
        writer, wall = self._writer, time.time()
        self._images.give_up_late(now)
        if writer.records_lost > self._lost:
            self._lost, self._lost_at = writer.records_lost, now
        text = f"{self._lost} records could not be written: {writer.failure}"
        self._alarms.set(Alarm.RECORDS_LOST, now < self._lost_at + LOSS_ALARM_SECONDS, wall, text)
        free = _free_bytes(self._station.state)
        # Images alone never take the free space below `keep_free_gb`.
        low = free < self._station.records.keep_free_gb * GB / 2
        self._alarms.set(Alarm.DISK_LOW, low, wall, f"{free / GB:.2f} GB are free on the disk")
        for alarm in EVENT_ALARMS:
            notices = self._notices.of(alarm)
            since = notices[0].time if notices else wall
            self._alarms.set(alarm, bool(notices), since, "; ".join(notice.text for notice in notices))
        self._monitor.update_alarms(self._alarms, wall)
        if self._web:
            self._web.update_alarm(self._alarms, wall)
        self._link.send(OUTPUT, messages.Alarms([alarm.name for alarm in self._alarms.active]))
        condition = Condition(
            alarms=self._alarms.active,
            pieces_per_minute=self._monitor.pieces_per_minute(now),
            latency_ms=self._monitor.latency_ms,
            records_lost=self._lost,
            images_skipped=writer.images_skipped,
            image_bytes=writer.image_bytes,
            free_bytes=free,
        )
        if self._metrics:
            self._metrics.update(condition, self._monitor, self._link.roster.processes())
        return condition

    def _log_alarm(self, moment: float, alarm: Alarm, raised: bool, text: str) -> None:
        if raised:
            log.warning("alarm %s: %s. %s", alarm.value, text, REMEDIES[alarm], extra={"alarm": alarm.value})
        else:
            log.info("alarm %s has cleared", alarm.value, extra={"alarm": alarm.value})
        self._writer.add_alarm(moment, alarm.value, raised, text)

    def _describe_revision(self, revision: str) -> _RevisionFacts:
        try:
            recipe = self._revisions.load(revision)
        except OksaError:
            return _RevisionFacts()
        thickness = recipe.grading.rules.nominal.thickness(None)
        return _RevisionFacts(MapSummary.of(recipe), recipe.pixel_size, inspection_hash(recipe), thickness)


def _calibration_hash(path: Path | None) -> str:
    with suppress(OksaError):
        return content_hash(Calibration.load(path)) if path else ""
    return ""


def _free_bytes(folder: Path) -> int:
    with suppress(OSError):
        return shutil.disk_usage(folder).free
    return 0
