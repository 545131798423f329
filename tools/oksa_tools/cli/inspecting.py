"""What the commands that read images share: their notes, and the options that say how the images were taken."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from oksa_fastpath.errors import OksaError

if TYPE_CHECKING:
    from oksa_tools.evaluation.file_inspector import FileInspector

RecipeArgument = Annotated[Path, Argument(metavar="RECIPE", help="The recipe file.")]
PixelSizeOption = Annotated[
    str | None, Option(metavar="ACROSSxALONG", help="The images' pixel size. Default: the station's or the recipe's.")
]
StationOption = Annotated[
    Path | None, Option(metavar="STATION.toml", help="Take the pixel size and the calibration of a station's camera.")
]
CameraOption = Annotated[int, Option(min=1, help="Which of the station's cameras.")]
ClusterOption = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to work on.")]


def note(text: str) -> None:
    """Print a remark on standard error, apart from the results."""
    typer.echo(f"note: {text}", err=True)


def open_inspector(recipe: Path, mm_per_px: str | None, station: Path | None, camera: int) -> "FileInspector":
    """Load the recipe with the pixel size and calibration that the options give. `camera` counts from 1."""
    from oksa_fastpath import Recipe
    from oksa_tools.cli.values import parse_pixel_size
    from oksa_tools.evaluation.file_inspector import FileInspector

    pixel_size, calibration = parse_pixel_size(mm_per_px) if mm_per_px else None, None
    if station:
        from oksa_tools.calibration.source import station_camera

        _, settings = station_camera(station, camera)
        pixel_size, calibration = pixel_size or settings.pixel_size, settings.load_calibration()
    elif camera > 1:
        raise OksaError("--camera picks among a station's cameras; add --station")
    inspector = FileInspector(Recipe.load(recipe), pixel_size, calibration)
    if not inspector.knows_millimetres:
        note("the pixel size is not known, so sizes are in px, and no defect holds a limit in mm; give --mm-per-px")
    return inspector
