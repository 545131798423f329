"""Which pieces have their images kept."""

from oksa_daemon.faults import Reason
from oksa_daemon.ipc.messages import Sorted
from oksa_daemon.records.store import SAMPLED
from oksa_fastpath.result import UNKNOWN

UNCERTAIN_BELOW = 0.3  # the learned decision's certainty
KEEP_ALL_SECONDS = 60


class ImagePolicy:
    """Picks the rejected and the uncertain pieces, and one accepted piece in `sample_every`."""

    def __init__(self, sample_every: int) -> None:
        self._every, self._passed = sample_every, 0
        self._keep_all_until = 0.0

    def keep_all(self, now: float) -> None:
        """Keep every piece for KEEP_ALL_SECONDS, while an engineer looks. Doing so for good would wear the disk."""
        self._keep_all_until = now + KEEP_ALL_SECONDS

    def kind(self, piece: Sorted, now: float) -> str | None:
        """Return why the piece's images are kept ("rejected", "uncertain" or "sampled"), or None if they are not."""
        result = piece.result
        if piece.reason == Reason.FORCED:
            return None
        if not result.accept:
            return "rejected"
        unsure = result.learned is not None and result.learned.certainty < UNCERTAIN_BELOW
        if unsure or any(defect.class_name == UNKNOWN for defect in result.defects):
            return "uncertain"
        due = self._every > 0 and self._passed % self._every == 0
        self._passed += 1
        return SAMPLED if due or now < self._keep_all_until else None
