import signal
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from oksa_fastpath.errors import OksaError
from oksa_tools.cli.benchmarking import JsonOption, OwnRecipeOption, folder_and_recipe
from oksa_tools.tables import Row, show

app = typer.Typer()


@app.command()
def soak(
    pieces: Annotated[int, Option(min=1)] = 1_000_000, recipe: OwnRecipeOption = None, as_json: JsonOption = False
) -> None:
    """Send a million tiny pieces through a station, and watch its memory, descriptors and counters."""
    from oksa_tools.benchmarks.line import soak

    with folder_and_recipe(recipe) as (folder, recipe_file):
        rows = []
        for row in soak.soak(folder, recipe_file, pieces):
            rows.append(row)
            if as_json:  # as they come: it runs for a long time
                show("Soak", [row], as_json)
        if not as_json:
            show("Soak", rows, as_json)


@app.command()
def faults(
    count: Annotated[int, Option(min=1, help="How many faults in the mode replay.")] = 300,
    pieces: Annotated[int, Option(min=1, help="How many pieces to grade there, at least.")] = 100_000,
    conveyor_count: Annotated[int, Option(min=1, help="How many faults in each of the other modes.")] = 80,
    mode: Annotated[
        list[str] | None,
        Option(
            help="Run only this of replay, trigger, rows, gate, image, arrival and length; or of rows-offset, "
            "gate-offset and arrival-offset, which have a second camera further along. May be repeated."
        ),
    ] = None,
    seed: int = 0,
    small_disk: Annotated[
        Path | None, Option(exists=True, file_okay=False, help="A folder on a disk of 1 GB or less, to be filled.")
    ] = None,
    recipe: OwnRecipeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Kill, hang, stall and starve a sorting station and its PLC, and check every result.

    Exits 1 if a promise is broken. SIGTERM ends it early, with a report.
    """
    from oksa_tools.benchmarks.line.campaign import REPLAY, Campaign
    from oksa_tools.benchmarks.line.conveyor_line import MODES

    known = [REPLAY, *MODES]
    if unknown := [name for name in mode or () if name not in known]:
        raise OksaError(f"there is no mode {unknown[0]}; use {', '.join(known)}")
    campaigns: list[Campaign] = []
    with folder_and_recipe(recipe) as (folder, recipe_file):
        for name in dict.fromkeys(mode or known):
            campaigns.append(campaign := Campaign(folder, recipe_file, name, seed, small_disk))
            signal.signal(signal.SIGTERM, lambda *_: setattr(campaigns[-1], "cut_short", True))
            campaign.run(*((count, pieces) if name == REPLAY else (conveyor_count, 2 * conveyor_count)))
            if campaign.cut_short:
                break
    kinds = sum((each.faults for each in campaigns), Counter[str]())
    reasons = sum((each.checker.reasons for each in campaigns), Counter[str]())
    show("Faults", [{"fault": name, "times": times} for name, times in sorted(kinds.items())], as_json)
    show("Results", [{"reason": name, "pieces": times} for name, times in reasons.most_common()], as_json)
    totals: list[Row] = [
        {
            "mode": each.mode,
            "faults": each.faults.total(),
            "pieces": each.checker.count,
            "graded": each.checker.reasons["graded"],
            "pushes": len(each.pushes),
            "feedback": len(each.overruled),
            "violations": len(each.checker.violations),
        }
        for each in campaigns
    ]
    show("Checked", totals, as_json)
    if violations := [f"{each.mode}: {text}" for each in campaigns for text in each.checker.violations[:5]]:
        raise OksaError("; ".join(violations))
