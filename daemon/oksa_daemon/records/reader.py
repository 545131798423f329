"""Reads the records, from any process, while the recorder writes."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from oksa_daemon.database import ReadOnlyDatabase
from oksa_daemon.records import schema
from oksa_daemon.records.record import Query, Record, Row
from oksa_daemon.records.summary import Period, Summary, summarise
from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import unpack

_ROW_COLUMNS = ", ".join(f"pieces.{name}" for name in Row.__struct_fields__)


class Records:
    """The records in a station's state folder, from this release or an earlier one. Threads may share it.

    It never writes, and raises OksaError if the database is missing or cannot be read.
    """

    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._database = ReadOnlyDatabase(schema.RECORDS_DATABASE, state_dir)

    def pieces(self, query: Query) -> list[Record]:
        """Return the whole records that the query picks, with every defect."""
        faces = "SELECT json_group_array(face) FROM images WHERE images.id = pieces.id"
        rows = self._select(f"id, (SELECT record FROM details WHERE details.id = pieces.id), ({faces})", query)
        return [_unpack_record(*row) for row in rows]

    def rows(self, query: Query) -> list[Row]:
        """Return the same pieces as `pieces` would, as short rows, which is much quicker."""
        rows = map(dict, self._select(_ROW_COLUMNS, query))
        return [Row(accept=bool(row.pop("accept")), defects=json.loads(row.pop("defects")), **row) for row in rows]

    def summary(self, period: Period) -> Summary:
        """Count a period's pieces, grades, defects and alarms."""
        with self._connection() as database:
            database.execute("BEGIN")  # all its tables then count the same pieces
            return summarise(database, period)

    def image_file(self, record: int, face: int) -> bytes | None:
        """Return the PNG file of a face, counted from 0, or None if it was not kept or has been deleted."""
        try:
            return schema.image_path(self._state_dir, record, face).read_bytes()
        except FileNotFoundError:
            return None

    def _select(self, what: str, query: Query) -> list[sqlite3.Row]:
        wanted: dict[str, Any] = {
            f"id {'>' if query.oldest_first else '<'} ?": query.beyond,
            # The plus keeps SQLite from sorting the whole period again for each page.
            "+time >= ?": query.since,
            "+time < ?": query.until,
            **{f"{name} = ?": getattr(query, name) for name in ("id", "boot", "piece", "plc_id")},
        }
        tests = {test: value for test, value in wanted.items() if value is not None}
        tables, whole = "pieces", "1"
        if query.with_images:  # few pieces have them, so the images lead
            tables = "images AS lead CROSS JOIN pieces USING (id)"
            whole = "face = 0 AND faces = (SELECT count(*) FROM images WHERE images.id = lead.id)"
        order = "ASC" if query.oldest_first else "DESC"
        with self._connection() as database:
            statement = f"SELECT {what} FROM {tables} WHERE {' AND '.join([whole, *tests])} ORDER BY id {order} LIMIT ?"
            return database.execute(statement, (*tests.values(), query.count)).fetchall()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        path = self._database.path
        try:
            if not path.exists():
                raise OksaError(f"{path}: there are no records yet; they begin with `oksa run`")
            with self._database.connection() as database:
                yield database
        except (sqlite3.Error, OSError) as error:
            raise OksaError(f"{path}: cannot read the records: {error}") from error


def _unpack_record(number: int, packed: bytes, images: str) -> Record:
    record = unpack(packed, Record)
    record.id, record.images = number, sorted(json.loads(images))
    if record.outcome == "graded":
        record.result.defects = [defect for face in record.faces if face for defect in face.defects]
    return record
