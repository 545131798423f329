import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from typer import Option

from oksa_fastpath.errors import OksaError
from oksa_tools.benchmarks.peers import SharedOption, load_peers, reference_recipe
from oksa_tools.benchmarks.tables import JsonOption, show

app = typer.Typer()

RecipeOption = Annotated[Path | None, Option(metavar="FILE", help="Saves training the benchmark's own recipe.")]


@app.command()
def line(
    shared: SharedOption,
    recipe: RecipeOption = None,
    seconds: Annotated[float, Option(min=0, help="Of sustained sorting; 0 leaves it out.")] = 10,
    pieces: Annotated[int, Option(min=0, max=2000, help="For the latency, 0.18 s each; 0 leaves it out.")] = 2000,
    priority: Annotated[int, Option(min=0, max=90, help="processes.realtime_priority")] = 0,
    strip_rows: Annotated[int, Option(min=1)] = 256,
    as_json: JsonOption = False,
) -> None:
    """A whole station on the reference board: start, recovery, sustained rate, memory and latency."""
    from oksa_fastpath import Recipe
    from oksa_tools.benchmarks.line.speed import LineBench

    board = load_peers(shared).reference_board()
    with TemporaryDirectory() as folder:
        trained = Recipe.load(recipe) if recipe else reference_recipe(shared)
        bench = LineBench(Path(folder), trained, board, priority, strip_rows)
        if seconds:
            show("Sustained rate", [bench.rate(seconds)], as_json)
            show("Start and recovery", [bench.start_and_recovery()], as_json)
        if pieces:
            show("From the last row, at 120 MB/s", [bench.latency(pieces)], as_json)


@app.command()
def soak(
    pieces: Annotated[int, Option(min=1)] = 1_000_000, recipe: RecipeOption = None, as_json: JsonOption = False
) -> None:
    """Tiny pieces through one station: memory, descriptors and the wrapping of its counters."""
    from oksa_tools.benchmarks.line import soak

    with _workshop(recipe) as (folder, recipe_file):
        rows = []
        for row in soak.soak(folder, recipe_file, pieces):
            rows.append(row)
            if as_json:  # as they come: it runs for a long time
                show("Soak", [row], as_json)
        if not as_json:
            show("Soak", rows, as_json)


@app.command()
def faults(
    count: Annotated[int, Option(min=1, help="Of faults.")] = 300,
    pieces: Annotated[int, Option(min=1, help="Graded ones, at least.")] = 100_000,
    seed: int = 0,
    small_disk: Annotated[
        Path | None, Option(exists=True, file_okay=False, help="A folder on a disk of 1 GB or less, to be filled.")
    ] = None,
    recipe: RecipeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Kill, hang and starve a sorting station, and check every result.

    Exits 1 if a promise is broken. SIGTERM ends it early, with a report.
    """
    from oksa_tools.benchmarks.line.campaign import Campaign

    with _workshop(recipe) as (folder, recipe_file):
        campaign = Campaign(folder, recipe_file, seed, small_disk)
        signal.signal(signal.SIGTERM, lambda *_: setattr(campaign, "cut_short", True))
        campaign.run(count, pieces)
    referee = campaign.referee
    show("Faults", [{"fault": name, "times": times} for name, times in sorted(campaign.faults.items())], as_json)
    show("Results", [{"reason": name, "pieces": times} for name, times in referee.reasons.most_common()], as_json)
    totals = {
        "faults": campaign.faults.total(),
        "pieces": referee.count,
        "pushes": len(campaign.pushes),
        "feedback": len(campaign.overruled),
    }
    show("Checked", [totals | {"violations": len(referee.violations)}], as_json)
    if referee.violations:
        raise OksaError("; ".join(referee.violations[:10]))


@contextmanager
def _workshop(recipe: Path | None) -> Iterator[tuple[Path, Path]]:
    """A scratch folder, and a recipe for generated boards."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        if recipe is None:
            from oksa_daemon.boards import PIXEL_SIZE
            from oksa_tools.datasets.generated import write_boards
            from oksa_tools.training import TrainingOptions, train

            boards = write_boards(folder / "boards", 24, length=480, defects=4)
            train(boards, TrainingOptions(features="context", pixel_size=PIXEL_SIZE)).save(recipe := folder / "r.oksa")
        yield folder, recipe
