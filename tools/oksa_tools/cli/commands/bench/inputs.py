from typing import Annotated

import typer

from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.tables import show

app = typer.Typer()


@app.command()
def inputs(
    features: Annotated[
        str, typer.Option(help="The kinds of feature to time, with commas between.")
    ] = "classic,context",
    as_json: JsonOption = False,
) -> None:
    """Time the inspector on awkward generated inputs: grey, wide, tiny, long, full of defects, other block sizes."""
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from oksa_tools.benchmarks.inputs import time_inputs

    with TemporaryDirectory() as folder:
        rows = list(time_inputs(features.lower().replace(",", " ").split(), Path(folder)))
    show("Boards of 704 x 10,000 px in blocks of 32 px, unless the input says otherwise; one core", rows, as_json)
