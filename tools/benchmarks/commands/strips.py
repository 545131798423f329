from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.shared_folder import SharedOption, real_boards
from oksa_fastpath import Inspector, Recipe
from oksa_tools.benchmarks.timing import one_core, side_by_side
from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.tables import Row, show

app = typer.Typer()

_ROWS = 256


@app.command()
def strips(
    recipes: Annotated[list[Path], typer.Argument(metavar="RECIPE...", help="Trained on data/lumber/train.")],
    shared: SharedOption,
    as_json: JsonOption = False,
) -> None:
    """Time real boards in strips of 256 rows against the same boards whole, on one core."""
    boards = real_boards(shared)
    rows: list[Row] = []
    for recipe in map(Recipe.load, recipes):
        inspector = Inspector(recipe)
        jobs = {way.__name__: partial(way, inspector, boards) for way in (_whole, _in_strips)}
        with one_core():
            whole, cut = (ms / len(boards) for ms in side_by_side(jobs, runs=15).values())
        rows.append({"features": recipe.features.kind, "whole, ms": whole, "in strips, ms": cut, "ratio": cut / whole})
    show("A board of 4.8 m", rows, as_json)


def _whole(inspector: Inspector, boards: list[np.ndarray]) -> None:
    for board in boards:
        inspector.inspect(board)


def _in_strips(inspector: Inspector, boards: list[np.ndarray]) -> None:
    for board in boards:
        scan = inspector.begin()
        for top in range(0, len(board), _ROWS):
            scan.feed(board[top : top + _ROWS])
        inspector.grade([scan.finish()])
