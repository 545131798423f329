"""The operators' verdicts. Each is on the disk before it is acknowledged."""

import sqlite3
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from oksa_daemon.database import DatabaseFormat, insert_row
from oksa_fastpath.result import Face
from oksa_fastpath.storage import pack, unpack

# A lesson holds the piece's faces itself, since its record may be deleted before it is learned.
_SCHEMA = """
CREATE TABLE verdicts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, operator TEXT NOT NULL, record INTEGER NOT NULL,
    boot INTEGER NOT NULL, piece INTEGER NOT NULL, plc_id INTEGER NOT NULL, accept INTEGER NOT NULL, grade TEXT,
    confidence REAL NOT NULL, line_grade TEXT NOT NULL, line_accept INTEGER NOT NULL, teaches INTEGER NOT NULL,
    UNIQUE (boot, piece, operator)
);
CREATE TABLE lessons (id INTEGER PRIMARY KEY, number INTEGER NOT NULL, revision TEXT, faces BLOB NOT NULL)
"""
FEEDBACK_DATABASE = DatabaseFormat("feedback.sqlite", _SCHEMA)


class Verdict(msgspec.Struct, kw_only=True):
    """Feedback as it is stored. An operator's later verdict on a piece replaces the earlier one."""

    time: float  # Unix seconds
    operator: str
    record: int
    boot: int
    piece: int
    plc_id: int
    accept: bool
    grade: str | None
    confidence: float
    line_grade: str
    line_accept: bool
    teaches: bool  # False for a piece that was not inspected


class Lesson(NamedTuple):
    """A verdict that is waiting to be learned, with the faces of its piece."""

    id: int
    verdict: Verdict
    faces: list[Face]


class FeedbackStore:
    """The database of verdicts and lessons. It holds no connection, so threads may share it."""

    def __init__(self, state_dir: Path) -> None:
        self._transaction = partial(FEEDBACK_DATABASE.durable_transaction, state_dir)

    def add(self, verdict: Verdict, recipe_number: int, faces: list[Face]) -> None:
        """Store a verdict, and its lesson if it teaches. A verdict that is sent twice is learned once."""
        with self._transaction() as database:
            database.execute("BEGIN IMMEDIATE")
            key = verdict.boot, verdict.piece, verdict.operator
            old = database.execute("SELECT * FROM verdicts WHERE (boot, piece, operator) = (?, ?, ?)", key).fetchone()
            repeated = old and bool(old["accept"]) == verdict.accept
            row = msgspec.structs.asdict(verdict) | {"id": old["id"] if repeated else None}
            verdict_id = insert_row(database, "verdicts", row, replace=True)
            if old and not repeated:
                database.execute("DELETE FROM lessons WHERE id = ?", (old["id"],))
            if verdict.teaches and not repeated:
                insert_row(database, "lessons", {"id": verdict_id, "number": recipe_number, "faces": pack(faces)})

    def latest(self, count: int) -> list[Verdict]:
        """Return the latest verdicts, the newest first."""
        with self._transaction() as database:
            return list(map(_verdict, database.execute("SELECT * FROM verdicts ORDER BY id DESC LIMIT ?", (count,))))

    def waiting(self, recipe_number: int) -> int:
        """Return the number of lessons that a recipe number has not learned yet."""
        with self._transaction() as database:
            return database.execute("SELECT count(*) FROM lessons WHERE number = ?", (recipe_number,)).fetchone()[0]

    def lessons(self, recipe_number: int, count: int) -> list[Lesson]:
        """Return up to `count` of a recipe number's lessons, the oldest first."""
        with self._transaction() as database:
            statement = "SELECT * FROM lessons JOIN verdicts USING (id) WHERE number = ? ORDER BY id LIMIT ?"
            rows = database.execute(statement, (recipe_number, count))
            return [Lesson(row["id"], _verdict(row), unpack(row["faces"], list[Face])) for row in rows]

    def assign(self, lessons: list[Lesson], revision: str) -> None:
        """Note the revision that is about to hold these lessons. After a crash, the history tells whether it ran."""
        with self._transaction() as database:
            database.executemany(
                "UPDATE lessons SET revision = ? WHERE id = ?", [(revision, each.id) for each in lessons]
            )

    def assigned_revisions(self) -> list[str]:
        """Return the revisions that waiting lessons are assigned to."""
        with self._transaction() as database:
            return [row[0] for row in database.execute("SELECT DISTINCT revision FROM lessons WHERE revision NOTNULL")]

    def finish(self, revision: str) -> None:
        """Delete the lessons that this revision has learned. Their verdicts stay."""
        with self._transaction() as database:
            database.execute("DELETE FROM lessons WHERE revision = ?", (revision,))

    def drop_lessons(self, recipe_number: int) -> None:
        """Delete a recipe number's lessons without learning them. Their verdicts stay."""
        with self._transaction() as database:
            database.execute("DELETE FROM lessons WHERE number = ?", (recipe_number,))


def _verdict(row: sqlite3.Row) -> Verdict:
    return msgspec.convert(dict(row), Verdict, strict=False)
