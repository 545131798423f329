"""CSV files with one row for each piece, or for each defect."""

import csv
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from msgspec import structs

from oksa_daemon.records.defects import DefectRow
from oksa_daemon.records.record import MAX_PAGE, Query, Row, Scope
from oksa_daemon.records.summary import Summary
from oksa_daemon.store.feedback import latest_overrules
from oksa_tools.remote.options import local_time
from oksa_tools.remote.source import WHOLE_RECORDS, RecordSource, pages
from oksa_tools.reports.coil import distinct_defects
from oksa_tools.reports.files import drafting

PIECE_COLUMNS = (
    *("record", "time", "boot", "piece", "plc_id", "revision", "grade", "accept", "outcome", "rule", "reason"),
    *("latency_ms", "defects", "order", "recipe_number", "recipe_name", "length_mm", "width_mm", "thickness_mm"),
    *("volume_m3", "value", "running_m", "overrule", "operator"),
)
DEFECT_COLUMNS = "record", "time", "plc_id", "order", "recipe_number", "grade", *DefectRow.__struct_encode_fields__
_FORMULA_STARTS = tuple("=+-@\t\r")


def write_csv(source: RecordSource, scope: Scope, summary: Summary, path: Path, separator: str = ",") -> None:
    """Write a scope's pieces. A semicolon as separator also gives decimal commas."""
    classes = sorted(name for name, _, _ in summary.defects)
    rows = pages(source.rows, Query.of(scope, MAX_PAGE, oldest_first=True))
    with _sheet(path, separator, [*PIECE_COLUMNS, *classes]) as (write, figure):
        while page := list(islice(rows, MAX_PAGE)):
            positions = [(row.boot, row.piece) for row in page]
            overrules = latest_overrules(source.verdicts(min(positions), max(positions)))
            for row, verdict in zip(page, map(overrules.get, positions), strict=True):
                said = [_as_text(verdict.said), _as_text(verdict.operator)] if verdict else ["", ""]
                write([*_piece_cells(row, figure), *said, *(row.defects.get(name, 0) for name in classes)])


def write_defects_csv(source: RecordSource, scope: Scope, path: Path, separator: str = ",") -> None:
    """Write each defect of a scope's pieces, with its place. One across a cut of a web is written once."""
    records = pages(source.pieces, Query.of(scope, WHOLE_RECORDS, oldest_first=True))
    with _sheet(path, separator, DEFECT_COLUMNS) as (write, figure):
        for record, defects in distinct_defects(records):
            order, grade = _as_text(record.order), _as_text(record.result.grade)
            piece = [record.id, local_time(record.time), record.plc_id, order, record.recipe_number, grade]
            for defect in defects:
                face, side, name, *measures, deciding, running_m = structs.astuple(defect)
                write([*piece, face, side, _as_text(name), *map(figure, measures), _yes(deciding), figure(running_m)])


@contextmanager
def _sheet(
    path: Path, separator: str, columns: Iterable[str]
) -> Iterator[tuple[Callable[[list[object]], object], Callable[[float | None], str]]]:
    """Give the functions that write a row, and that spell a number for this separator."""
    point = "," if separator == ";" else "."

    def figure(number: float | None) -> str:
        return "" if number is None else f"{number:.12g}".replace(".", point)

    with drafting(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(map(_as_text, columns))
        yield writer.writerow, figure


def _piece_cells(row: Row, figure: Callable[[float | None], str]) -> list[object]:
    texts = row.grade, _yes(row.accept), row.outcome, row.rule, row.reason
    return [
        *(row.id, local_time(row.time), row.boot, row.piece, row.plc_id, row.revision, *map(_as_text, texts)),
        *(figure(row.latency_ms and round(row.latency_ms, 2)), sum(row.defects.values())),
        *(_as_text(row.order_name), row.recipe_number, _as_text(row.recipe_name)),
        *map(figure, (row.length_mm, row.width_mm, row.thickness_mm, row.volume_m3, row.value, row.running_m)),
    ]


def _yes(holds: bool) -> str:
    return "yes" if holds else "no"


def _as_text(text: str | None) -> str | None:
    """Put an apostrophe before text like `=A1`, which a spreadsheet would otherwise run."""
    return f"'{text}" if text and text.lstrip(" ").startswith(_FORMULA_STARTS) else text
