"""When each coil is on. No sockets, no clock.

Everything turns on a coil's *origin*: the time at which the material that is now at the coil passed the camera.
"""

import math
from bisect import bisect_right
from collections import deque
from dataclasses import dataclass, field
from operator import attrgetter, itemgetter

from oksa_daemon.config.ejector import EjectorSettings, OutputSettings

_GRACE = 0.25  # seconds for which output's last word is taken to hold
_MAX_SAMPLE_GAP = 0.5  # seconds without an encoder count after which positions are lost
MAX_TRACKED = 100_000


@dataclass(slots=True)
class _Tracked:
    key: tuple[int, int]
    began: float
    grade: tuple[int, bool] = (0, False)  # not inspected, unless output says otherwise in time


@dataclass
class _Coil:
    settings: OutputSettings
    coming: deque[_Tracked] = field(default_factory=lambda: deque(maxlen=MAX_TRACKED))
    pulse_ends: float = -math.inf
    origin: float = -math.inf


class Odometer:
    """Remembers when the conveyor passed each encoder count, as far back as `longest_delay` counts.

    Times are monotonic seconds. Rocking back and forth adds no distance.
    """

    def __init__(self, bits: int, longest_delay: int) -> None:
        self._wrap, self._longest_delay = 1 << bits, longest_delay
        self._marks: deque[tuple[int, float]] = deque()  # distance, time
        self._count = self._distance = 0
        self._sampled = -math.inf
        self.gap = math.inf  # seconds between the last two samples

    def sample(self, count: int, now: float) -> None:
        """Take a reading of the counter, which wraps.

        After a long gap between readings, all positions are forgotten.
        """
        self.gap = now - self._sampled
        if self.gap > _MAX_SAMPLE_GAP:
            self.forget()
        half = self._wrap // 2
        self._distance += (count - self._count + half) % self._wrap - half  # the shorter way round the counter
        self._count, self._sampled = count, now
        if not self._marks or self._distance > self._marks[-1][0]:
            self._marks.append((self._distance, now))
        while len(self._marks) > 1 and self._marks[1][0] <= self._marks[-1][0] - self._longest_delay:
            self._marks.popleft()

    def forget(self) -> None:
        """Drop all known positions."""
        self._marks.clear()

    def stood_still(self, first: float, last: float) -> bool:
        """Whether the conveyor is known not to have moved from `first` to `last`."""
        return bool(self._marks) and self._marks[-1][1] <= first and last <= self._sampled

    @property
    def since(self) -> float:
        """The earliest time whose position is known, or infinity."""
        return self._marks[0][1] if self._marks else math.inf

    def origin(self, counts: int) -> float:
        """Return the time before which all material has travelled `counts` or more from the camera, or -infinity."""
        index = bisect_right(self._marks, self._marks[-1][0] - counts, key=itemgetter(0)) if self._marks else 0
        return self._marks[index][1] if index else -math.inf


class CoilSchedule:
    """Works out each coil's state from the tracked pieces. Times are monotonic seconds."""

    def __init__(self, settings: EjectorSettings) -> None:
        self._coils = [_Coil(output) for output in settings.outputs]
        longest_delay = max(output.delay_counts or 0 for output in settings.outputs)
        self.odometer = Odometer(settings.encoder.bits if settings.encoder else 32, longest_delay)
        self._ungraded: dict[tuple[int, int], _Tracked] = {}
        self._watched: deque[list[float]] = deque()  # spans of time, in which each piece was tracked
        self._since = math.nan  # as output gave it for the last span
        self._unseen: deque[tuple[float, float]] = deque(maxlen=MAX_TRACKED)  # spans of time, whatever output says
        self._latest: deque[float] = deque(maxlen=2)  # when the last two pieces began
        self.missed = 0  # pulses
        self.stuck = 0  # times that the encoder stood still while pieces came

    @property
    def busy(self) -> bool:
        """Whether a piece is still on its way to a coil, or a pulse is on."""
        return any(coil.coming or coil.pulse_ends > -math.inf for coil in self._coils)

    def track(self, key: tuple[int, int], began: float) -> None:
        """Follow a piece, known by its boot and number, that came under the camera at `began`."""
        piece = self._ungraded[key] = _Tracked(key, began)
        self._latest.append(began)
        for coil in self._coils:
            coil.coming.append(piece)
            if len(coil.coming) > 1 and began < coil.coming[-2].began:  # Only a camera further along saw it.
                coil.coming = deque(sorted(coil.coming, key=attrgetter("began")), MAX_TRACKED)

    def set_grade(self, key: tuple[int, int], grade_number: int, accept: bool) -> None:
        """Give a tracked piece its result. A piece that comes to a coil without one counts as not inspected."""
        if piece := self._ungraded.pop(key, None):
            piece.grade = grade_number, accept

    def mark_watched(self, since: float, at: float) -> None:
        """Note that every piece from `since` to `at` was tracked.

        A span starts only when this process first hears of it, as earlier pieces may have gone to its predecessor.
        """
        if since == self._since and self._watched and at - self._watched[-1][1] <= _GRACE:
            self._watched[-1][1] = at
        else:
            self._watched.append([at, at])
            self._since = since

    def mark_unseen(self, since: float, until: float) -> None:
        """Note a span in which pieces may have passed untracked. Its material meets the safe state."""
        if self._unseen and since <= self._unseen[-1][1]:
            since = min(since, self._unseen.pop()[0])
        self._unseen.append((since, until))

    def step(self, now: float) -> dict[int, bool]:
        """Return each coil's state. Call it only when they can be written: a pulse that comes too late is not given."""
        if len(self._latest) == 2 and self.odometer.stood_still(*self._latest):
            self.odometer.forget()
            self._latest.popleft()
            self.stuck += 1
        states = {coil.settings.coil: self._step(coil, now) for coil in self._coils}
        passed = min(coil.origin for coil in self._coils)
        while len(self._watched) > 1 and self._watched[0][1] < passed:
            self._watched.popleft()
        while self._unseen and self._unseen[0][1] < passed:
            self._unseen.popleft()
        return states

    def _step(self, coil: _Coil, now: float) -> bool:
        output, pulse = coil.settings, coil.settings.pulse_ms / 1000
        if output.delay_counts:
            origin = self.odometer.origin(output.delay_counts)
            too_late = self.odometer.since if origin == -math.inf else coil.origin
            if self.odometer.gap > output.tolerance:  # it became due at some time in the gap
                too_late = max(too_late, origin)
        else:
            origin = now - (output.delay_ms or 0) / 1000
            too_late = origin - output.tolerance
        coil.origin = origin
        while coil.coming and coil.coming[0].began < max(origin, too_late):
            piece = coil.coming.popleft()
            self._ungraded.pop(piece.key, None)
            if output.fires(*piece.grade):
                if piece.began < too_late:
                    self.missed += 1
                else:
                    coil.pulse_ends = now + pulse
        if now >= coil.pulse_ends:
            coil.pulse_ends = -math.inf
        # Output's word holds past its time only while the next can still be on its way.
        watched = any(first <= origin and (origin <= last or now <= last + _GRACE) for first, last in self._watched)
        if any(first <= origin <= last for first, last in self._unseen):
            return output.safe
        return now < coil.pulse_ends or (output.safe and not watched)
