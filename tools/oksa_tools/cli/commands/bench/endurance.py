import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from typer import Option

from oksa_fastpath.errors import OksaError
from oksa_tools.cli.benchmarking import JsonOption, OwnRecipeOption
from oksa_tools.tables import show

app = typer.Typer()


@app.command()
def soak(
    pieces: Annotated[int, Option(min=1)] = 1_000_000, recipe: OwnRecipeOption = None, as_json: JsonOption = False
) -> None:
    """Send a million tiny pieces through a station, and watch its memory, descriptors and counters."""
    from oksa_tools.benchmarks.line import soak

    with _folder_and_recipe(recipe) as (folder, recipe_file):
        rows = []
        for row in soak.soak(folder, recipe_file, pieces):
            rows.append(row)
            if as_json:  # as they come: it runs for a long time
                show("Soak", [row], as_json)
        if not as_json:
            show("Soak", rows, as_json)


@app.command()
def faults(
    count: Annotated[int, Option(min=1, help="How many faults.")] = 300,
    pieces: Annotated[int, Option(min=1, help="How many pieces to grade, at least.")] = 100_000,
    seed: int = 0,
    small_disk: Annotated[
        Path | None, Option(exists=True, file_okay=False, help="A folder on a disk of 1 GB or less, to be filled.")
    ] = None,
    recipe: OwnRecipeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Kill, hang and starve a sorting station, and check every result.

    Exits 1 if a promise is broken. SIGTERM ends it early, with a report.
    """
    from oksa_tools.benchmarks.line.campaign import Campaign

    with _folder_and_recipe(recipe) as (folder, recipe_file):
        campaign = Campaign(folder, recipe_file, seed, small_disk)
        signal.signal(signal.SIGTERM, lambda *_: setattr(campaign, "cut_short", True))
        campaign.run(count, pieces)
    checker = campaign.checker
    show("Faults", [{"fault": name, "times": times} for name, times in sorted(campaign.faults.items())], as_json)
    show("Results", [{"reason": name, "pieces": times} for name, times in checker.reasons.most_common()], as_json)
    totals = {
        "faults": campaign.faults.total(),
        "pieces": checker.count,
        "pushes": len(campaign.pushes),
        "feedback": len(campaign.overruled),
    }
    show("Checked", [totals | {"violations": len(checker.violations)}], as_json)
    if checker.violations:
        raise OksaError("; ".join(checker.violations[:10]))


@contextmanager
def _folder_and_recipe(recipe: Path | None) -> Iterator[tuple[Path, Path]]:
    """Yield a scratch folder and the recipe's path. Without a recipe, one is trained on generated boards."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        if recipe is None:
            from oksa_daemon.boards import PIXEL_SIZE
            from oksa_tools.datasets.generated import write_boards
            from oksa_tools.training import TrainingOptions, train

            boards = write_boards(folder / "boards", 24, length=480, defects=4)
            recipe = folder / "boards.oksa"
            train(boards, TrainingOptions(features="context", pixel_size=PIXEL_SIZE)).save(recipe)
        yield folder, recipe
