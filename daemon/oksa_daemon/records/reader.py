"""Reads the records, from any process, while the recorder writes."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from oksa_daemon.database import ReadOnlyDatabase
from oksa_daemon.records import schema
from oksa_daemon.records.counting import Overruled, summarise, tally_order
from oksa_daemon.records.feed import FeedReply, reply_with
from oksa_daemon.records.record import Query, Record, Row, Scope
from oksa_daemon.records.summary import Summary, Tally
from oksa_daemon.records.where import within
from oksa_fastpath.errors import OksaError
from oksa_fastpath.storage import unpack

_ROW_COLUMNS = ", ".join(f"pieces.{name}" for name in Row.__struct_fields__)
_RECORD_COLUMNS = """id, (SELECT record FROM details WHERE details.id = pieces.id),
    (SELECT json_group_array(face) FROM images WHERE images.id = pieces.id)"""


class Records:
    """The records in a station's state folder, from this release or an earlier one. Threads may share it.

    It never writes, and raises OksaError if the database is missing or cannot be read.
    """

    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._database = ReadOnlyDatabase(schema.RECORDS_DATABASE, state_dir)

    def pieces(self, query: Query) -> list[Record]:
        """Return the whole records that the query picks, with every defect."""
        return [_unpack_record(*row) for row in self._select(_RECORD_COLUMNS, query)]

    def rows(self, query: Query) -> list[Row]:
        """Return the same pieces as `pieces` would, as short rows, which is much quicker."""
        rows = map(dict, self._select(_ROW_COLUMNS, query))
        return [Row(accept=bool(row.pop("accept")), defects=json.loads(row.pop("defects")), **row) for row in rows]

    def summary(self, scope: Scope, utc_offset: int = 0, overruled: Overruled = lambda *_: []) -> Summary:
        """Count a scope's pieces, grades, defects and alarms. The arguments are those of `summarise`."""
        with self._connection() as database:
            database.execute("BEGIN")  # all its tables then count the same pieces
            return summarise(database, scope, utc_offset, overruled)

    def tally(self, order: str, up_to: tuple[int, int]) -> Tally:
        """Add up an order's pieces as far as a position."""
        with self._connection() as database:
            return tally_order(database, order, up_to)

    def sample(self, scope: Scope, count: int) -> list[int]:
        """Return the ids of up to `count` of a scope's graded pieces. Any start of the list is a fair sample too."""
        test, values = within(scope)
        # Ids are shuffled by a quadratic hash, so that a pattern which repeats every few pieces cannot bias it.
        shuffled = "(id * 2654435761 % 2147483647) * (id * 40503 % 2147483647) % 2147483647"
        statement = f"SELECT id FROM pieces WHERE {test} AND outcome = 'graded' ORDER BY {shuffled} LIMIT :count"
        with self._connection() as database:
            return [number for (number,) in database.execute(statement, values | {"count": count})]

    def latest_position(self) -> tuple[int, int]:
        """Return the boot and the number of the latest piece on record, or zeros if there is none."""
        with self._connection() as database:
            row = database.execute("SELECT boot, piece FROM pieces ORDER BY boot DESC, piece DESC LIMIT 1").fetchone()
            return (row[0], row[1]) if row else (0, 0)

    def following(self, after: tuple[int, int], count: int) -> FeedReply:
        """Return up to `count` of the results that follow a position."""
        statement = f"SELECT {_RECORD_COLUMNS} FROM pieces WHERE (boot, piece) > (?, ?) ORDER BY boot, piece LIMIT ?"
        with self._connection() as database, closing(database.execute(statement, (*after, count))) as rows:
            return reply_with((_unpack_record(*row) for row in rows), after)

    def image_file(self, record: int, face: int) -> bytes | None:
        """Return the PNG file of a face, counted from 0, or None if it was not kept or has been deleted."""
        try:
            return schema.image_path(self._state_dir, record, face).read_bytes()
        except FileNotFoundError:
            return None

    def _select(self, what: str, query: Query) -> list[sqlite3.Row]:
        in_scope, values = within(query, by_time=False)  # or SQLite would sort the whole period again for each page
        wanted: dict[str, tuple[str, Any]] = {
            "beyond": (f"id {'>' if query.oldest_first else '<'} :beyond", query.beyond),
            "ids": ("id IN (SELECT value FROM json_each(:ids))", None if query.ids is None else json.dumps(query.ids)),
            **{name: (f"{name} = :{name}", getattr(query, name)) for name in ("id", "boot", "piece", "plc_id")},
        }
        tests = [in_scope, *(test for test, value in wanted.values() if value is not None)]
        values |= {name: value for name, (_, value) in wanted.items()} | {"count": query.count}
        tables = "pieces"
        if query.with_images:  # few pieces have them, so the images lead
            tables = "images AS lead CROSS JOIN pieces USING (id)"
            tests.append("face = 0 AND faces = (SELECT count(*) FROM images WHERE images.id = lead.id)")
        order = "ASC" if query.oldest_first else "DESC"
        with self._connection() as database:
            statement = f"SELECT {what} FROM {tables} WHERE {' AND '.join(tests)} ORDER BY id {order} LIMIT :count"
            return database.execute(statement, values).fetchall()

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
