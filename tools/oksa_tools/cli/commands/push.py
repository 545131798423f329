from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from oksa_daemon.api.calls import Activation
from oksa_fastpath.errors import OksaError
from oksa_tools.remote import StationClient
from oksa_tools.remote.options import (
    STATION_HELP,
    JsonOption,
    NoteOption,
    ProductOption,
    YesOption,
    describe_activation,
    plain,
)
from oksa_tools.remote.payload import PushPayload

app = typer.Typer()


@app.command()
def push(
    file: Annotated[Path, typer.Argument(help="A recipe, boundaries (.boundaries) or grading rules (.toml).")],
    stations: Annotated[
        list[str] | None,
        typer.Option("--station", "-s", envvar="OKSA_STATION", help=f"{STATION_HELP} Repeat for several."),
    ] = None,
    product: ProductOption = None,
    boundaries: Annotated[
        bool, typer.Option("--boundaries", help="Send only a recipe's boundaries, and leave the station's rules.")
    ] = False,
    based_on: Annotated[str | None, typer.Option(metavar="REVISION", help="The revision to replace.")] = None,
    yes: YesOption = False,
    force: Annotated[bool, typer.Option("--force", help="Replace whatever runs, and what it has learned.")] = False,
    note: NoteOption = "",
    as_json: JsonOption = False,
) -> None:
    """Put what you changed in a recipe, boundaries or rules on running stations, between two pieces."""
    content = PushPayload.load(file, boundaries)

    def push_to(station: str | None) -> tuple[str, Activation | OksaError]:
        name = station or ""
        try:
            with StationClient(station) as client:
                name = client.address.name
                number = None if product is None else client.product(product).number
                return name, client.push(
                    content, copy=file, based_on=based_on, force=force, note=note, confirmed=yes, number=number
                )
        except OksaError as error:
            return name, error

    wanted: list[str | None] = [*dict.fromkeys(stations or ())] or [None]
    failed = False
    with ThreadPoolExecutor(len(wanted)) as pool:
        for name, outcome in pool.map(push_to, wanted):
            failed |= isinstance(outcome, OksaError)
            if as_json:
                fields = {"error": str(outcome)} if isinstance(outcome, OksaError) else msgspec.to_builtins(outcome)
                print(msgspec.json.encode({"station": name} | fields).decode(), flush=True)
            elif isinstance(outcome, OksaError):
                typer.echo(plain(f"error: {outcome}"), err=True)
            else:
                print(describe_activation(name, outcome), flush=True)
    raise typer.Exit(int(failed))
