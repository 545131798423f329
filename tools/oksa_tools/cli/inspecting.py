"""What the commands that read images share: their notes, and the options that say how the images were taken."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from oksa_fastpath.errors import OksaError

if TYPE_CHECKING:
    from oksa_daemon.config.cameras import CameraSettings
    from oksa_fastpath import Recipe
    from oksa_fastpath.geometry import Mounting
    from oksa_tools.datasets import Dataset
    from oksa_tools.evaluation.file_inspector import FileInspector
    from oksa_tools.evaluation.piece_inspector import PieceInspector

RecipeArgument = Annotated[Path, Argument(metavar="RECIPE", help="The recipe file.")]
PixelSizeOption = Annotated[
    str | None, Option(metavar="ACROSSxALONG", help="The images' pixel size. Default: the station's or the recipe's.")
]
StationOption = Annotated[
    Path | None, Option(metavar="STATION.toml", help="Take the pixel size, calibration and side from a station.")
]
FacesOption = Annotated[
    str, Option(metavar="top,bottom,...", help="Several images are one piece: their sides, or their number.")
]
CameraOption = Annotated[int, Option(min=1, help="Which of the station's cameras.")]
ClusterOption = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to work on.")]
BitDepthOption = Annotated[
    int | None,
    Option(
        min=8, max=16, help="The bits that the camera fills in 16-bit files. Default: the recipe's, or by the levels."
    ),
]


def note(text: str) -> None:
    """Print a remark on standard error, apart from the results."""
    typer.echo(f"note: {text}", err=True)


def say_what_was_read(dataset: "Dataset") -> None:
    """Print the summary of a data set and its notes on standard error, apart from the results."""
    from oksa_tools.datasets.summary import summarise

    typer.echo(summarise(dataset), err=True)
    for text in dataset.notes:
        note(text)


def open_inspector(recipe: Path, mm_per_px: str | None, station: Path | None, camera: int) -> "FileInspector":
    """Load the recipe with the pixel size and calibration that the options give. `camera` counts from 1."""
    from oksa_fastpath import Recipe

    return open_cameras(Recipe.load(recipe), mm_per_px, station, camera).cameras[0]


def open_cameras(
    recipe: "Recipe", mm_per_px: str | None, station: Path | None = None, camera: int = 1, faces: str = "1"
) -> "PieceInspector":
    """Set up a camera for each face, as the options say. `camera`, from 1, picks the one for a single face."""
    from oksa_fastpath.geometry import Mounting
    from oksa_tools.cli.values import parse_pixel_size
    from oksa_tools.evaluation.file_inspector import FileInspector
    from oksa_tools.evaluation.grouping import parse_faces
    from oksa_tools.evaluation.piece_inspector import PieceInspector

    pixel_size, mountings = parse_pixel_size(mm_per_px) if mm_per_px else None, parse_faces(faces)
    if camera > 1 and not station:
        raise OksaError("--camera picks among a station's cameras; add --station")
    if camera > 1 and len(mountings) > 1:
        raise OksaError("with --faces, each face has the station's camera of its own number; leave out --camera")
    cameras = [FileInspector(recipe, pixel_size)] * len(mountings)
    if station:
        settings = _station_cameras(station, camera, mountings)
        mountings = [
            Mounting(side=each.side or named.side, mirrored=each.mirrored or named.mirrored)
            for each, named in zip(settings, mountings, strict=True)
        ]
        cameras = [FileInspector(recipe, pixel_size or each.pixel_size, each.load_calibration()) for each in settings]
    for each in cameras:
        recipe.check_pixel_size(each.pixel_size)
    inspector = PieceInspector(cameras, mountings)
    for text in grading_notes(inspector):
        note(text)
    return inspector


def _station_cameras(path: Path, first: int, mountings: list["Mounting"]) -> list["CameraSettings"]:
    """Return the station's camera for each face: the one on the side that is named, or else the next by number."""
    from oksa_tools.calibration.source import station_camera

    station = station_camera(path, first + len(mountings) - 1)[0]
    cameras: list[CameraSettings] = []
    for index, side in enumerate((each.side for each in mountings), first - 1):
        camera = station.cameras[station.sides.index(side) if side and side in station.sides else index]
        if side and camera.side not in (side, None):
            raise OksaError(f"--faces names the {side} side, but no camera of {path} sees it")
        cameras.append(camera)
    return cameras


def grading_notes(inspector: "PieceInspector") -> list[str]:
    """Say why the grades that these cameras give may differ from those on the line."""
    from oksa_fastpath.grading.faces import unseen_by

    notes = []
    if not all(each.knows_millimetres for each in inspector.cameras):
        notes.append(
            "the pixel size is not known, so sizes are in px, and no defect holds a limit in mm; give --mm-per-px"
        )
    if unseen := unseen_by(inspector.cameras[0].recipe.grading.rules, inspector.sides):
        notes.append(f"{unseen}; give every side of a piece with --faces to be graded as on the line")
    return notes
