from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from typer import Option

from benchmarks.shared_folder import SharedOption, load_peers, reference_recipe
from benchmarks.station_speed import StationBenchmark
from oksa_fastpath import Recipe
from oksa_tools.cli.benchmarking import JsonOption, OwnRecipeOption
from oksa_tools.tables import show

app = typer.Typer()


@app.command()
def line(
    shared: SharedOption,
    recipe: OwnRecipeOption = None,
    seconds: Annotated[float, Option(min=0, help="How long to sort flat out; 0 leaves it out.")] = 10,
    pieces: Annotated[int, Option(min=0, max=2000, help="For the latency, 0.18 s each; 0 leaves it out.")] = 2000,
    priority: Annotated[int, Option(min=0, max=90, help="processes.realtime_priority")] = 0,
    strip_rows: Annotated[int, Option(min=1)] = 256,
    as_json: JsonOption = False,
) -> None:
    """Time a whole station on the reference board: start, recovery, sustained rate, memory and latency."""
    board = load_peers(shared).reference_board()
    with TemporaryDirectory() as folder:
        trained = Recipe.load(recipe) if recipe else reference_recipe(shared)
        bench = StationBenchmark(Path(folder), trained, board, priority, strip_rows)
        if seconds:
            show("Sustained rate", [bench.rate(seconds)], as_json)
            show("Start and recovery", [bench.start_and_recovery()], as_json)
        if pieces:
            show("From the last row, at 120 MB/s", [bench.latency(pieces)], as_json)
