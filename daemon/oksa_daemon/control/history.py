"""Who changed what and when. The last change names the revision that the line runs."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from oksa_daemon.database import connect

_SCHEMA = """
CREATE TABLE changes (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, who TEXT NOT NULL, action TEXT NOT NULL, number INTEGER NOT NULL,
    revision TEXT NOT NULL, undo INTEGER, summary TEXT NOT NULL, note TEXT NOT NULL, first_piece INTEGER
);
CREATE INDEX changes_by_number ON changes (number, id);
"""


class Change(Struct, kw_only=True):
    id: int = 0
    time: float  # Unix seconds
    who: str
    action: str  # config, select, push, rollback or learn
    number: int  # the recipe number: each has a line of revisions of its own
    revision: str
    undo: int | None  # the change that a rollback of this one returns to
    summary: str
    note: str = ""
    first_piece: int | None = None


class History:
    """Holds no connection, so any thread or process may use it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, *changes: Change) -> None:
        """All or none, and on the disk when it returns. Sets their ids."""
        with self._transaction() as database:
            for change in changes:
                row = structs.astuple(change)[1:]
                change.id = database.execute(f"INSERT INTO changes VALUES (NULL{', ?' * len(row)})", row).lastrowid or 0

    def set_first_piece(self, change: Change) -> None:
        with self._transaction() as database:
            database.execute("UPDATE changes SET first_piece = ? WHERE id = ?", (change.first_piece, change.id))

    def latest(self, count: int, **equal: Any) -> list[Change]:
        """The newest first, of those whose named fields have the given values."""
        condition = " AND ".join(["1", *(f"{name} = ?" for name in equal)])
        with self._transaction() as database:
            rows = database.execute(
                f"SELECT * FROM changes WHERE {condition} ORDER BY id DESC LIMIT ?", (*equal.values(), count)
            )
            return [Change(**row) for row in rows]

    def last(self, **equal: Any) -> Change | None:
        return next(iter(self.latest(1, **equal)), None)

    def revisions_in_use(self, depth: int) -> set[str]:
        """Those of the latest `depth` changes of each kind to each recipe number."""
        with self._transaction() as database:
            rows = database.execute(
                """SELECT revision FROM (
                       SELECT *, row_number() OVER (PARTITION BY number, action ORDER BY id DESC) AS age FROM changes
                   ) WHERE age <= ?""",
                (depth,),
            )
            return {revision for (revision,) in rows}

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        # Not in WAL mode, which needs new files even to read: the line must start on a full disk.
        with closing(connect(self.path, _SCHEMA, version=1)) as database, database:
            database.execute("PRAGMA synchronous = EXTRA")
            yield database
