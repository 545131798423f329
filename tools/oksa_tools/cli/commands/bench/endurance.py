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
    recipe: OwnRecipeOption = None,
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
