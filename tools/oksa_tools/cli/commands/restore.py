from pathlib import Path
from typing import Annotated

import typer

from oksa_tools.remote.grants import describe_keys
from oksa_tools.reports import restore as restoring

app = typer.Typer()


@app.command()
def restore(
    backup: Annotated[Path, typer.Argument(help="From `oksa backup`.")],
    folder: Annotated[Path, typer.Argument(help="Where the station file and its recipes go.")],
    state: Annotated[Path | None, typer.Option(help="The state folder, if not where the station file says.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Set aside the files that are in the way.")] = False,
) -> None:
    """On a spare box: become the station of a backup, with its revisions, keys, history and records."""
    station_file, state = restoring.restore(backup, folder, state, replace)
    print(f"Restored {station_file}, with its state in {state}. These keys are let in:\n\n{describe_keys(state)}\n")
    print(f"Revoke any that was withdrawn on another box since the backup: oksa keys revoke {station_file} NAME")
    print(f"Next: oksa check {station_file}")
