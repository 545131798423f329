"""Who is up, in shared memory: one row for each process, read by all of them."""

import mmap
import os
import time
from dataclasses import dataclass

_STARTED, _READY, _BEAT, _PROGRESS, _PID, _RESTARTS = range(6)
_ROW = 8  # 64-bit words: a cache line


@dataclass(frozen=True)
class ProcessStatus:
    """One process as `oksa status` shows it. `pid` is 0 while it is not running."""

    name: str
    up: bool
    pid: int
    restarts: int
    cores: list[int]


class Roster:
    """The shared table of processes.

    Each start of a process is a new generation with an inbox of its own, so no message reaches a successor.
    """

    def __init__(self, descriptor: int, cores: dict[str, list[int]]) -> None:
        self._cores = cores
        self._rows = {name: index * _ROW for index, name in enumerate(cores)}
        size = len(cores) * _ROW * 8
        os.posix_fallocate(descriptor, 0, size)
        self._words = memoryview(mmap.mmap(descriptor, size)).cast("q")

    def generation(self, name: str) -> int:
        """Return the process's generation if it is ready, and otherwise 0."""
        row = self._rows.get(name)
        if row is None:
            return 0
        ready, started = self._words[row + _READY], self._words[row + _STARTED]
        return ready if ready == started else 0

    def seconds_since_beat(self, name: str) -> float:
        """Return the time since the process last came round its loop."""
        return self._age(name, _BEAT)

    def seconds_since_progress(self, name: str) -> float:
        """Return the time since the process last said that its work is getting done."""
        return self._age(name, _PROGRESS)

    def processes(self) -> list[ProcessStatus]:
        """Return the state of every process, in the order of the process table."""
        words = self._words
        return [
            ProcessStatus(name, self.generation(name) > 0, words[row + _PID], words[row + _RESTARTS], self._cores[name])
            for name, row in self._rows.items()
        ]

    # Written by the supervisor

    def mark_started(self, name: str, generation: int, pid: int, restarts: int) -> None:
        """Note a new generation of a process, which is not yet ready."""
        row = self._rows[name]
        self._words[row + _STARTED] = generation
        self._words[row + _PID] = pid
        self._words[row + _RESTARTS] = restarts

    def mark_dead(self, name: str) -> None:
        """Note that a process has ended, so that nobody sends to it."""
        row = self._rows[name]
        self._words[row + _READY] = self._words[row + _PID] = 0

    # Written by the process itself

    def mark_ready(self, name: str, generation: int) -> None:
        """Note that this generation takes messages."""
        self.beat(name)
        self._words[self._rows[name] + _READY] = generation

    def beat(self, name: str) -> None:
        """Note that the process is alive."""
        self._words[self._rows[name] + _BEAT] = time.monotonic_ns()

    def mark_progress(self, name: str) -> None:
        """Note that the process's work is getting done. Output's progress feeds systemd's watchdog."""
        self._words[self._rows[name] + _PROGRESS] = time.monotonic_ns()

    def _age(self, name: str, column: int) -> float:
        return (time.monotonic_ns() - self._words[self._rows[name] + column]) / 1e9
