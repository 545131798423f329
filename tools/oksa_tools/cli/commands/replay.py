from itertools import islice
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from oksa_daemon.records.record import Query
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_tools.remote.options import JsonOption, StationOption, plain
from oksa_tools.remote.source import WHOLE_RECORDS, open_records, pages
from oksa_tools.reports.scope import (
    OrderOption,
    ProductFilterOption,
    SinceOption,
    UntilOption,
    no_records,
    parse_scope,
)

app = typer.Typer()


@app.command()
def replay(
    recipe: Annotated[Path, typer.Argument(help="The recipe, or the rules (.toml), to try.")],
    station: StationOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    order: OrderOption = None,
    product: ProductFilterOption = None,
    count: Annotated[int | None, typer.Option("--count", "-n", min=1, help="Stop after so many pieces.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Threads; one for each core unless given.")] = None,
    cluster: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Try another recipe, rules or prices on stored pieces, the newest first, and tell how grades and value change."""
    from oksa_fastpath.grading import load_rules
    from oksa_tools.reports import replay as replaying
    from oksa_tools.reports.replay_totals import ReplayTotals, describe_move, has_moved, readable_move

    scope, totals, skipped = parse_scope(since, until, order, product), ReplayTotals(), 0
    trial = load_rules(recipe) if recipe.suffix.lower() == ".toml" else Recipe.load(recipe)
    with open_records(station) as (name, source):
        if (order or product) and not source.sample(scope, 1):  # Oksa 0.1 refuses this, and would ignore the scope
            raise OksaError(no_records(name, scope))
        records = islice(pages(source.pieces, Query.of(scope, WHOLE_RECORDS)), count)
        if isinstance(trial, Recipe):
            results, lack = replaying.replay(source, trial, records, jobs, cluster), "the images that this recipe needs"
        else:
            results, lack = replaying.regrade(source, trial, records), "a grade and a stored revision"
        for record, new in results:
            if new is None:
                skipped += 1
                continue
            totals.add(record, new)
            if as_json:
                print(msgspec.json.encode(readable_move(record, new)).decode())
            elif has_moved(record.result, new):
                print(plain(describe_move(record, new)))
    if not totals.pieces:
        raise OksaError(f"{name}: none of the {skipped} pieces has {lack}" if skipped else no_records(name, scope))
    if not as_json:
        print(f"\n{totals.describe()}")
    if skipped:
        bias = " Pieces of the best grade keep theirs less often." if isinstance(trial, Recipe) else ""
        typer.echo(f"\n{skipped} more pieces lack {lack}.{bias}", err=True)
