"""Prometheus metrics, served by the recorder, so that a scrape never touches the line."""

import logging

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, disable_created_metrics, start_http_server

from oksa_daemon.ipc.messages import Sorted
from oksa_daemon.ipc.roster import ProcessStatus
from oksa_daemon.processes.recorder.monitor import LineMonitor
from oksa_daemon.records.alarms import Alarm
from oksa_daemon.records.condition import Condition

LATENCY_BUCKETS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5)

log = logging.getLogger(__name__)


class Metrics:
    """The station's metrics, served over HTTP from a thread."""

    def __init__(self, host: str, port: int) -> None:
        disable_created_metrics()
        registry = CollectorRegistry()

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(name, text, labels, namespace="oksa", registry=registry)

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(name, text, labels, namespace="oksa", registry=registry)

        self._pieces = counter("pieces", "Pieces sorted", "grade", "accept", "outcome")
        self._defects = counter("defects", "Defects found", "class")
        self._lost = counter("records_lost", "Records that could not be written")
        self._skipped = counter("images_skipped", "Images that were wanted and not kept")
        self._latency = Histogram(
            "oksa_latency_seconds", "From a piece's last row to its result", buckets=LATENCY_BUCKETS, registry=registry
        )
        self._revision = gauge("revision_info", "The revision that judged the latest piece", "revision")
        self._alarm = gauge("alarm", "1 while the alarm is active", "name")
        self._up = gauge("process_up", "1 while the process runs", "process")
        self._restarts = gauge("process_restarts", "Restarts since the station started", "process")
        self._lighting = gauge("lighting_ratio", "Brightness as a share of its reference", "camera")
        self._misfit = gauge("misfit_ratio", "The share of the surface that does not fall on the map as in training")
        self._image_bytes = gauge("image_bytes", "The size of the stored images")
        self._free_bytes = gauge("disk_free_bytes", "Free space on the disk of the state folder")
        self._last_revision, self._last_lost, self._last_skipped = "", 0, 0
        self._host, self._port, self._registry = host, port, registry
        self._serving = self._error_logged = False
        self._serve()

    def _serve(self) -> None:
        """Try to listen. A port that is taken must cost no records, so each update tries again."""
        try:
            start_http_server(self._port, self._host, self._registry)
            self._serving = True
        except OSError as error:
            if not self._error_logged:
                remedy = "change records.metrics_host or records.metrics_port"
                log.error(
                    "the metrics cannot be served on %s:%d: %s; %s", self._host, self._port, error.strerror, remedy
                )
            self._error_logged = True

    def observe(self, piece: Sorted) -> None:
        """Count a sorted piece."""
        result = piece.result
        self._pieces.labels(result.grade, str(result.accept).lower(), piece.reason.name.lower()).inc()
        for defect in result.defects:
            self._defects.labels(defect.class_name).inc()
        if piece.latency is not None:
            self._latency.observe(piece.latency)
        if result.revision != self._last_revision:
            self._last_revision = result.revision
            self._revision.clear()
            self._revision.labels(result.revision).set(1)

    def update(self, condition: Condition, monitor: LineMonitor, processes: list[ProcessStatus]) -> None:
        """Set the gauges, and the counters of what was lost."""
        if not self._serving:
            self._serve()
        self._lost.inc(condition.records_lost - self._last_lost)
        self._skipped.inc(condition.images_skipped - self._last_skipped)
        self._last_lost, self._last_skipped = condition.records_lost, condition.images_skipped
        self._image_bytes.set(condition.image_bytes)
        self._free_bytes.set(condition.free_bytes)
        self._misfit.set(monitor.misfit())
        for alarm in Alarm:
            self._alarm.labels(alarm.value).set(any(active.name == alarm for active in condition.alarms))
        for face, ratio in monitor.lighting.ratios().items():
            self._lighting.labels(face + 1).set(ratio)
        for process in processes:
            self._up.labels(process.name).set(process.up)
            self._restarts.labels(process.name).set(process.restarts)
