"""What the latest pieces say about the line. No I/O of its own, and the time is an argument."""

from collections import deque
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from oksa_daemon.config.records import AlarmSettings
from oksa_daemon.faults import Reason
from oksa_daemon.ipc.messages import Sorted
from oksa_daemon.processes.recorder.lighting import LightingMonitor
from oksa_daemon.records.alarms import Alarm, AlarmState
from oksa_daemon.records.condition import Hits
from oksa_fastpath import Recipe
from oksa_fastpath.result import NO_NODE

HIT_WINDOWS = 4  # node hits are counted over this many windows: in one, similar pieces look like new material
RATE_SECONDS = 60


@dataclass(frozen=True)
class MapSummary:
    """What the monitor needs of a revision's two maps."""

    detection: str  # hashes
    recognition: str
    recognition_nodes: int
    training_hits: np.ndarray = field(compare=False)  # of each detection node

    @classmethod
    def of(cls, recipe: Recipe) -> "MapSummary":
        """Take it from a recipe."""
        return cls(recipe.detection.hash, recipe.recognition.hash, recipe.recognition.nodes, recipe.detection.hits)


def misplaced_share(hits: np.ndarray, training_hits: np.ndarray) -> float:
    """The share of blocks that would have to move for the map to be hit as it was in training.

    That is the total variation distance, less the sum of sqrt(p / 2 pi n) that chance alone gives with n blocks.
    """
    blocks, expected = max(1, hits.sum()), training_hits / max(1, training_hits.sum())
    chance = np.sqrt(expected / (2 * np.pi * blocks)).sum()
    return max(0.0, float(np.abs(hits / blocks - expected).sum() / 2 - chance))


class LineMonitor:
    """Keeps windows of the latest pieces, for the alarms, the status and the studio's live hits."""

    def __init__(self, settings: AlarmSettings, lighting: LightingMonitor, calibrations: list[str]) -> None:
        self._settings, self._calibrations = settings, calibrations
        self.lighting = lighting
        self._maps: MapSummary | None = None
        self._accepted: deque[bool] = deque(maxlen=settings.window)
        self._unknown: deque[float] = deque(maxlen=settings.window)
        self._latencies: deque[float] = deque(maxlen=settings.window)
        self._hits: deque[tuple[np.ndarray, list[int]]] = deque(maxlen=HIT_WINDOWS * settings.window)
        self._blocks = np.zeros(0, np.int64)  # the sum of those hits on the detection map
        self._arrivals: deque[float] = deque(maxlen=1000)

    def observe(self, piece: Sorted, maps: MapSummary | None, now: float) -> None:
        """Take a sorted piece at `now`, in monotonic seconds. `maps` is None if its revision can no longer be read."""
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
            self._blocks = np.zeros(len(maps.training_hits), np.int64)
            self._unknown.clear()
        reports = [report for report in piece.faces if report]
        nodes = np.frombuffer(b"".join(report.nodes for report in reports), np.int16)
        blocks = np.bincount(nodes + 1, minlength=len(maps.training_hits) + 1)[1:]  # the belt is -1
        self._blocks += blocks
        if len(self._hits) == self._hits.maxlen:  # the oldest piece is about to leave the window
            self._blocks -= self._hits[0][0]
        self._hits.append((blocks, [defect.node for defect in piece.result.defects if defect.node != NO_NODE]))
        self._unknown.append(max(report.unknown_share for report in reports))
        for face, report in enumerate(reports):
            self.lighting.observe(face, f"{maps.detection} {self._calibrations[face]}", report.brightness)

    def update_alarms(self, alarms: AlarmState, now: float) -> None:
        """Raise or clear the alarms for rejects, misfit and lighting. `now` is in Unix seconds."""
        limits, window = self._settings, self._settings.window
        rejects = self._accepted.count(False)
        text = f"{rejects} of the last {len(self._accepted)} pieces were rejected or not inspected"
        alarms.compare(Alarm.REJECT_BURST, rejects / window, limits.rejects, now, text)
        misfit = self.misfit()
        text = f"{misfit:.0%} of the surface falls on the detection map otherwise than in training"
        alarms.compare(Alarm.MAP_MISFIT, misfit, limits.misfit, now, text)
        face, ratio = max(self.lighting.ratios().items(), key=lambda item: abs(item[1] - 1), default=(0, 1))
        text = f"camera {face + 1} sees {ratio:.0%} of the brightness that it first saw"
        alarms.compare(Alarm.LIGHTING_DRIFT, abs(ratio - 1), limits.lighting, now, text)

    def misfit(self) -> float:
        """Return the share of the surface that does not fit the detection map, or 0 until the windows are full.

        New material is seldom far from every node. Mostly it just crowds other nodes than the old did, so both are
        measured.
        """
        if self._maps is None or len(self._hits) != self._hits.maxlen:
            return 0.0
        return max(misplaced_share(self._blocks, self._maps.training_hits), median(self._unknown))

    @property
    def latency_ms(self) -> float | None:
        """The longest time from last row to result among the latest pieces, or None before the first."""
        return 1000 * max(self._latencies) if self._latencies else None

    def pieces_per_minute(self, now: float) -> float:
        """Return the rate over the last minute. With less than a minute of pieces in memory, it is extrapolated."""
        recent = [arrival for arrival in self._arrivals if arrival > now - RATE_SECONDS]
        if len(recent) < 2:
            return len(recent)
        whole_minute = len(recent) < len(self._arrivals)
        return len(recent) if whole_minute else 60 * (len(recent) - 1) / max(now - recent[0], 1)

    def hits(self) -> Hits | None:
        """Return how often each node of the two maps was hit lately, or None before the first graded piece."""
        if self._maps is None:
            return None
        defects = np.array([node for _, nodes in self._hits for node in nodes], np.int64)
        return Hits(
            detection_map=self._maps.detection,
            recognition_map=self._maps.recognition,
            pieces=len(self._hits),
            detection=self._blocks.tolist(),
            recognition=np.bincount(defects, minlength=self._maps.recognition_nodes).tolist(),
        )
