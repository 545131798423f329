"""The operators' verdicts. Each is on the disk before it is acknowledged."""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from oksa_daemon.database import DatabaseFormat, ReadOnlyDatabase, insert_row, is_damage
from oksa_fastpath.errors import OksaError
from oksa_fastpath.result import Face
from oksa_fastpath.storage import pack, unpack

KEPT_LESSONS = 5000  # for each recipe number: ten times as many as a learner remembers
KEPT_STARTS = 60  # teachings that can be taken back, which is an hour's at the least

# A lesson holds the piece's faces itself, since it outlasts the piece's record.
_SCHEMA = """
CREATE TABLE verdicts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, operator TEXT NOT NULL, record INTEGER NOT NULL,
    boot INTEGER NOT NULL, piece INTEGER NOT NULL, plc_id INTEGER NOT NULL, accept INTEGER NOT NULL, grade TEXT,
    confidence REAL NOT NULL, line_grade TEXT NOT NULL, line_accept INTEGER NOT NULL, teaches INTEGER NOT NULL,
    UNIQUE (boot, piece, operator)
);
CREATE TABLE lessons (id INTEGER PRIMARY KEY, number INTEGER NOT NULL, revision TEXT, faces BLOB NOT NULL)
"""
# A lesson's state is waiting, learned or withdrawn.
_KEEP_LESSONS = """
ALTER TABLE lessons ADD COLUMN state TEXT NOT NULL DEFAULT 'waiting';
ALTER TABLE lessons ADD COLUMN after_change INTEGER NOT NULL DEFAULT 0;
CREATE INDEX lessons_by_state ON lessons (state, number, id);
CREATE TABLE teachings (
    id INTEGER PRIMARY KEY AUTOINCREMENT, ensemble TEXT NOT NULL UNIQUE, parent TEXT NOT NULL, lessons TEXT NOT NULL,
    class_names TEXT NOT NULL, start BLOB
);
CREATE INDEX teachings_with_start ON teachings (id) WHERE start NOTNULL;
"""
FEEDBACK_DATABASE = DatabaseFormat("feedback.sqlite", _SCHEMA, (_KEEP_LESSONS,))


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

    @property
    def said(self) -> str:
        """The grade that the operator gave, or else "accept" or "reject"."""
        return self.grade or ("accept" if self.accept else "reject")

    @property
    def overrules(self) -> bool:
        """Whether the operator differs from the line, and does not merely confirm it."""
        return self.accept != self.line_accept or self.grade not in (None, self.line_grade)


class Lesson(NamedTuple):
    """A verdict to learn, with the faces of its piece."""

    id: int
    verdict: Verdict
    faces: list[Face]


class Teaching(msgspec.Struct, kw_only=True):
    """One step of learning: the lessons that led from one state of the operators' ensemble to the next.

    States are named by the ensemble's content hash, so any recipe leads back to the lessons that it has learned,
    whatever was rolled back or pushed meanwhile.
    """

    ensemble: str
    parent: str
    lessons: list[int]
    class_names: tuple[str, ...]  # those that the decision read then, by which later renames are followed
    start: bytes | None  # the parent's ensemble and agreement, packed; only the latest teachings keep it


