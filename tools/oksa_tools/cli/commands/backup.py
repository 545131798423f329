from pathlib import Path
from typing import Annotated

import typer

from oksa_tools.reports.backup import back_up

app = typer.Typer()


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(metavar="STATION.toml", help="The station file.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.zip", help="The archive to write.")],
    records: Annotated[bool, typer.Option(help="Take the records of the pieces.")] = True,
    images: Annotated[bool, typer.Option("--images", help="Take their images too.")] = False,
) -> None:
    """On the station, running or not: save all that a spare box needs to take its place."""
    back_up(file, output, records, images)
    print(f"{output}: {output.stat().st_size / 1e6:.1f} MB. It holds the station's key, so keep it private.")
