from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from oksa_daemon.records.record import Query
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_tools.remote.options import JsonOption, StationOption, local_time, plain, table
from oksa_tools.remote.source import open_records, pages
from oksa_tools.reports.period import SinceOption, UntilOption, parse_period

app = typer.Typer()

_NumberedGrade = tuple[int, str]


@app.command()
def replay(
    recipe: Annotated[Path, typer.Argument(help="The recipe to try.")],
    station: StationOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    count: Annotated[int | None, typer.Option("--count", "-n", min=1, help="Stop after so many pieces.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Threads; one for each core unless given.")] = None,
    cluster: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Inspect stored pieces again under another recipe, the newest first, and list those that would change grade."""
    from oksa_tools.reports.replay import replay as inspect_again

    period, trial = parse_period(since, until), Recipe.load(recipe)
    moves: Counter[tuple[_NumberedGrade, _NumberedGrade]] = Counter()  # pieces, by their old and their new grade
    skipped = 0
    with open_records(station) as (name, source):
        records = pages(source.pieces, Query(count=200, since=period.since, until=period.until))
        for record, new in inspect_again(source, trial, islice(records, count), jobs, cluster):
            old = record.result
            if new is None:
                skipped += 1
                continue
            moves[(old.grade_number, old.grade), (new.grade_number, new.grade)] += 1
            changed = (old.grade, old.accept) != (new.grade, new.accept)
            if as_json:
                fields = {"record": record.id, "time": record.time, "plc_id": record.plc_id, "changed": changed}
                print(msgspec.json.encode(fields | {"was": old.readable(), "now": new.readable()}).decode())
            elif changed:
                piece = f"{local_time(record.time)}  record {record.id}, PLC id {record.plc_id}"
                print(plain(f"{piece}: {old.grade} -> {new.grade} ({new.reason})"))
    if not moves:
        problem = f"none of the {skipped} pieces has the images that this recipe needs" if skipped else "no records"
        raise OksaError(f"{name}: {problem}{' in that period' if since or until else ''}")
    if not as_json:
        was, now = (sorted({move[side] for move in moves}) for side in (0, 1))
        rows: list[list[object]] = [[old[1], *(moves[old, new] for new in now)] for old in was]
        differ = sum(pieces for (old, new), pieces in moves.items() if old[1] != new[1])
        print(f"\n{differ} of {moves.total()} pieces would change grade.\n")
        print(table([["was \\ would be", *(grade for _, grade in now)], *rows]))
    if skipped:
        typer.echo(
            f"\n{skipped} more pieces have no images. Rejects keep theirs more often than good pieces.", err=True
        )
