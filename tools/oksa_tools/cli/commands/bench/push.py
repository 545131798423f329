from pathlib import Path
from typing import Annotated

import typer

from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.tables import Row, show

app = typer.Typer()


@app.command()
def push(
    recipe: Annotated[Path | None, typer.Option(help="By default one is trained, with a map of 45x30.")] = None,
    runs: Annotated[int, typer.Option(min=0, help="Timed commands.")] = 20,
    pushes: Annotated[int, typer.Option(min=0, help="Pushes to a running line.")] = 200,
    kills: Annotated[int, typer.Option(min=0, help="Kills during a push.")] = 50,
    deadline_ms: Annotated[int, typer.Option(min=1, max=60_000, help="From a trigger; the scan takes 24 ms.")] = 200,
    as_json: JsonOption = False,
) -> None:
    """Time `oksa push`, push to a running line, and kill it during pushes. Exits 1 if any piece gets a wrong result."""
    import tempfile
    from statistics import median

    from oksa_fastpath import Recipe
    from oksa_tools.benchmarks.pushing import PushBenchmark

    harm = 0
    with tempfile.TemporaryDirectory() as folder:
        if recipe is None:
            _train(Path(folder) / "boards", recipe := Path(folder) / "trained.oksa")
        benchmark = PushBenchmark(Path(folder), Recipe.load(recipe), deadline_ms)
        if runs:
            times = {"waiting": benchmark.time_commands(runs, False), "flat out": benchmark.time_commands(runs, True)}
            rows: list[Row] = [
                {"line": state, "median, s": median(seconds), "longest, s": max(seconds)}
                for state, seconds in times.items()
            ]
            show(f"`oksa push` of new boundaries in a recipe of {recipe.stat().st_size / 1e6:.1f} MB", rows, as_json)
        if pushes:
            tally = benchmark.push_while_sorting(pushes)
            show(f"Pushes while the line runs, with a deadline of {deadline_ms} ms", [tally], as_json)
            harm += tally["lost"] + tally["late"] + tally["misjudged"]
        if kills:
            tally = benchmark.kill_while_pushing(kills)
            show("The revision after a kill during a push", [tally], as_json)
            harm += tally["broken"]
    raise typer.Exit(int(harm > 0))


def _train(folder: Path, file: Path) -> None:
    from oksa_tools.datasets.generated import write_boards
    from oksa_tools.training import TrainingOptions, train

    boards = write_boards(folder, 24, length=480, defects=4)
    train(boards, TrainingOptions(features="context", detection_size=(45, 30))).save(file)
