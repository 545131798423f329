from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from PIL import Image

from benchmarks.shared_folder import SharedOption, load_peers
from benchmarks.strokes import time_strokes
from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.datasets import load_dataset
from oksa_tools.tables import show
from oksa_tools.training import TrainingOptions, train

app = typer.Typer()

MAP_SIZE = 45, 30


@app.command()
def studio(
    shared: SharedOption,
    strokes: Annotated[int, typer.Option(min=1, max=500)] = 30,
    as_json: JsonOption = False,
) -> None:
    """Time a stroke in the studio until Chromium shows the updated reference board."""
    board = load_peers(shared).reference_board()
    with TemporaryDirectory() as scratch:
        Image.fromarray(board).save(image := Path(scratch, "board.ppm"))
        recipe = train(load_dataset(image), TrainingOptions(features="context", block=16, detection_size=MAP_SIZE))
        row = time_strokes(recipe, image, Path(scratch), strokes)
    length, width = board.shape[:2]
    show(f"Stroke to updated board: {width} x {length} px, 16 px blocks, a 45x30 map", [row], as_json)
