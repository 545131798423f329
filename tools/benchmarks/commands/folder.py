import subprocess
import sys
from functools import partial
from pathlib import Path

import typer

from benchmarks.shared_folder import LumberRecipeArgument, SharedOption
from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.images import list_images, read_image
from oksa_tools.benchmarks.timing import median_ms, one_core
from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.tables import Row, show

app = typer.Typer()

_FRAMES = 1000


@app.command()
def folder(recipe: LumberRecipeArgument, shared: SharedOption, as_json: JsonOption = False) -> None:
    """Time `oksa inspect` on 1,000 frames and every core, against the bare inspector on one, with pixels in memory."""
    paths = list_images(shared / "data/lumber/train/images")[:_FRAMES]
    inspector, frames = Inspector(Recipe.load(recipe)), list(map(read_image, paths))
    with one_core():
        bare = median_ms(lambda: [inspector.inspect(frame) for frame in frames], 3)
        reading = median_ms(lambda: [read_image(path).size for path in paths], 3)
    one, whole = (median_ms(partial(_inspect, recipe, some), 3) for some in (paths[:1], paths))
    times = {
        "the bare inspector": bare,
        "reading the files, on one core": reading,
        "oksa inspect": whole,
        "the same, less its time for one frame": whole - one,
    }
    rows: list[Row] = [{"what": name, "ms": ms, "times the bare rate": bare / ms} for name, ms in times.items()]
    show(f"{len(paths)} lumber frames", rows, as_json)


def _inspect(recipe: Path, paths: list[Path]) -> None:
    subprocess.run([sys.executable, "-m", "oksa_tools", "inspect", recipe, *paths], check=True, capture_output=True)
