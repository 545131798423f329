from pathlib import Path
from typing import Annotated

import typer

from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.tables import show

app = typer.Typer()


@app.command()
def spoiled(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="Images; those with no defect found are spoiled.")],
    count: Annotated[int, typer.Option(min=1, help="Images for each way of spoiling.")] = 100,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    as_json: JsonOption = False,
) -> None:
    """Spoil the images of good pieces with camera faults and untaught things, and count those that lose their pass."""
    from oksa_fastpath import Recipe
    from oksa_tools.benchmarks.spoiled import measure_spoiled
    from oksa_tools.datasets import load_dataset

    good, rows = measure_spoiled(Recipe.load(recipe), load_dataset(data), count, seed)
    show(f"{count} spoiled images of each kind, from {good} pieces with no defect", rows, as_json)
