"""One roll or coil of a web, put together from the records of its lengths."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from oksa_daemon.records.defects import DefectRow, defect_rows
from oksa_daemon.records.record import Query, Record, Row, Scope
from oksa_daemon.records.repeats import RepeatFinder, RepeatingMark
from oksa_fastpath.errors import OksaError
from oksa_tools.remote.source import WHOLE_RECORDS, RecordSource, pages


@dataclass
class Coil:
    """A web from the start of an order. Places along it are running metres."""

    order: str | None
    faces: int = 1
    width_mm: float = 0  # the greatest
    lengths: list[tuple[float, float, str]] = field(default_factory=list)  # start, end, and how it was sorted
    restarts: list[float] = field(default_factory=list)  # what passed while the station restarted is not counted
    defects: list[DefectRow] = field(default_factory=list)
    repeats: list[RepeatingMark] = field(default_factory=list)


def distinct_defects(records: Iterable[Record]) -> Iterator[tuple[Record, list[DefectRow]]]:
    """Yield each record, the oldest first, with its defects but those that the length before has listed already."""
    listed = None  # the position of the latest graded piece
    for record in records:
        follows_on = record.stretch_m is not None and listed == (record.boot, record.piece - 1)
        yield record, [defect for defect in defect_rows(record) if defect.start_mm >= 0 or not follows_on]
        listed = record.position if record.outcome == "graded" else None


def read_coil(source: RecordSource, scope: Scope) -> Coil:
    """Return the latest coil of a scope: the lengths since the running metres last began from 0."""
    first, last = _latest_coil(source, scope)
    query = Query.of(scope, WHOLE_RECORDS, oldest_first=True, beyond=first.id - 1)
    finder, repeats = RepeatFinder(source.web_settings()), dict[int, RepeatingMark]()
    coil, boot = Coil(first.order_name), first.boot
    for record, defects in distinct_defects(pages(source.pieces, query)):
        if record.id > last.id or record.stretch_m is None:
            break
        result = record.result
        coil.faces = max(coil.faces, len(record.faces))
        coil.width_mm = max(coil.width_mm, result.width_mm or 0)
        route = "uninspected" if record.outcome != "graded" else "accepted" if result.accept else "rejected"
        coil.lengths.append((*record.stretch_m, route))
        coil.restarts += [record.stretch_m[0]] * (record.boot != boot)
        coil.defects += defects
        finder.observe(defects, record.stretch_m[1])
        repeats |= {id(mark): mark for mark in finder.active}
        boot = record.boot
    coil.repeats = list(repeats.values())
    return coil


def _latest_coil(source: RecordSource, scope: Scope) -> tuple[Row, Row]:
    """Return the rows of its first and its last length."""
    rows = pages(source.rows, Query.of(scope, 500))
    first = last = next(rows, None)
    if first is None or last is None or first.running_m is None:
        raise OksaError('the pieces have no running metre; a map needs pieces.by = "length", or a [web] table')
    for row in rows:
        if row.order_name != last.order_name or row.running_m is None or row.running_m >= (first.running_m or 0):
            break
        first = row
    return first, last
