from typing import Annotated

import msgspec
import typer

from oksa_tools.remote import StationClient
from oksa_tools.remote.options import JsonOption, StationOption, local_time, table

app = typer.Typer()


@app.command()
def history(
    station: StationOption = None,
    count: Annotated[int, typer.Option("--count", "-n", min=1, max=100_000, help="How many changes.")] = 20,
    learning: Annotated[bool, typer.Option(help="List the revisions that the station made of verdicts.")] = True,
    as_json: JsonOption = False,
) -> None:
    """List who changed a station's revision, and when. The newest comes first."""
    with StationClient(station) as client:
        changes = client.history(count, automatic=learning)
    if as_json:
        print(msgspec.json.Encoder().encode_lines(changes).decode(), end="")
        return
    rows: list[list[object]] = [["Time", "Who", "Action", "Recipe", "Revision", "Boot/piece", "Change"]]
    for change in changes:
        first = f"{change.boot}/{change.first_piece}" if change.first_piece else ""
        what = f"{change.summary}: {change.note}" if change.note else change.summary
        rows.append([local_time(change.time), change.who, change.action, change.number, change.revision, first, what])
    print(table(rows))
