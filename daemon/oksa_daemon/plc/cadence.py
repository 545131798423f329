"""How late a request of the PLC may be, judged by the rhythm of its requests. No sockets, no clock.

A Modbus request does not say when it was made. A PLC that writes in every cycle gives that away: after a silence, its
next requests may hold anything that happened during the silence. The same goes for any client after a stall of this
process. Times are monotonic seconds.
"""

import math
from collections import deque
from dataclasses import dataclass
from statistics import median

from oksa_daemon.config.plc import JITTER

_CYCLES_TO_LEARN, _CYCLES_KEPT = 3, 9
_REPEATS_IN_A_ROW = 3  # fewer are a careful script's, and no cycle
_SLOWEST_CYCLE = 2.0  # seconds; writes further apart are no rhythm
_CYCLE_SLACK = 1.5  # a PLC's cycle may take this many times its usual time
_STALE_REQUESTS = 4  # so many after a silence may have been made up during it, however slowly they come
_LONE_WRITES = 4  # so many in a row, each after a silence, come from a person and not from the PLC


@dataclass(frozen=True)
class _Silence:
    began: float
    ended: float
    request: int | None  # the number of the request that ended it; None for a stall of this process

    @property
    def seconds(self) -> float:
        return self.ended - self.began


class Cadence:
    """Follows the client that writes `control`. `tolerance` is `plc.trigger_ms` in seconds.

    A client is *cyclic* once it has repeated a write, or its heartbeat, a few times. One that writes only when
    something changes, as a person with `mbpoll` does, has no rhythm to miss, and its requests are taken as they come.
    """

    def __init__(self, tolerance: float) -> None:
        self.tolerance = tolerance
        self.session = 0  # rises whenever the writer may since have restarted
        self.reconnected = False  # the last write was the first on a connection that replaces a lasting one
        self._cycles: deque[float] = deque(maxlen=_CYCLES_KEPT)
        self._cycle: float | None = None
        self._silences: deque[_Silence] = deque(maxlen=256)
        self._connection: object = None
        self._requests = self._lone_writes = self._repeats = 0
        self._wrote_once = True  # the writer's connection has carried only one write
        self._interrupted = False  # since the last write
        self._heard_at = self._repeated_at = self._awake_at = math.nan

    @property
    def cyclic(self) -> bool:
        """Whether the PLC writes in every cycle, so that a silence means trouble."""
        return self._cycle is not None

    def awake(self, now: float) -> None:
        """Note that this process runs. Call it before all else, and at least every `JITTER` seconds."""
        if now - self._awake_at > 2 * JITTER:
            self._silences.append(_Silence(self._awake_at, now, None))
        self._awake_at = now

    def read(self, connection: object, now: float) -> None:
        """Note a request that writes nothing. On the writer's connection, it shows that the link is alive."""
        if connection is self._connection:
            self._hear(now)

    def write(self, connection: object, changes: bool, beats: bool, now: float) -> None:
        """Note a write of `control`. It may change the heartbeat (`beats`), and other registers (`changes`)."""
        is_new = connection is not self._connection
        one_shot = is_new and self._wrote_once  # the client connects anew for each write
        if self._lone_writes >= (1 if one_shot else _LONE_WRITES) and not beats and self.settled(now):
            self._forget_cycle()
        self._hear(now)
        self._lone_writes = self._lone_writes + 1 if self._interrupted and not beats else 0
        self.reconnected = is_new and not one_shot
        if self._interrupted or (is_new and not (one_shot and self.cyclic)):
            self.session += 1
        self._connection, self._wrote_once, self._interrupted = connection, is_new, False
        self._repeats = 0 if changes else self._repeats + 1
        if not changes:
            self._note_repeat(beats or self._repeats >= _REPEATS_IN_A_ROW, now)

    def beat(self, now: float) -> None:
        """Note a write that changes `plc_heartbeat` and leaves `control` out. It may have a connection of its own."""
        self._hear(now)
        self._note_repeat(True, now)

    def delay(self, now: float) -> float:
        """Return the seconds by which the request that has just been noted may be later than usual."""
        chained = 0.0  # the silences before a few requests in a row add up
        longest = 0.0
        for silence in reversed(self._silences):
            is_recent = now < silence.ended + self._settling_seconds
            if silence.request is not None and silence.request > self._requests - _STALE_REQUESTS:
                chained += silence.seconds
            elif not is_recent and silence.request is not None:
                break
            if is_recent:
                longest = max(longest, silence.seconds)
        return max(chained, longest)

    def settled(self, now: float) -> bool:
        """Whether the last silence that was longer than the tolerance lies far enough back for a trigger to count."""
        return not self._was_silent(now)

    def unheard(self, first: float, now: float) -> bool:
        """Whether the PLC's registers may have been out of date, by more than the tolerance, from `first` on."""
        return self._overdue(now) > self.tolerance or self._was_silent(first)

    @property
    def _settling_seconds(self) -> float:
        """The time that a PLC takes to send what has piled up during a silence."""
        return min(0.05 + 3 * (self._cycle or 0), 1.0)

    def _was_silent(self, first: float) -> bool:
        for silence in reversed(self._silences):
            if silence.ended + self._settling_seconds < first:
                break
            if silence.seconds > self.tolerance:
                return True
        return False

    def _overdue(self, now: float) -> float:
        return 0.0 if self._cycle is None else now - self._heard_at - _CYCLE_SLACK * self._cycle

    def _hear(self, now: float) -> None:
        self._requests += 1
        if (overdue := self._overdue(now)) > JITTER:
            self._silences.append(_Silence(now - overdue, now, self._requests))
            self._interrupted |= overdue > self.tolerance
        self._heard_at = now

    def _note_repeat(self, ends_cycle: bool, now: float) -> None:
        if ends_cycle and not math.isnan(self._repeated_at):
            self._cycles.append(now - self._repeated_at)
        self._repeated_at = now
        if len(self._cycles) >= _CYCLES_TO_LEARN:
            cycle = median(self._cycles)
            self._cycle = cycle if cycle <= _SLOWEST_CYCLE else None

    def _forget_cycle(self) -> None:
        self._cycles.clear()
        self._cycle, self._repeated_at, self._lone_writes = None, math.nan, 0
        self._requests += _STALE_REQUESTS
