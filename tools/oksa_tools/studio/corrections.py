"""Corrected labels. They belong to their images and not to a recipe, so they have a store of their own."""

import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from oksa_daemon.database import DatabaseFormat, insert_row
from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import content_hash, pack, unpack
from oksa_tools.datasets import Label

_SCHEMA = """
CREATE TABLE corrections (key TEXT PRIMARY KEY, labels BLOB NOT NULL, exported INTEGER NOT NULL);
"""
CORRECTIONS_DATABASE = DatabaseFormat("corrections.sqlite", _SCHEMA)
_SEPARATOR = "\n"  # which no image's name in the studio holds


def correction_key(image: str, original: list[Label] | None) -> str:
    """Name a correction by its image and by the labels that it replaces, so that it never hides newer label files."""
    return f"{image}{_SEPARATOR}{content_hash(original)}"


def image_of(key: str) -> str:
    """Return the image that a key names. A key of Oksa 0.1 is just that, and replaces whatever labels it has."""
    return key.rpartition(_SEPARATOR)[0] or key


@dataclass(frozen=True)
class Correction:
    """An image's new labels, and whether they have been written to a file."""

    labels: list[Label]
    exported: bool = False


class CorrectionStore:
    """This user's corrections, by key. Several studios may share it, as each writes only those that it changes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def load(self) -> dict[str, Correction]:
        """Return every correction."""
        if not CORRECTIONS_DATABASE.path(self._folder).exists():
            return {}
        try:
            with CORRECTIONS_DATABASE.durable_transaction(self._folder) as database:
                rows = database.execute("SELECT key, labels, exported FROM corrections").fetchall()
        except sqlite3.Error as error:
            raise self._failure(error) from error
        return {key: Correction(unpack(labels, list[Label]), bool(exported)) for key, labels, exported in rows}

    def write(self, corrections: Mapping[str, Correction | None]) -> None:
        """Store the corrections, all or none. None deletes one."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with CORRECTIONS_DATABASE.durable_transaction(self._folder) as database:
                for key, correction in corrections.items():
                    if correction is None:
                        database.execute("DELETE FROM corrections WHERE key = ?", (key,))
                    else:
                        row = {"key": key, "labels": pack(correction.labels), "exported": correction.exported}
                        insert_row(database, "corrections", row, replace=True)
        except (OSError, sqlite3.Error) as error:
            raise self._failure(error) from error

    def _failure(self, error: Exception) -> OksaError:
        return OksaError(f"{CORRECTIONS_DATABASE.path(self._folder)}: cannot keep label corrections: {error}")


Overlay = Mapping[str, list[Label] | None]  # this run's changes, by key; None discards a correction


class Corrections:
    """The stored corrections as one studio sees them. Its own changes are an overlay that Undo can take back."""

    def __init__(self, store: CorrectionStore) -> None:
        self._store = store
        self._stored: dict[str, Correction] = {}  # as they were before this studio touched them
        self._touched: set[str] = set()
        self._exported: dict[str, list[Label]] = {}

    def reload(self) -> None:
        """Take in what other studios have corrected."""
        own = {key: self._stored[key] for key in self._touched & self._stored.keys()}
        self._stored = {key: each for key, each in self._store.load().items() if key not in self._touched} | own
        self._exported = {key: each.labels for key, each in self._stored.items() if each.exported} | self._exported

    def keys(self, overlay: Overlay) -> set[str]:
        """Return the keys of all corrections in force."""
        return {key for key in self._stored.keys() | overlay.keys() if self.get(key, overlay) is not None}

    def get(self, key: str, overlay: Overlay) -> list[Label] | None:
        """Return the corrected labels of this key, if there are any."""
        if key in overlay:
            return overlay[key]
        return self._stored[key].labels if key in self._stored else None

    def is_exported(self, key: str, overlay: Overlay) -> bool:
        """Whether the correction, as it is now, has been written to a file."""
        return self._exported.get(key) == self.get(key, overlay)

    def record(self, before: Overlay, after: Overlay) -> None:
        """Store what has changed between two overlays."""
        if before is not after:
            self._write([key for key in {*before, *after} if self.get(key, before) is not self.get(key, after)], after)

    def mark_exported(self, keys: Iterable[str], overlay: Overlay) -> None:
        """Note that these corrections are in a file. They stay in force, as the folder's own labels are unchanged."""
        exported = {key: labels for key in keys if (labels := self.get(key, overlay)) is not None}
        self._exported |= exported
        self._write(exported, overlay)

    def _write(self, keys: Iterable[str], overlay: Overlay) -> None:
        labels = {key: self.get(key, overlay) for key in keys}
        self._touched.update(labels)
        self._store.write(
            {
                key: None if new is None else Correction(new, self.is_exported(key, overlay))
                for key, new in labels.items()
            }
        )
