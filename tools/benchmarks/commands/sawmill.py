import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from typer import Argument, Option

from benchmarks.sawmill_line import SawmillLine, four_faces
from benchmarks.shared_folder import SOFTWOOD_RULES, SharedOption
from oksa_fastpath import OksaError, Recipe
from oksa_fastpath.grading import load_rules
from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.datasets import load_dataset
from oksa_tools.tables import show

app = typer.Typer()

_CORES = 2


@app.command()
def sawmill(
    recipe_file: Annotated[Path, Argument(metavar="RECIPE", help="Trained on data/lumber/train.")],
    shared: SharedOption,
    trials: Annotated[int, Option(min=0, help="Each halves the range that the highest speed lies in.")] = 6,
    trial_seconds: Annotated[float, Option(min=1)] = 8,
    speed: Annotated[float, Option(min=10, max=20_000, help="In m/min, for the latency.")] = 1200,
    seconds: Annotated[float, Option(min=0, help="How long the latency is measured; 0 leaves it out.")] = 52,
    workers: Annotated[int | None, Option(min=1, help="processes.workers. Default: the station's own choice.")] = None,
    priority: Annotated[int, Option(min=0, max=90, help="processes.realtime_priority")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Find the highest belt speed of a station on two cores, with four faces, cutting and records; and its latency."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-_CORES:])  # for the simulated PLC too
    recipe = Recipe.load(recipe_file)
    recipe = recipe.replace(grading=recipe.grading.with_rules(load_rules(SOFTWOOD_RULES)))
    faces = four_faces([sample.read() for sample in load_dataset(shared / "data/boards").samples])
    processes = {"realtime_priority": priority} | ({"workers": workers} if workers else {})
    with TemporaryDirectory() as folder:
        line = SawmillLine(Path(folder), recipe, faces, processes)
        bare = line.bare_speed()
        held, failed, runs = 0.0, _CORES * bare, []
        for _ in range(trials):
            runs.append(run := line.run((held + failed) / 2, trial_seconds))
            held, failed = (held, run.speed) if run.lost else (run.speed, failed)
        if runs:
            show("Trials", [run.row() for run in runs], as_json)
            show("Belt speed, m/min", [{"highest with none lost": round(held), "one bare core": round(bare)}], as_json)
            if not held:
                raise OksaError("the station lost boards at every speed that was tried")
        if seconds:
            run = line.run(min(speed, 0.9 * held) if runs else speed, seconds)
            show("From the last row", [run.row()], as_json)
            show(
                "Load at that speed, % of a core", [{kind: 100 * run.load[kind] for kind in sorted(run.load)}], as_json
            )