class FeedbackStore:
    """The database of verdicts, lessons and teachings. It holds no connection, so threads may share it.

    With `on_loss`, a database that is found deleted, empty or damaged is reported to it and begun anew.
    """

    def __init__(self, state_dir: Path, on_loss: Callable[[str], None] | None = None, read_only: bool = False) -> None:
        self._state_dir, self._on_loss = state_dir, on_loss
        self._connection = (
            ReadOnlyDatabase(FEEDBACK_DATABASE, state_dir).connection
            if read_only
            else partial(FEEDBACK_DATABASE.durable_transaction, state_dir)
        )
        self._recovery = threading.Lock()

    def recover(self) -> None:
        """Check the whole database, and begin a new one if it has lost its content."""
        with self._recovery:
            if loss := FEEDBACK_DATABASE.find_loss(self._state_dir):
                if self._on_loss:
                    self._on_loss(f"{FEEDBACK_DATABASE.file_name} was {loss}, so the stored verdicts are lost")
                if loss == "damaged":
                    FEEDBACK_DATABASE.set_aside(self._state_dir)
                FEEDBACK_DATABASE.connect(self._state_dir).close()

    def add(self, verdict: Verdict, recipe_number: int, faces: list[Face]) -> None:
        """Store a verdict, and its lesson if it teaches. A verdict that is sent twice is learned once."""
        with self._transaction() as database:
            database.execute("BEGIN IMMEDIATE")
            old = _stored_verdict(database, verdict.boot, verdict.piece, verdict.operator)
            repeated = old is not None and bool(old["accept"]) == verdict.accept
            row = msgspec.structs.asdict(verdict) | {"id": old["id"] if old and repeated else None}
            verdict_id = insert_row(database, "verdicts", row, replace=True)
            if old and not repeated:
                _withdraw_lesson(database, old["id"])
            if verdict.teaches and not repeated:
                insert_row(database, "lessons", {"id": verdict_id, "number": recipe_number, "faces": pack(faces)})

    def withdraw(self, boot: int, piece: int, operator: str) -> Verdict | None:
        """Delete an operator's verdict on a piece, and have it unlearned. Returns it, or None if there was none."""
        with self._transaction() as database:
            database.execute("BEGIN IMMEDIATE")
            if (old := _stored_verdict(database, boot, piece, operator)) is None:
                return None
            database.execute("DELETE FROM verdicts WHERE id = ?", (old["id"],))
            _withdraw_lesson(database, old["id"])
            return _verdict(old)

    def latest(self, count: int) -> list[Verdict]:
        """Return the latest verdicts, the newest first."""
        with self._transaction() as database:
            return list(map(_verdict, database.execute("SELECT * FROM verdicts ORDER BY id DESC LIMIT ?", (count,))))

    def on_piece(self, boot: int, piece: int) -> list[Verdict]:
        """Return every operator's verdict on one piece."""
        return self.between((boot, piece), (boot, piece))

    def between(self, first: tuple[int, int], last: tuple[int, int]) -> list[Verdict]:
        """Return the verdicts on the pieces from one boot and number to another, in the order they were given."""
        statement = "SELECT * FROM verdicts WHERE (boot, piece) BETWEEN (?, ?) AND (?, ?) ORDER BY time, id"
        with self._transaction() as database:
            return list(map(_verdict, database.execute(statement, (*first, *last))))

    def waiting(self, recipe_number: int) -> int:
        """Return the number of lessons that a recipe number has not learned yet."""
        with self._transaction() as database:
            statement = "SELECT count(*) FROM lessons WHERE state = 'waiting' AND number = ?"
            return database.execute(statement, (recipe_number,)).fetchone()[0]

    def withdrawn(self, recipe_number: int) -> list[int]:
        """Return the ids of the lessons that a recipe number has yet to unlearn, if it has learned them."""
        with self._transaction() as database:
            statement = "SELECT id FROM lessons WHERE state = 'withdrawn' AND number = ?"
            return [row[0] for row in database.execute(statement, (recipe_number,))]

    def lessons(self, recipe_number: int, count: int) -> list[Lesson]:
        """Return up to `count` of a recipe number's waiting lessons, the oldest first."""
        return self._lessons("state = 'waiting' AND number = ? ORDER BY id LIMIT ?", recipe_number, count)

    def lessons_with(self, ids: list[int]) -> list[Lesson]:
        """Return those of these lessons that are still stored and not withdrawn, the oldest first."""
        return self._lessons("id IN (SELECT value FROM json_each(?)) ORDER BY id", json.dumps(ids))

    def assign(self, learned: list[int], unlearned: list[int], revision: str, after_change: int) -> None:
        """Note the revision that is about to settle these lessons. After a crash, the history tells whether it ran."""
        statement = "UPDATE lessons SET revision = ?, after_change = ? WHERE id = ? AND state = ?"
        with self._transaction() as database:
            for ids, state in (learned, "waiting"), (unlearned, "withdrawn"):
                database.executemany(statement, [(revision, after_change, lesson, state) for lesson in ids])

    def assignments(self) -> list[tuple[str, int]]:
        """Return each revision that unsettled lessons are assigned to, with the change that was the latest then."""
        test = "state IN ('waiting', 'withdrawn') AND revision NOTNULL"
        with self._transaction() as database:
            return list(
                map(tuple, database.execute(f"SELECT DISTINCT revision, after_change FROM lessons WHERE {test}"))
            )

    def finish(self, revision: str) -> None:
        """Settle the lessons of a revision that has run, and delete learned ones beyond KEPT_LESSONS."""
        with self._transaction() as database:
            database.execute("DELETE FROM lessons WHERE state = 'withdrawn' AND revision = ?", (revision,))
            database.execute(
                "UPDATE lessons SET state = 'learned' WHERE state = 'waiting' AND revision = ?", (revision,)
            )
            database.execute(
                """DELETE FROM lessons WHERE id IN (SELECT id FROM (
                       SELECT id, row_number() OVER (PARTITION BY number ORDER BY id DESC) AS age
                       FROM lessons WHERE state = 'learned'
                   ) WHERE age > ?)""",
                (KEPT_LESSONS,),
            )

    def drop_waiting(self, recipe_number: int) -> None:
        """Delete a recipe number's waiting lessons without learning them. Their verdicts stay."""
        with self._transaction() as database:
            database.execute("DELETE FROM lessons WHERE state = 'waiting' AND number = ?", (recipe_number,))

    def add_teaching(self, teaching: Teaching) -> None:
        """Store a step of learning, before the revision that it leads to enters the history."""
        row = msgspec.structs.asdict(teaching)
        row |= {name: json.dumps(row[name]) for name in ("lessons", "class_names")}
        with self._transaction() as database:
            latest = insert_row(database, "teachings", row, replace=True)
            database.execute(
                "UPDATE teachings SET start = NULL WHERE start NOTNULL AND id <= ?", (latest - KEPT_STARTS,)
            )

    def teachings(self, ensemble: str) -> list[Teaching]:
        """Return the latest steps that led to the ensemble with this hash, the oldest first, up to KEPT_LESSONS."""
        statement = """
            WITH RECURSIVE steps (id, parent, age, newer) AS (
                SELECT id, parent, 0, json_array_length(lessons) FROM teachings WHERE ensemble = ?
                UNION ALL
                SELECT teachings.id, teachings.parent, age + 1, newer + json_array_length(lessons)
                FROM steps JOIN teachings ON ensemble = steps.parent WHERE newer < ?
            )
            SELECT ensemble, teachings.parent, lessons, class_names, start
            FROM steps JOIN teachings USING (id) ORDER BY age DESC"""
        with self._transaction() as database:
            return [
                Teaching(
                    ensemble=state,
                    parent=parent,
                    lessons=json.loads(ids),
                    class_names=tuple(json.loads(names)),
                    start=start,
                )
                for state, parent, ids, names, start in database.execute(statement, (ensemble, KEPT_LESSONS))
            ]

    def _lessons(self, choice: str, *values: object) -> list[Lesson]:
        with self._transaction() as database:
            rows = database.execute(f"SELECT * FROM lessons JOIN verdicts USING (id) WHERE {choice}", values)
            return [Lesson(row["id"], _verdict(row), unpack(row["faces"], list[Face])) for row in rows]

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        path = FEEDBACK_DATABASE.path(self._state_dir)
        if self._on_loss and not (path.exists() and path.stat().st_size):
            self.recover()
        try:
            with self._connection() as database:
                yield database
        except sqlite3.DatabaseError as error:
            if not (self._on_loss and is_damage(error)):
                raise
            self.recover()
            raise OksaError(f"{path} was damaged, and has been begun anew; try again") from error


def latest_overrules(verdicts: Iterable[Verdict]) -> dict[tuple[int, int], Verdict]:
    """Return the last of the verdicts that overrule each piece, by its boot and number."""
    return {(verdict.boot, verdict.piece): verdict for verdict in verdicts if verdict.overrules}


def _stored_verdict(database: sqlite3.Connection, boot: int, piece: int, operator: str) -> sqlite3.Row | None:
    statement = "SELECT * FROM verdicts WHERE (boot, piece, operator) = (?, ?, ?)"
    return database.execute(statement, (boot, piece, operator)).fetchone()


def _withdraw_lesson(database: sqlite3.Connection, lesson: int) -> None:
    """Mark a waiting lesson too, and do not just delete it, since it may be being learned at this moment."""
    database.execute("UPDATE lessons SET state = 'withdrawn', revision = NULL WHERE id = ?", (lesson,))


def _verdict(row: sqlite3.Row) -> Verdict:
    return msgspec.convert(dict(row), Verdict, strict=False)
