"""Which revision each of this user's files is based on: the one it was last pulled from, or pushed as."""

import os
from pathlib import Path

from oksa_daemon.store.keys import fingerprint
from oksa_fastpath.storage import FileFormat, Stored, content_hash
from oksa_tools.remote.stations import home, private_folder


class BaseRevision(Stored, frozen=True):
    revision: str


BASE_FILE = FileFormat("base", BaseRevision, max_bytes=1 << 20)


class BaseRevisions:
    """For one station. A file for each copy, so that commands running side by side lose nothing."""

    def __init__(self, station_key: bytes) -> None:
        self._station = fingerprint(station_key)

    def get(self, copy: Path) -> str | None:
        path = self._path(copy)
        return BASE_FILE.load(path).revision if path.exists() else None

    def set(self, copy: Path, revision: str) -> None:
        private_folder("bases")
        BASE_FILE.save(BaseRevision(revision), self._path(copy))

    def follow(self, old: str, new: str) -> None:
        """A user's own rollback is no surprise to that user."""
        for path in (home() / "bases").glob(f"{self._station}-*"):
            if BASE_FILE.load(path).revision == old:
                BASE_FILE.save(BaseRevision(new), path)

    def _path(self, copy: Path) -> Path:
        return home() / "bases" / f"{self._station}-{content_hash(os.fsencode(copy.resolve()))}"
