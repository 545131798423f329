"""The boot counter, whose file also locks the state folder against a second station."""

import fcntl
import logging
import os
import re
from pathlib import Path

from oksa_fastpath.errors import OksaError

_TITLE = b"oksa boots 1\n"

log = logging.getLogger(__name__)


class BootCounter:
    """Counts the starts of output, and holds the state folder's lock until it is closed.

    The file is rewritten in place, within one sector, which a full disk allows.
    """

    def __init__(self, state: Path) -> None:
        self._path = state / "boots"
        try:
            state.mkdir(parents=True, exist_ok=True)
            self._file = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o644)
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            stored = os.pread(self._file, 512, 0)
        except BlockingIOError:
            raise OksaError(f"{state}: another station is running here; stop it, or set `state` elsewhere") from None
        except OSError as error:
            raise OksaError(f"{state}: cannot use the state folder: {error.strerror}; check `state`") from error
        match = re.fullmatch(_TITLE + rb"(\d{12})\n", stored)
        if stored and not match:
            raise OksaError(f"{self._path}: damaged, or from a later Oksa; restore it from a backup, or delete it")
        self._count = int(match[1]) if match else 0

    def advance(self, by: int = 1) -> int:
        """Raise the count and return it. A failure to store it is only logged, so that the line still starts."""
        self._count += by
        try:
            os.pwrite(self._file, b"%s%012d\n" % (_TITLE, self._count), 0)
            os.fsync(self._file)
        except OSError as error:
            log.error("%s: cannot store the boot count: %s", self._path, error.strerror)
        return self._count

    def close(self) -> None:
        """Release the state folder."""
        os.close(self._file)
