from pathlib import Path
from typing import Annotated

import msgspec
import typer
from typer import Option

from oksa_daemon.api.calls import MAX_SAMPLE
from oksa_fastpath.errors import OksaError
from oksa_tools.remote.options import JsonOption, StationOption
from oksa_tools.remote.source import open_records
from oksa_tools.reports.scope import (
    OrderOption,
    ProductFilterOption,
    SinceOption,
    UntilOption,
    describe_scope,
    no_records,
    parse_scope,
    utc_offset,
)

app = typer.Typer()

_OUTPUT_HELP = "A page with plots (.html), a row for each piece (.csv), or the map of a coil (.png). Repeatable."


@app.command()
def report(
    station: StationOption = None,
    output: Annotated[list[Path] | None, Option("--output", "-o", help=_OUTPUT_HELP)] = None,
    defects: Annotated[Path | None, Option(metavar="FILE.csv", help="A row for each defect, with its place.")] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    order: OrderOption = None,
    product: ProductFilterOption = None,
    sample: Annotated[int, Option(min=0, max=MAX_SAMPLE, help="Rank the limits on so many pieces; 0 for none.")] = 1000,
    semicolons: Annotated[bool, Option("--semicolons", help="CSV with semicolons and decimal commas.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Report a station's yield, volume and value by order and grade, and the limits that cost most."""
    from oksa_tools.reports.outputs import check_outputs, write_outputs
    from oksa_tools.reports.text import describe_summary

    scope, paths = parse_scope(since, until, order, product), output or []
    check_outputs(paths, defects)
    with open_records(station) as (name, source):
        summary, title = source.summary(scope, utc_offset()), describe_scope(name, scope)
        if summary.first is None:
            raise OksaError(no_records(name, scope))
        ranking = None
        if sample and (graded := summary.total.accepted + summary.total.rejected):
            from oksa_tools.reports.limits import rank_limits

            ranking = rank_limits(source, scope, graded, sample)
        write_outputs(source, scope, title, summary, ranking, paths, defects, ";" if semicolons else ",")
    if as_json:
        print(msgspec.json.encode(msgspec.structs.asdict(summary) | {"ranking": ranking}).decode())
        return
    print(describe_summary(title, summary, ranking))
    if written := [*paths, defects] if defects else paths:
        print(f"\nWrote {', '.join(map(str, written))}")
