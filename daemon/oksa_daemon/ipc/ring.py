"""A camera's pixels in shared memory. It is a memfd, so it has no name and nothing can unlink it."""

import mmap
import os

import numpy as np

from oksa_daemon.config.processes import RingSettings
from oksa_fastpath.errors import OksaError

_HEADER_BYTES = 32 << 10  # a stamp for each slot


def ring_bytes(settings: RingSettings) -> int:
    """Return the size of one camera's ring, with its header."""
    return _HEADER_BYTES + (settings.slots * settings.slot_kilobytes << 10)


class Ring:
    """A worker's view of a ring. Each use of a slot has its own stamp, which shows whether it has been overwritten."""

    def __init__(self, descriptor: int, settings: RingSettings) -> None:
        self.slot_bytes = settings.slot_kilobytes << 10
        self._memory = mmap.mmap(descriptor, ring_bytes(settings))
        self._stamps = memoryview(self._memory)[:_HEADER_BYTES].cast("q")

    def pixels(self, slot: int, shape: tuple[int, ...]) -> np.ndarray:
        """Return a slot as a uint8 array of this shape, without copying it."""
        return np.ndarray(shape, np.uint8, self._memory, _HEADER_BYTES + slot * self.slot_bytes)

    def holds(self, slot: int, stamp: int) -> bool:
        """Whether the slot still has this stamp.

        Ask after reading the pixels: a restarted camera may overwrite them.
        """
        return self._stamps[slot] == stamp


class RingWriter(Ring):
    """A camera's side of its ring. It uses a slot again only after that slot's release."""

    def __init__(self, descriptor: int, settings: RingSettings, generation: int) -> None:
        try:  # Otherwise a lack of memory would come as SIGBUS in the middle of a piece.
            os.posix_fallocate(descriptor, 0, ring_bytes(settings))
        except OSError as error:
            raise OksaError(f"no memory for the ring ({error.strerror}); lower ring.slots") from error
        super().__init__(descriptor, settings)
        self._free = list(range(settings.slots))[::-1]  # a stack: the slot last given back is still in the cache
        self._taken: set[int] = set()
        self._stamp = generation << 40

    def put(self, pixels: np.ndarray) -> tuple[int, int] | None:
        """Copy uint8 pixels into a free slot. Returns the slot and its stamp, or None if the ring is full."""
        if not self._free:
            return None
        slot = self._free.pop()
        self._taken.add(slot)
        self._stamp += 1
        self._stamps[slot] = self._stamp
        np.copyto(self.pixels(slot, pixels.shape), pixels)
        return slot, self._stamp

    def release(self, slot: int, stamp: int) -> bool:
        """Free a slot, and return whether that was done. A release that comes twice, or too late, does nothing."""
        if slot not in self._taken or not self.holds(slot, stamp):
            return False
        self._taken.remove(slot)
        self._free.append(slot)
        return True
