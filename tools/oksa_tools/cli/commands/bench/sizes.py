from pathlib import Path
from typing import Annotated

import typer

from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.tables import show

app = typer.Typer()


@app.command()
def sizes(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", help="Trained on generated boards, as by `oksa demo`.")],
    boards: Annotated[int, typer.Option(min=1, help="Of each kind.")] = 25,
    as_json: JsonOption = False,
) -> None:
    """Measure the width and the length of generated boards that lie askew and have wane."""
    from oksa_fastpath import Recipe
    from oksa_tools.benchmarks.sizes import size_rows

    show(f"The greatest error among {boards} boards", size_rows(Recipe.load(recipe), boards), as_json)
