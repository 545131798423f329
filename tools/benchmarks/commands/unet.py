from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.shared_folder import SharedOption, load_peers
from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.images import list_images, read_image
from oksa_tools.benchmarks.timing import one_core, side_by_side
from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.tables import show
from oksa_tools.training.passes import spread_over

app = typer.Typer()

_FRAMES, _ROUNDS = 60, 5


@app.command()
def unet(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", help="Trained on data/lumber/train.")],
    shared: SharedOption,
    as_json: JsonOption = False,
) -> None:
    """Time the whole inspection of a lumber frame against a U-Net, on one core."""
    peers, inspector = load_peers(shared), Inspector(Recipe.load(recipe))
    paths = spread_over(list_images(shared / "data/lumber/test"), _FRAMES)
    jobs = {path.name: partial(inspector.inspect, read_image(path)) for path in paths}
    with one_core():
        rounds = [(peers.unet_ms(), *side_by_side(jobs, runs=3).values()) for _ in range(_ROUNDS)]
    unet_ms, *frames = np.median(rounds, axis=0).tolist()
    times = {"mean": np.mean(frames), "median": np.median(frames), "slowest": max(frames)}
    rows = [{"frame": name, "ms": ms, "U-Net ms": unet_ms, "times faster": unet_ms / ms} for name, ms in times.items()]
    show(f"{len(frames)} lumber frames, {inspector.recipe.features.kind} features", rows, as_json)
