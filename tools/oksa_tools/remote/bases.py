"""Which revision each of this user's files is based on: the one it was last pulled from, or pushed as."""

import os
from pathlib import Path

from oksa_daemon.api.calls import Activation
from oksa_daemon.store.keys import fingerprint
from oksa_fastpath.storage import FileFormat, Stored, content_hash
from oksa_tools.remote.stations import home, private_folder


class BaseRevision(Stored, frozen=True):
    """The revision that one file is based on. The other fields are set when the station merged the file's last push."""

    revision: str
    ran_as: str | None = None  # what the station made of that push
    before: str | None = None  # the file's base before it

    def after_push(self, based_on: str | None, activation: Activation) -> "BaseRevision":
        """Return the base after a push: the file's own content, and not what the station merged that with."""
        if activation.sent == self.revision and activation.revision == activation.previous:
            return self
        if activation.sent is None or activation.sent == activation.revision:
            return BaseRevision(activation.revision)
        return BaseRevision(activation.sent, activation.revision, based_on)

    def after_rollback(self, activation: Activation) -> "BaseRevision":
        """Return the base after the user's own rollback, by which what was taken back is new in the file again."""
        gone = activation.previous, activation.undone.revision if activation.undone else activation.previous
        if self.revision in gone:
            return BaseRevision(activation.revision)
        if self.ran_as in gone and not (activation.undone and activation.undone.action == "learn"):
            return BaseRevision(self.before or "").after_rollback(activation)
        return self


BASE_FILE = FileFormat("base", BaseRevision, max_bytes=1 << 20)
NUMBER_FILE = FileFormat("recipe number", int, max_bytes=1 << 20)


class BaseRevisions:
    """This user's notes for one station. Each note is a file, so commands that run side by side lose nothing."""

    def __init__(self, station_key: bytes) -> None:
        self._station = fingerprint(station_key)

    def get(self, copy: Path) -> str | None:
        """Return the revision that a file is based on, or None if it was never pulled or pushed."""
        return self.note(copy).revision or None

    def note(self, copy: Path) -> BaseRevision:
        """Return all that is noted of a file. The revision is empty if it was never pulled or pushed."""
        path = self._path(copy)
        return BASE_FILE.load(path) if path.exists() else BaseRevision("")

    def set(self, copy: Path, base: BaseRevision) -> None:
        """Note what a file was just pulled from or pushed as."""
        private_folder("bases")
        BASE_FILE.save(base, self._path(copy))

    def number(self, copy: Path) -> int | None:
        """Return the recipe number that a file was last pulled from or pushed to by name, if it ever was."""
        path = self._path(copy, "numbers")
        return NUMBER_FILE.load(path) if path.exists() else None

    def set_number(self, copy: Path, number: int) -> None:
        """Note a file's recipe number, so that it never goes to whichever happens to be selected."""
        private_folder("numbers")
        NUMBER_FILE.save(number, self._path(copy, "numbers"))

    def follow(self, rollback: Activation) -> None:
        """Move the notes along with a user's own rollback, so that it does not make their files stale."""
        for path in (home() / "bases").glob(f"{self._station}-*"):
            if (moved := (base := BASE_FILE.load(path)).after_rollback(rollback)) != base:
                BASE_FILE.save(moved, path)

    def _path(self, copy: Path, folder: str = "bases") -> Path:
        return home() / folder / f"{self._station}-{content_hash(os.fsencode(copy.resolve()))}"
