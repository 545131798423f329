"""From the command's arguments to a workbench."""

from contextlib import suppress
from pathlib import Path

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_tools.remote import StationClient
from oksa_tools.remote.stations import home
from oksa_tools.studio.line import Line
from oksa_tools.studio.workbench import Workbench


def open_workbench(path: Path | None, data: Path | None, station: str | None, use_labels: bool = True) -> Workbench:
    """`path` is a recipe, a name for a new one, or a folder of images. Without it, a station gives its recipe."""
    from_station = station is not None and path is None
    if path and path.is_dir():
        path, data = None, data or path
    path = path and path.resolve()
    if path and not path.parent.is_dir():
        raise OksaError(f"{path.parent}: no such folder")
    recipe = Recipe.load(path) if path and path.exists() else None
    line = Line(StationClient(station), path if recipe else None) if station else None
    if line and from_station:
        recipe = line.pull()
    workbench = Workbench(home() / "drafts", path, line, use_labels)
    if data:
        workbench.open_images(data.resolve())
    elif recipe and recipe.trained_on:
        with suppress(OksaError):  # the recipe may come from another machine; the page offers to open a folder
            workbench.open_images(Path(recipe.trained_on))
    if recipe:
        workbench.open_recipe(recipe)
    return workbench
