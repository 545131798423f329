"""SQLite files that carry their format's version in `PRAGMA user_version`, and the migrations between versions."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oksa_fastpath.errors import OksaError

DISK_SECONDS = 20.0  # the longest wait for a write, which on a busy disk takes seconds
_COPY_REUSE = 20  # a reader's migrated copy serves this many times as long as it took to make

# An SQL script, or a function for what SQL cannot do, such as repacking a blob. It must not commit.
DatabaseMigration = str | Callable[[sqlite3.Connection], None]


@dataclass(frozen=True)
class DatabaseFormat:
    """A database of the state folder: its file's name, the tables of version 1, and the migrations since.

    `migrations[0]` leads from version 1 to 2, and so on. A new database goes through the same steps as an old one, so
    the two cannot differ. Never edit `schema` or a released migration: append another.
    """

    file_name: str
    schema: str
    migrations: tuple[DatabaseMigration, ...] = ()

    @property
    def version(self) -> int:
        """The version that this release writes."""
        return 1 + len(self.migrations)

    def path(self, state_dir: Path) -> Path:
        """Return the database's place in a state folder."""
        return state_dir / self.file_name

    def connect(self, state_dir: Path) -> sqlite3.Connection:
        """Open the database for writing, after creating it or migrating it to the latest version."""
        database = sqlite3.connect(self.path(state_dir), timeout=DISK_SECONDS)
        try:
            database.row_factory = sqlite3.Row
            self.migrate(database, self.path(state_dir))
        except BaseException:
            database.close()
            raise
        return database

    @contextmanager
    def durable_transaction(self, state_dir: Path) -> Iterator[sqlite3.Connection]:
        """Open a connection for one transaction, which is on the disk when the block ends."""
        with closing(self.connect(state_dir)) as database, database:
            database.execute("PRAGMA synchronous = EXTRA")
            yield database

    def find_loss(self, state_dir: Path) -> str | None:
        """Return "missing", "empty" or "damaged" for a database that has lost its content, or None. It reads it all."""
        path = self.path(state_dir)
        if not path.exists():
            return "missing"
        try:
            with closing(sqlite3.connect(path, timeout=DISK_SECONDS)) as database:
                if not self.version_of(database, path):
                    return "empty"
                return None if database.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok" else "damaged"
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                return "damaged"
            raise

    def set_aside(self, state_dir: Path) -> None:
        """Rename a damaged database, so that a new one takes its place and nothing that it still holds is lost."""
        path = self.path(state_dir)
        with suppress(FileNotFoundError):
            path.rename(path.with_name(f"{path.name}.{time.strftime('damaged-%Y%m%d-%H%M%S')}"))

    def migrate(self, database: sqlite3.Connection, source: Path | str) -> None:
        """Bring a database to the latest version in one transaction, so that a failure leaves it as it was.

        A database that is up to date is not written to. `source` names it in errors.
        """
        if self.version_of(database, source) == self.version:
            return
        database.row_factory = sqlite3.Row
        with database:
            database.execute("BEGIN IMMEDIATE")
            found = self.version_of(database, source)  # another process may have migrated it meanwhile
            for step in (self.schema, *self.migrations)[found:]:
                if isinstance(step, str):
                    _run_script(database, step)
                else:
                    step(database)
            database.execute(f"PRAGMA user_version = {self.version}")

    def version_of(self, database: sqlite3.Connection, source: Path | str) -> int:
        """Return a database's version, which is 0 for an empty one. Raises OksaError for that of a later release."""
        found = database.execute("PRAGMA user_version").fetchone()[0]
        if not 0 <= found <= self.version:
            raise OksaError(f"{source}: database format {found} is not known here; upgrade Oksa")
        return found


class ReadOnlyDatabase:
    """Reads a database of any version as if it had the latest, and never changes the file. Threads may share it.

    A reader may lack the right to write, and after an upgrade the earlier release runs until it is restarted. So an
    older database is read through a migrated copy in SQLite's temporary folder. The copy is renewed from time to time.
    """

    def __init__(self, database_format: DatabaseFormat, state_dir: Path) -> None:
        self.path = database_format.path(state_dir).absolute()
        self._format = database_format
        self._copy: sqlite3.Connection | None = None
        self._copy_expires = 0.0  # monotonic seconds
        self._copy_lock = threading.Lock()

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """Lend a connection for the block. Raises sqlite3.Error if the file is missing or damaged."""
        with closing(open_read_only(self.path)) as database:
            if self._format.version_of(database, self.path) == self._format.version:
                self._copy = None
                yield database
            else:
                with self._copy_lock, self._migrated_copy(database) as copy:
                    yield copy

    def _migrated_copy(self, database: sqlite3.Connection) -> sqlite3.Connection:
        started, copy = time.monotonic(), self._copy
        if copy is None or started > self._copy_expires:
            self._copy = None  # frees the old copy's space before the new one needs it
            copy = sqlite3.connect("", check_same_thread=False)  # a file that SQLite deletes with the connection
            copy.row_factory = sqlite3.Row
            database.backup(copy)
            self._format.migrate(copy, self.path)
            self._copy, self._copy_expires = copy, started + _COPY_REUSE * (time.monotonic() - started)
        return copy


def is_damage(error: sqlite3.Error) -> bool:
    """Whether an error says that the file's content is bad, and not that the disk is full, busy or failing."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def open_read_only(path: Path) -> sqlite3.Connection:
    """Open a database as it is, whatever its version."""
    database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", DISK_SECONDS, uri=True)
    database.row_factory = sqlite3.Row
    return database


def insert_row(database: sqlite3.Connection, table: str, row: Mapping[str, Any], replace: bool = False) -> int:
    """Insert values by column name, which stays right when a migration adds columns. Returns the row's id."""
    verb = "INSERT OR REPLACE" if replace else "INSERT"
    return database.execute(f"{verb} {_into(table, list(row))}", tuple(row.values())).lastrowid or 0


def insert_rows(database: sqlite3.Connection, table: str, columns: Sequence[str], rows: Iterable[tuple]) -> None:
    """Insert many rows, each with a value for every one of `columns`."""
    database.executemany(f"INSERT {_into(table, columns)}", rows)


def _into(table: str, columns: Sequence[str]) -> str:
    return f"INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"


def _run_script(database: sqlite3.Connection, script: str) -> None:
    """Run each statement within the open transaction, which `executescript` would commit first."""
    statement = ""
    for fragment in script.split(";"):
        statement += fragment + ";"
        if sqlite3.complete_statement(statement):  # a semicolon in a string or a trigger ends nothing
            database.execute(statement)
            statement = ""
    database.execute(statement)  # empty, unless the script is unfinished
