from typing import Annotated

import typer

from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.tables import show

app = typer.Typer()


@app.command()
def records(
    pieces: Annotated[int, typer.Option(min=500, help="Also run with a tenth of them.")] = 1_000_000,
    as_json: JsonOption = False,
) -> None:
    """Time writing records of pieces with 0 to 6 defects, and reporting on them all, in processor time."""
    from oksa_tools.benchmarks.records import time_records

    show("Records", [time_records(pieces // 10), time_records(pieces)], as_json)
