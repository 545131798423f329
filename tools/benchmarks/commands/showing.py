from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from PIL import Image

from benchmarks.answers import time_teaching
from benchmarks.mending import ALARMS, count_mended
from benchmarks.shared_folder import SharedOption
from oksa_fastpath import PixelSize, Recipe
from oksa_tools.benchmarks.spoiled import subject_of
from oksa_tools.benchmarks.spoilers import SPOILERS
from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.datasets import Sample, load_dataset
from oksa_tools.tables import show
from oksa_tools.training import TrainingOptions, train
from oksa_tools.training.operating_point import hold_aside
from oksa_tools.training.passes import spread_over

app = typer.Typer()

_MARKED, _MARKS = 100, ("crayon mark", "paper label")


@app.command()
def showing(
    shared: SharedOption,
    recipe: Annotated[
        Path | None, typer.Option(help="One that `oksa train` made of lumber/train and its labels. Default: train it.")
    ] = None,
    clicks: Annotated[int, typer.Option(min=0, help="On mistakes of each kind, at most.")] = 100,
    turns: Annotated[int, typer.Option(min=0, max=200, help="Of each step that is timed.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """Count the mistakes that one click mends on lumber that training held aside, and time the steps of Teach."""
    dataset = load_dataset(folder := shared / "data/lumber/train")
    trained = Recipe.load(recipe) if recipe else train(dataset, TrainingOptions(pixel_size=PixelSize(0.28, 0.69)))
    if clicks:
        held = hold_aside(dataset.samples)[1]
        show(f"One click on a mistake, on {len(held)} frames held aside", count_mended(trained, held, clicks), as_json)
        with TemporaryDirectory() as scratch:
            rows = count_mended(trained, _marked(trained, spread_over(held, _MARKED), Path(scratch)), clicks, ALARMS)
        show(f"The same on {_MARKED} of them, each with a crayon mark or a label that is to be passed", rows, as_json)
    if turns:
        with TemporaryDirectory() as scratch:
            rows = time_teaching(trained, folder, Path(scratch), max(turns, 2))
        show(f"Teach in Chromium, with {len(dataset.samples)} frames open", rows, as_json)


def _marked(recipe: Recipe, samples: list[Sample], folder: Path) -> list[Sample]:
    """Write each frame to the folder with a mark that its labels leave out."""
    marked = []
    for index, sample in enumerate(samples):
        pixels = SPOILERS[_MARKS[index % len(_MARKS)]](subject_of(recipe, sample.read(), [index]))
        Image.fromarray(pixels).save(path := folder / f"{index}.png", compress_level=1)
        marked.append(replace(sample, path=path))
    return marked
