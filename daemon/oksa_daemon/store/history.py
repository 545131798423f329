"""Who changed what and when. The last change names the revision that the line runs."""

from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct, convert, structs

from oksa_daemon.database import DatabaseFormat, insert_row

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
# It is not in WAL mode, which needs new files even to read: the line must start on a full disk.
HISTORY_DATABASE = DatabaseFormat("history.sqlite", _SCHEMA)


class Change(Struct, kw_only=True):
    """One row of the history: a revision that was put in place, by whom and why."""

    id: int = 0
    time: float  # Unix seconds
    who: str
    action: str  # config, select, push, rollback or learn
    number: int  # the recipe number: each has a sequence of revisions of its own
    revision: str
    learned: str  # the hash of the revision's learned decision
    undo: int | None  # the change that a rollback of this one returns to
    summary: str
    note: str = ""
    boot: int | None = None  # this and `first_piece` name the first piece that the revision judged
    first_piece: int | None = None

    @property
    def is_edit(self) -> bool:
        """Whether a person made this change, and not the station's learning or the PLC."""
        return self.action not in _NO_EDITS


class History:
    """The history in a state folder. It holds no connection, so any thread or process may use it."""

    def __init__(self, state_dir: Path) -> None:
        self.path = HISTORY_DATABASE.path(state_dir)
        self._transaction = partial(HISTORY_DATABASE.durable_transaction, state_dir)

    def append(self, *changes: Change) -> None:
        """Store all of the changes or none, and set their ids. They are on the disk when this returns."""
        with self._transaction() as database:
            for change in changes:
                change.id = insert_row(database, "changes", structs.asdict(change) | {"id": None})

    def set_first_piece(self, change: Change) -> None:
        """Store the `boot` and `first_piece` of a change that is in the history."""
        with self._transaction() as database:
            place = change.boot, change.first_piece, change.id
            database.execute("UPDATE changes SET boot = ?, first_piece = ? WHERE id = ?", place)

    def latest(self, count: int, **equal: Any) -> list[Change]:
        """Return the latest changes whose named fields have the given values, the newest first."""
        condition = " AND ".join(["1", *(f"{name} = ?" for name in equal)])
        with self._transaction() as database:
            rows = database.execute(
                f"SELECT * FROM changes WHERE {condition} ORDER BY id DESC LIMIT ?", (*equal.values(), count)
            )
            return [convert(dict(row), Change) for row in rows]

    def last(self, **equal: Any) -> Change | None:
        """Return the newest change whose named fields have the given values, if there is one."""
        return next(iter(self.latest(1, **equal)), None)

    def since_last_edit(self, number: int) -> list[Change]:
        """Return a recipe number's last change by a person, and then all its later changes."""
        with self._transaction() as database:
            rows = database.execute(
                """SELECT * FROM changes WHERE number = ?1 AND id >= (
                       SELECT max(id) FROM changes WHERE number = ?1 AND action NOT IN (?2, ?3)
                   ) ORDER BY id""",
                (number, *_NO_EDITS),
            )
            return [convert(dict(row), Change) for row in rows]

    def revisions_starting(self, prefix: str, number: int | None) -> list[str]:
        """Return up to two revisions that start with `prefix`, of one recipe number or, with None, of any."""
        with self._transaction() as database:
            test = "number = coalesce(?, number) AND instr(revision, ?) = 1"
            statement = f"SELECT DISTINCT revision FROM changes WHERE {test} LIMIT 2"
            return [revision for (revision,) in database.execute(statement, (number, prefix))]

    def revisions_in_use(self, depth: int) -> set[str]:
        """Return the revisions of the latest `depth` changes of each action and recipe number."""
        with self._transaction() as database:
            kinds = database.execute("SELECT DISTINCT number, action FROM changes").fetchall()
            latest = "SELECT revision FROM changes WHERE number = ? AND action = ? ORDER BY id DESC LIMIT ?"
            return {revision for kind in kinds for (revision,) in database.execute(latest, (*kind, depth))}
