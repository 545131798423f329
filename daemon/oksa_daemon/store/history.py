"""Who changed what and when. The last change names the revision that the line runs."""

import sqlite3
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct, convert, structs

from oksa_daemon.database import DatabaseFormat, ReadOnlyDatabase, insert_row

FEEDBACK = "feedback"  # `who` for the revisions that the station makes of verdicts by itself
_NO_EDITS = "learn", "select"
_SCHEMA = """
CREATE TABLE changes (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, who TEXT NOT NULL, action TEXT NOT NULL, number INTEGER NOT NULL,
    revision TEXT NOT NULL, learned TEXT NOT NULL, undo INTEGER, summary TEXT NOT NULL, note TEXT NOT NULL,
    boot INTEGER, first_piece INTEGER
);
CREATE INDEX changes_by_number ON changes (number, id);
CREATE INDEX changes_by_action ON changes (number, action, id);
CREATE INDEX changes_by_revision ON changes (revision);
"""
_ADD_COPIES = """
ALTER TABLE changes ADD COLUMN restores INTEGER;
CREATE TABLE copies (
    id INTEGER PRIMARY KEY, number INTEGER NOT NULL, revision TEXT NOT NULL, is_file INTEGER NOT NULL,
    change INTEGER NOT NULL
);
CREATE INDEX copies_by_number ON copies (number, is_file, id);
INSERT INTO copies (number, revision, is_file, change)
    SELECT number, revision, 1, id FROM changes WHERE action = 'config' ORDER BY id;
"""
# It is not in WAL mode, which needs new files even to read: the line must start on a full disk.
HISTORY_DATABASE = DatabaseFormat("history.sqlite", _SCHEMA, (_ADD_COPIES,))


class Change(Struct, kw_only=True):
    """One row of the history: a revision that was put in place, by whom and why."""

    id: int = 0
    time: float  # Unix seconds
    who: str
    action: str  # config, select, push, rollback, learn, or recover after a loss of the history
    number: int  # the recipe number: each has a sequence of revisions of its own
    revision: str
    learned: str  # the hash of the revision's learned decision
    undo: int | None  # the change that a rollback of this one returns to
    summary: str
    note: str = ""
    boot: int | None = None  # this and `first_piece` name the first piece that the revision judged
    first_piece: int | None = None
    restores: int | None = None  # for a selection or an undo: the earlier change that is the latest in force again

    @property
    def is_edit(self) -> bool:
        """Whether a person made this change, and not the station's learning or the PLC."""
        return self.action not in _NO_EDITS


class Copy(Struct, kw_only=True):
    """A recipe as someone gave it to the station, before it was merged. Their next one is compared with it."""

    number: int
    revision: str
    is_file: bool  # it was the recipe file that the station file names, and not a push
    change: int = 0  # the id of the history's last change once it had been taken in


class History:
    """The history in a state folder. It holds no connection, so any thread or process may use it."""

    def __init__(self, state_dir: Path, read_only: bool = False) -> None:
        self.path = HISTORY_DATABASE.path(state_dir)
        self._transaction = (
            ReadOnlyDatabase(HISTORY_DATABASE, state_dir).connection
            if read_only
            else partial(HISTORY_DATABASE.durable_transaction, state_dir)
        )

    def append(self, *changes: Change, copies: Sequence[Copy] = ()) -> None:
        """Store all of the changes and copies or none, and set the changes' ids. They are on the disk after this."""
        with self._transaction() as database:
            for change in changes:
                change.id = insert_row(database, "changes", structs.asdict(change) | {"id": None})
            for copy in copies:
                copy.change = database.execute("SELECT max(id) FROM changes").fetchone()[0]
                insert_row(database, "copies", structs.asdict(copy))

    def set_first_piece(self, change: Change) -> None:
        """Store the `boot` and `first_piece` of a change that is in the history."""
        with self._transaction() as database:
            place = change.boot, change.first_piece, change.id
            database.execute("UPDATE changes SET boot = ?, first_piece = ? WHERE id = ?", place)

    def latest(
        self, count: int, before: int | None = None, after: int = 0, automatic: bool = True, **equal: Any
    ) -> list[Change]:
        """Return the latest changes whose named fields have the given values, the newest first.

        Their ids lie between `after` and `before`. Without `automatic`, those that FEEDBACK made are left out.
        """
        tests = {f"{name} = ?": value for name, value in equal.items()} | {"id > ?": after}
        tests |= {} if before is None else {"id < ?": before}
        tests |= {} if automatic else {"who != ?": FEEDBACK}
        statement = f"SELECT * FROM changes WHERE {' AND '.join(tests)} ORDER BY id DESC LIMIT ?"
        with self._transaction() as database:
            return list(map(_change, database.execute(statement, (*tests.values(), count))))

    def last(self, **choice: Any) -> Change | None:
        """Return the newest of the changes that `latest` would, if there is one."""
        return next(iter(self.latest(1, **choice)), None)

    def last_edit(self, number: int, before: int = 2**63 - 1) -> Change | None:
        """Return a recipe number's last change that `is_edit`, among those with an id below `before`."""
        test = "number = ? AND id < ? AND action NOT IN (?, ?)"
        with self._transaction() as database:
            rows = database.execute(
                f"SELECT * FROM changes WHERE {test} ORDER BY id DESC LIMIT 1", (number, before, *_NO_EDITS)
            )
            return next(map(_change, rows), None)

    def copies(self, number: int, is_file: bool, count: int) -> list[Copy]:
        """Return a recipe number's latest recipe files or pushed copies, the newest first."""
        statement = "SELECT * FROM copies WHERE number = ? AND is_file = ? ORDER BY id DESC LIMIT ?"
        with self._transaction() as database:
            rows = database.execute(statement, (number, is_file, count))
            return [convert(dict(row), Copy, strict=False) for row in rows]

    def last_boot(self) -> int:
        """Return the highest boot count that a change names, or 0."""
        with self._transaction() as database:
            return database.execute("SELECT max(boot) FROM changes").fetchone()[0] or 0

    def revisions_starting(self, prefix: str, number: int | None) -> list[str]:
        """Return up to two revisions that start with `prefix`, of one recipe number or, with None, of any."""
        test = "WHERE number = coalesce(?1, number) AND instr(revision, ?2) = 1"
        statement = f"SELECT revision FROM changes {test} UNION SELECT revision FROM copies {test} LIMIT 2"
        with self._transaction() as database:
            return [revision for (revision,) in database.execute(statement, (number, prefix))]

    def revisions_in_use(self, depth: int) -> set[str]:
        """Return the revisions of the latest `depth` changes of each action, and copies of each kind, by number."""
        used: set[str] = set()
        with self._transaction() as database:
            for table, column in ("changes", "action"), ("copies", "is_file"):
                latest = f"SELECT revision FROM {table} WHERE number = ? AND {column} = ? ORDER BY id DESC LIMIT ?"
                for kind in database.execute(f"SELECT DISTINCT number, {column} FROM {table}").fetchall():
                    used.update(revision for (revision,) in database.execute(latest, (*kind, depth)))
        return used


def _change(row: sqlite3.Row) -> Change:
    return convert(dict(row), Change)
