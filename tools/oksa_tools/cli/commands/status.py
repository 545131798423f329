import sys
import time
from contextlib import suppress
from typing import Annotated

import msgspec
import typer

from oksa_fastpath.errors import OksaError
from oksa_tools.remote import StationClient
from oksa_tools.remote.options import JsonOption, StationOption, plain
from oksa_tools.remote.status import describe_status, status_as_json

app = typer.Typer()


@app.command()
def status(
    station: StationOption = None,
    as_json: JsonOption = False,
    watch: Annotated[bool, typer.Option("--watch", help="Show it anew each second, until Ctrl-C.")] = False,
) -> None:
    """Show a station's revision, counts, errors, alarms and processes."""
    with StationClient(station) as client, suppress(KeyboardInterrupt):

        def read() -> str:
            return (status_as_json if as_json else describe_status)(client.status())

        text = read()
        while watch:
            if sys.stdout.isatty() and not as_json:
                print("\x1b[H\x1b[2J", end="")
            print(text, flush=True)
            time.sleep(1)
            try:
                text = read()
            except OksaError as error:  # keep watching while it restarts
                text = msgspec.json.encode({"error": str(error)}).decode() if as_json else plain(f"error: {error}")
        print(text)
