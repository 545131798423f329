"""SQLite files that carry their format's version."""

import sqlite3
from pathlib import Path

from oksa_fastpath.errors import OksaError

DISK_SECONDS = 20.0  # the longest wait for a write, which on a busy disk takes seconds


def connect(path: Path, schema: str, version: int) -> sqlite3.Connection:
    """Opens the database, and gives a new one its tables."""
    database = sqlite3.connect(path, timeout=DISK_SECONDS)
    try:
        database.row_factory = sqlite3.Row
        if _version(database) == 0:
            _create(database, schema, version)
        check_version(database, path, version)
    except BaseException:
        database.close()
        raise
    return database


def check_version(database: sqlite3.Connection, path: Path, version: int) -> None:
    if (found := _version(database)) != version:
        raise OksaError(f"{path}: database format {found} is not known here; upgrade Oksa")


def _version(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]


def _create(database: sqlite3.Connection, schema: str, version: int) -> None:
    with database:
        database.execute("BEGIN IMMEDIATE")
        if _version(database) == 0:  # unless another process came first
            for statement in schema.split(";"):
                database.execute(statement)
            database.execute(f"PRAGMA user_version = {version}")
