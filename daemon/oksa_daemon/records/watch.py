"""What the latest pieces say about the line. No I/O of its own, and the time is an argument."""

from collections import deque
from dataclasses import dataclass
from statistics import median

import numpy as np

from oksa_daemon.messages import Reason, Sorted
from oksa_daemon.records.alarms import Alarm, Alarms
from oksa_daemon.records.condition import Hits
from oksa_daemon.records.lighting import Lighting
from oksa_daemon.records.settings import AlarmSettings

HIT_PIECES = 200
RATE_SECONDS = 60


@dataclass(frozen=True)
class Maps:
    detection: str  # hashes
    recognition: str
    detection_nodes: int
    recognition_nodes: int


class Watch:
    def __init__(self, settings: AlarmSettings, lighting: Lighting, calibrations: list[str]) -> None:
        self._settings, self._calibrations = settings, calibrations
        self.lighting = lighting
        self._maps: Maps | None = None
        self._accepted: deque[bool] = deque(maxlen=settings.window)
        self._unknown: deque[float] = deque(maxlen=settings.window)
        self._latencies: deque[float] = deque(maxlen=settings.window)
        self._hits: deque[tuple[np.ndarray, list[int]]] = deque(maxlen=HIT_PIECES)
        self._arrivals: deque[float] = deque(maxlen=1000)

    def see(self, piece: Sorted, maps: Maps | None, now: float) -> None:
        """`now` is monotonic. `maps` are those of the piece's revision, if it can still be read."""
        self._arrivals.append(now)
        if piece.reason == Reason.FORCED:
            return
        self._accepted.append(piece.result.accept)
        if piece.latency is not None:
            self._latencies.append(piece.latency)
        if piece.reason != Reason.GRADED or maps is None:
            return
        if maps != self._maps:
            self._maps = maps
            self._hits.clear()
            self._unknown.clear()
        reports = [report for report in piece.faces if report]
        nodes = np.frombuffer(b"".join(report.nodes for report in reports), np.int16)
        blocks = np.bincount(nodes + 1, minlength=maps.detection_nodes + 1)[1:]  # the belt is -1
        self._hits.append((blocks, [defect.node for defect in piece.result.defects]))
        self._unknown.append(max(report.unknown_share for report in reports))
        for face, report in enumerate(reports):
            self.lighting.see(face, f"{maps.detection} {self._calibrations[face]}", report.brightness)

    def judge(self, alarms: Alarms, now: float) -> None:
        limits, window = self._settings, self._settings.window
        rejects = self._accepted.count(False)
        text = f"{rejects} of the last {len(self._accepted)} pieces were rejected or not inspected"
        alarms.compare(Alarm.REJECT_BURST, rejects / window, limits.rejects, now, text)
        unknown = self.unknown_share if len(self._unknown) == window else 0
        text = f"{unknown:.0%} of a typical piece is unlike anything on the detection map"
        alarms.compare(Alarm.MAP_MISFIT, unknown, limits.unknown, now, text)
        face, ratio = max(self.lighting.ratios().items(), key=lambda item: abs(item[1] - 1), default=(0, 1))
        text = f"camera {face + 1} sees {ratio:.0%} of the brightness that it first saw"
        alarms.compare(Alarm.LIGHTING_DRIFT, abs(ratio - 1), limits.lighting, now, text)

    @property
    def unknown_share(self) -> float:
        return median(self._unknown) if self._unknown else 0.0

    @property
    def latency_ms(self) -> float | None:
        return 1000 * max(self._latencies) if self._latencies else None

    def pieces_per_minute(self, now: float) -> float:
        recent = [arrival for arrival in self._arrivals if arrival > now - RATE_SECONDS]
        if len(recent) < 2:
            return len(recent)
        whole_minute = len(recent) < len(self._arrivals)
        return len(recent) if whole_minute else 60 * (len(recent) - 1) / max(now - recent[0], 1)

    def hits(self) -> Hits | None:
        if self._maps is None:
            return None
        defects = np.array([node for _, nodes in self._hits for node in nodes], np.int64)
        return Hits(
            detection_map=self._maps.detection,
            recognition_map=self._maps.recognition,
            pieces=len(self._hits),
            detection=np.sum([blocks for blocks, _ in self._hits], axis=0).tolist(),
            recognition=np.bincount(defects, minlength=self._maps.recognition_nodes).tolist(),
        )
