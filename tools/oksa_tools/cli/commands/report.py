from pathlib import Path
from typing import Annotated

import msgspec
import typer

from oksa_fastpath.errors import OksaError
from oksa_tools.remote.options import JsonOption, StationOption, local_time, table
from oksa_tools.remote.source import open_records
from oksa_tools.reports.period import SinceOption, UntilOption, parse_period
from oksa_tools.reports.shares import share
from oksa_tools.reports.spreadsheet import write_csv

app = typer.Typer()


@app.command()
def report(
    station: StationOption = None,
    output: Annotated[
        list[Path] | None,
        typer.Option("--output", "-o", help="A page with plots (.html), or a row for each piece (.csv). Repeatable."),
    ] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    semicolons: Annotated[bool, typer.Option("--semicolons", help="CSV with semicolons and decimal commas.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Report a station's yield, the causes of its downgrades, and the pieces that it did not inspect."""
    period = parse_period(since, until)
    for path in output or ():
        if path.suffix.lower() not in (".html", ".htm", ".csv"):
            raise OksaError(f"{path}: name it .html for a page with plots, or .csv for a row for each piece")
    with open_records(station) as (name, source):
        summary = source.summary(period)
        if summary.first is None or summary.last is None:
            raise OksaError(f"{name} has no records" + (" in that period" if since or until else " yet"))
        for path in output or ():
            if path.suffix.lower() == ".csv":
                write_csv(source, period, summary, path, ";" if semicolons else ",")
            else:
                from oksa_tools.reports.page import write_page

                write_page(name, summary, path)
    if as_json:
        print(msgspec.json.encode(summary).decode())
        return
    total = summary.total
    counts = [
        ("Accepted", total.accepted),
        ("Rejected", total.rejected),
        ("Not inspected", total.uninspected),
        *((f"  {outcome.replace('_', ' ')}", count) for outcome, _, count in summary.uninspected),
        *((f"Grade {grade}", count) for grade, _, count in summary.grades),
        *((f"To {grade} by {rule}", count) for rule, grade, count in summary.downgrades[:5]),
    ]
    print(table([[f"{name}: {total.pieces} pieces from {local_time(summary.first)} to {local_time(summary.last)}"]]))
    print(table([[f"{count:>9}", f"{share(count, total.pieces):>7}", text] for text, count in counts]))
    for count, text in (summary.unrecorded, "have no record"), (summary.forced, "had forced results"):
        if count:
            print(f"{count} more pieces {text}.")
    for path in output or ():
        print(f"Wrote {path}")
