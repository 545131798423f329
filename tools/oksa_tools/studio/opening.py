"""Opening a workbench from the arguments of `oksa studio`."""

from pathlib import Path

from oksa_fastpath.errors import OksaError
from oksa_tools.evaluation.grouping import parse_faces
from oksa_tools.remote import StationClient
from oksa_tools.remote.stations import home
from oksa_tools.studio.station_link import StationLink
from oksa_tools.studio.workbench import Workbench


def open_workbench(
    path: Path | None, data: Path | None, station: str | None, use_labels: bool = True, faces: str = "1"
) -> Workbench:
    """Open a recipe with its images, and connect to the station if one is named.

    `path` is a recipe, the name for a new one, or a folder of images. Without it, the station's recipe is opened.
    """
    mountings = parse_faces(faces)
    from_station = station is not None and path is None
    if path and path.is_dir():
        path, data = None, data or path
    path = path and path.resolve()
    if path and not path.parent.is_dir():
        raise OksaError(f"{path.parent}: no such folder")
    link = StationLink(StationClient(station)) if station else None
    workbench = Workbench(home() / "drafts", path, link, use_labels)
    try:
        if path and path.exists():
            workbench.open_file(path)
        elif link and from_station:
            workbench.open_recipe(link.pull())
        if data:
            workbench.open_images(data.resolve(), mountings)
        elif workbench.timeline:
            workbench.open_training_images()
            if faces != "1":
                workbench.open_images(workbench.images.folder, mountings)
    except BaseException:
        workbench.close()
        raise
    return workbench
