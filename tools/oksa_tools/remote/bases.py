"""Which revision each of this user's files is based on: the one it was last pulled from, or pushed as."""

import os
from pathlib import Path

from oksa_daemon.store.keys import fingerprint
from oksa_fastpath.storage import FileFormat, Stored, content_hash
from oksa_tools.remote.stations import home, private_folder


class BaseRevision(Stored, frozen=True):
    """The revision that one file is based on."""

    revision: str


BASE_FILE = FileFormat("base", BaseRevision, max_bytes=1 << 20)


class BaseRevisions:
    """This user's notes for one station. Each note is a file, so commands that run side by side lose nothing."""

    def __init__(self, station_key: bytes) -> None:
        self._station = fingerprint(station_key)

    def get(self, copy: Path) -> str | None:
        """Return the revision that a file is based on, or None if it was never pulled or pushed."""
        path = self._path(copy)
        return BASE_FILE.load(path).revision if path.exists() else None

    def set(self, copy: Path, revision: str) -> None:
        """Note the revision that a file was just pulled from or pushed as."""
        private_folder("bases")
        BASE_FILE.save(BaseRevision(revision), self._path(copy))

    def follow(self, old: str, new: str) -> None:
        """Move every note from `old` to `new`, so that a user's own rollback does not make their files stale."""
        for path in (home() / "bases").glob(f"{self._station}-*"):
            if BASE_FILE.load(path).revision == old:
                BASE_FILE.save(BaseRevision(new), path)

    def _path(self, copy: Path) -> Path:
        return home() / "bases" / f"{self._station}-{content_hash(os.fsencode(copy.resolve()))}"
