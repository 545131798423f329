"""The boot counter, whose file also locks the state folder against a second station."""

import fcntl
import logging
import os
import re
from contextlib import suppress
from pathlib import Path

from oksa_fastpath.errors import OksaError

SKIPPED_BOOTS = 1000  # when the count is in doubt, it skips those that may have been used, so that none comes twice

_TITLE = b"oksa boots 1\n"

log = logging.getLogger(__name__)


class BootCounter:
    """Counts the starts of output, and holds the state folder's lock until it is closed.

    The file is rewritten in place, within one sector, which a full disk allows. `witness` is a second copy outside the
    state folder, which tells a deleted folder from a first start. It is kept where it can be, and is never needed.
    """

    def __init__(self, state: Path, witness: Path | None = None) -> None:
        self._path, self._witness = state / "boots", witness
        try:
            state.mkdir(parents=True, exist_ok=True)
            self._file = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o644)
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            stored = os.pread(self._file, 512, 0)
        except BlockingIOError:
            raise OksaError(f"{state}: another station is running here; stop it, or set `state` elsewhere") from None
        except OSError as error:
            raise OksaError(f"{state}: cannot use the state folder: {error.strerror}; check `state`") from error
        own, witnessed = _parse(stored), None
        if stored and own is None:
            raise OksaError(f"{self._path}: damaged, or from a later Oksa; restore it from a backup, or delete it")
        with suppress(OSError):
            witnessed = _parse(witness.read_bytes()) if witness else None
        self.was_empty = own is None
        self.count = max(own or 0, witnessed or 0)

    def advance(self, by: int = 1) -> int:
        """Raise the count and return it. A failure to store it is only logged, so that the line still starts."""
        self.count += by
        text = b"%s%012d\n" % (_TITLE, self.count)
        try:
            os.pwrite(self._file, text, 0)
            os.fsync(self._file)
        except OSError as error:
            log.error("%s: cannot store the boot count: %s", self._path, error.strerror)
        if self._witness:
            with suppress(OSError):
                self._witness.write_bytes(text)  # not synced: a restart of output must not wait for a second disk
        return self.count

    def close(self) -> None:
        """Release the state folder."""
        os.close(self._file)


def boot_count(state: Path) -> int | None:
    """Return the count in a state folder without taking its lock, or None if it cannot be read."""
    with suppress(OSError):
        return _parse((state / "boots").read_bytes())
    return None


def _parse(stored: bytes) -> int | None:
    match = re.fullmatch(_TITLE + rb"(\d{12})\n", stored)
    return int(match[1]) if match else None
