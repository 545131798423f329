import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from oksa_fastpath.errors import OksaError
from oksa_tools.cli.benchmarking import JsonOption
from oksa_tools.cli.inspecting import CameraOption, PixelSizeOption, RecipeArgument, StationOption, note, open_inspector
from oksa_tools.tables import show

if TYPE_CHECKING:
    import numpy as np

    from oksa_tools.evaluation.file_inspector import FileInspector

app = typer.Typer()

_MOST_IMAGES, _MOST_BYTES = 50, 256 << 20
_MOST_PIXELS = 100_000_000  # of a generated board
_WIDTH, _LENGTH = 704, 10_000


@app.command()
def capacity(
    recipe: RecipeArgument,
    images: Annotated[
        Path | None, Argument(metavar="[IMAGE_OR_FOLDER]", help="Pieces from the camera. Default: a generated board.")
    ] = None,
    width: Annotated[
        int | None, Option(min=64, max=65_536, help=f"The generated board's width. Default: {_WIDTH} px.")
    ] = None,
    length: Annotated[int | None, Option(min=64, help=f"Its length. Default: {_LENGTH} px.")] = None,
    mm_per_px: PixelSizeOption = None,
    station: StationOption = None,
    camera: CameraOption = 1,
    workers: Annotated[int | None, Option(min=1, max=64, help="Default: the station's, or 1.")] = None,
    strip_rows: Annotated[int, Option(min=1, help="Rows that the camera delivers at a time.")] = 256,
    seconds: Annotated[float, Option(min=0, max=3600, help="How long to measure.")] = 3,
    as_json: JsonOption = False,
) -> None:
    """Measure what this machine can inspect with a recipe and a camera, in boards a minute and metres a second."""
    from oksa_daemon.config.loading import load_station
    from oksa_daemon.processes.supervisor.table import process_table
    from oksa_tools.benchmarks.capacity import CapacityRun, run_together

    if images and (width or length):
        raise OksaError("--width and --length are for a generated board; give those or images, not both")
    opened = open_inspector(recipe, mm_per_px, station, camera)
    cameras, planned = 1, 1
    if station:
        settings = load_station(station)
        cameras, planned = len(settings.cameras), sum(role.package == "worker" for role in process_table(settings))
    faces = _read(images) if images else [_generate(opened, width, length or _LENGTH)]
    run = CapacityRun(opened.recipe, opened.calibration, faces, strip_rows, seconds)
    rates = run_together(run, workers or planned)
    rows = sum(rate.rows for rate in rates) / cameras
    figures = {
        "workers": len(rates),
        "cameras": cameras,
        "boards a minute": 60 * sum(rate.faces for rate in rates) / cameras,
        "m/s": rows * opened.inspector.pixel_size.along / 1000 if opened.knows_millimetres else None,
        "rows/s": rows,
        "MB/s": sum(rate.megabytes for rate in rates),
        "defects a face": rates[0].defects,
        "ms after the last row": max(rate.after_last_row_ms for rate in rates),
    }
    length = round(sum(map(len, faces)) / len(faces))
    show(
        f"Faces of {faces[0].shape[1]} x {length} px, back to back, in strips of {strip_rows} rows", [figures], as_json
    )
    note("this is inspection alone; the running line also needs time for the cameras, so plan for half of it")


def _read(given: Path) -> list["np.ndarray"]:
    from oksa_fastpath.images import list_images, read_image

    if not given.exists():
        raise OksaError(f"{given}: no such image or folder")
    paths = list_images(given) if given.is_dir() else [given]
    faces: list[np.ndarray] = []
    for path in paths[:: math.ceil(len(paths) / _MOST_IMAGES)]:
        if sum(face.nbytes for face in faces) < _MOST_BYTES:
            faces.append(read_image(path))
    return faces


def _generate(opened: "FileInspector", width: int | None, length: int) -> "np.ndarray":
    from oksa_tools.benchmarks.inputs import board

    columns, channels = opened.calibration.dark.shape if opened.calibration else (_WIDTH, opened.recipe.channels)
    width = width or columns
    if width * length > _MOST_PIXELS:
        raise OksaError(f"a generated board has at most {_MOST_PIXELS:,} pixels; use a smaller --length")
    note("a recipe for other material finds more defects on a generated board, which takes longer; give real images")
    return board(width, length, grey=channels == 1)
