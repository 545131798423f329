"""One CSV row for each piece."""

import csv
import time
from pathlib import Path

from oksa_daemon.records.record import MAX_PAGE, Query, Row
from oksa_daemon.records.summary import Period, Summary
from oksa_tools.remote.source import RecordSource, pages
from oksa_tools.reports.files import drafting

COLUMNS = "record", "time", "boot", "piece", "plc_id", "revision", "grade", "accept", "outcome", "rule", "reason"
_FORMULA_STARTS = tuple("=+-@\t\r")


def write_csv(source: RecordSource, period: Period, summary: Summary, path: Path, separator: str = ",") -> int:
    """Write a period's pieces, and return how many there were. A semicolon as separator also gives decimal commas."""
    classes = sorted(name for name, _, _ in summary.defects)
    query = Query(count=MAX_PAGE, oldest_first=True, since=period.since, until=period.until)
    count = 0
    with drafting(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow([*COLUMNS, "latency_ms", "defects", *map(_as_text, classes)])
        for row in pages(source.rows, query):
            latency = "" if row.latency_ms is None else f"{row.latency_ms:.2f}"
            counts = [sum(row.defects.values()), *(row.defects.get(name, 0) for name in classes)]
            writer.writerow([*_cells(row), latency.replace(".", ",") if separator == ";" else latency, *counts])
            count += 1
    return count


def _cells(row: Row) -> list[object]:
    moment = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(row.time))
    texts = row.grade, "yes" if row.accept else "no", row.outcome, row.rule or "", row.reason
    return [row.id, moment, row.boot, row.piece, row.plc_id, row.revision, *map(_as_text, texts)]


def _as_text(text: str) -> str:
    """Put an apostrophe before text like `=A1`, which a spreadsheet would otherwise run."""
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text
