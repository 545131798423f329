"""Opening a workbench from the arguments of `oksa studio`."""

from contextlib import suppress
from pathlib import Path

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_tools.remote import StationClient
from oksa_tools.remote.stations import home
from oksa_tools.studio.station_link import StationLink
from oksa_tools.studio.workbench import Workbench


def open_workbench(path: Path | None, data: Path | None, station: str | None, use_labels: bool = True) -> Workbench:
    """Open a recipe with its images, and connect to the station if one is named.

    `path` is a recipe, the name for a new one, or a folder of images. Without it, the station's recipe is opened.
    """
    from_station = station is not None and path is None
    if path and path.is_dir():
        path, data = None, data or path
    path = path and path.resolve()
    if path and not path.parent.is_dir():
        raise OksaError(f"{path.parent}: no such folder")
    recipe = Recipe.load(path) if path and path.exists() else None
    link = StationLink(StationClient(station), path if recipe else None) if station else None
    if link and from_station:
        recipe = link.pull()
    workbench = Workbench(home() / "drafts", path, link, use_labels)
    if data:
        workbench.open_images(data.resolve())
    elif recipe and recipe.trained_on:
        with suppress(OksaError):  # the recipe may come from another machine; the page offers to open a folder
            workbench.open_images(Path(recipe.trained_on))
    if recipe:
        workbench.open_recipe(recipe)
    return workbench
