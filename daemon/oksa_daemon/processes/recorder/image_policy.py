"""Which pieces have their images kept."""

from collections import Counter

from oksa_daemon.config.records import RecordsSettings
from oksa_daemon.faults import Reason
from oksa_daemon.ipc.messages import Sorted
from oksa_daemon.records.store import DOWNGRADED, REJECTED, SAMPLED, UNCERTAIN
from oksa_fastpath.result import UNKNOWN

UNCERTAIN_BELOW = 0.3  # the learned decision's certainty
KEEP_ALL_SECONDS = 60


class ImagePolicy:
    """Picks the rejected and the uncertain pieces, and the set shares of the downgraded ones and of the rest."""

    def __init__(self, settings: RecordsSettings) -> None:
        self._every = {DOWNGRADED: settings.downgraded_every, SAMPLED: settings.sample_every}
        self._seen = Counter[str]()
        self._keep_all_until = 0.0

    def keep_all(self, now: float) -> None:
        """Keep every piece for KEEP_ALL_SECONDS, while an engineer looks. Doing so for good would wear the disk."""
        self._keep_all_until = now + KEEP_ALL_SECONDS

    def kind(self, piece: Sorted, now: float) -> str | None:
        """Return why the piece's images are kept, or None if they are not."""
        result = piece.result
        if piece.reason == Reason.FORCED:
            return None
        if not result.accept:
            return REJECTED
        unsure = result.learned is not None and result.learned.certainty < UNCERTAIN_BELOW
        if unsure or any(defect.class_name == UNKNOWN for defect in result.defects):
            return UNCERTAIN
        if result.grade_number > 1 and self._is_due(DOWNGRADED):
            return DOWNGRADED
        return SAMPLED if self._is_due(SAMPLED) or now < self._keep_all_until else None

    def _is_due(self, kind: str) -> bool:
        self._seen[kind] += 1
        return self._every[kind] > 0 and (self._seen[kind] - 1) % self._every[kind] == 0
