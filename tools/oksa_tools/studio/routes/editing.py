"""Routes for edits, saving and label corrections, and the state that the page shows."""

import operator
from pathlib import Path

from msgspec import Struct

from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.boundaries import PALETTE
from oksa_tools.datasets import write_coco
from oksa_tools.studio.edits import (
    ClassIndex,
    Edit,
    OnNodes,
    Paint,
    RemoveClass,
    SetClass,
    SetScale,
    Shift,
    Weigh,
    class_at,
)
from oksa_tools.studio.labels import correct, corrected_dataset
from oksa_tools.studio.painting import MAP_NAMES
from oksa_tools.studio.routes import boards
from oksa_tools.studio.routes.api import Api, JsonObject, PathRequest
from oksa_tools.studio.workbench import Workbench, unused_path
from oksa_tools.training import Progress

api = Api()
_STALE_SHARE = 0.05  # of the detection nodes: when so many have changed, a new recognition map is advised


class Look(Edit, tag="look"):
    """Changes nothing, and only asks for the state."""


class Undo(Edit, tag="undo"):
    """Takes the latest edit back."""


class Redo(Edit, tag="redo"):
    """Makes the latest undone edit again."""


class EditRequest(Struct):
    """Carries one edit."""

    edit: Look | Undo | Redo | Paint | Weigh | Shift | SetScale | SetClass | RemoveClass
    board: str | None = None  # the key of a board, whose new result comes in the same answer


class RelabelRequest(OnNodes, kw_only=True, tag="label"):
    """Asks that the samples on some recognition nodes be labelled with the class of index `value`."""

    value: ClassIndex


@api.post("edit")
def edit(workbench: Workbench, request: EditRequest) -> JsonObject:
    """Apply the edit, and return the new state and the board's new result."""
    if not isinstance(request.edit, Look):
        with workbench.changing() as timeline:
            workbench.check_idle()
            if isinstance(request.edit, Undo):
                timeline.undo()
            elif isinstance(request.edit, Redo):
                timeline.redo()
            else:
                timeline.advance(request.edit.apply(timeline.present), request.edit.gesture)
    try:
        board = boards.result(workbench, boards.BoardRequest(request.board)) if request.board else None
    except OksaError:
        board = None  # the edit stands; the page asks for the board again, and shows why it cannot be had
    with workbench.lock:
        return {"state": _state(workbench), "board": board}


def _state(workbench: Workbench) -> JsonObject:
    # The job and the reader of images are asked first: once they have ended, all that they did is in the rest.
    job = workbench.job if workbench.job and workbench.job.running else None
    data = _data(workbench)
    notices = [workbench.notices.popleft() for _ in range(len(workbench.notices))]
    return {
        "job": job and {"title": job.title, "stage": job.stage, "share": job.share},
        "notices": notices,
        "station": workbench.link and workbench.link.address,
        "data": data,
        "recipe": workbench.timeline and _recipe(workbench),
        "painting": _painting(workbench),
    }


def _data(workbench: Workbench) -> JsonObject | None:
    if not (library := workbench.library):
        return None
    corrected = library.corrected_images(workbench.painting) if workbench.timeline else 0
    return {
        "folder": str(library.folder),
        "prefix": library.prefix,
        "images": len(library.dataset.samples),
        "labelled": library.labelled or corrected > 0,
        "corrected": corrected,
        "reading": library.reading,
    }


def _recipe(workbench: Workbench) -> JsonObject:
    recipe, path = workbench.painting.recipe, workbench.path
    return {
        "name": path.name if path else "The station's recipe",
        "path": path and str(path),
        "revision": recipe.revision,
        "unsaved": not workbench.saved or recipe.revision != workbench.saved.revision,
        "grades": recipe.grading.grade_names,
        "maps": {name: workbench.painting.map(name).hash for name in MAP_NAMES},
        "pixelSize": recipe.pixel_size,
        "stretch": recipe.pixel_size.along / recipe.pixel_size.across if recipe.pixel_size else 1,
    }


def _painting(workbench: Workbench) -> JsonObject | None:
    if not (timeline := workbench.timeline):
        return None
    painting = timeline.present
    boundaries = painting.recipe.boundaries
    moved = sum(map(operator.ne, boundaries.detection, painting.recognition_built_for))
    return {
        "version": workbench.version,
        "classes": boundaries.classes,
        "palette": PALETTE,
        "detection": list(boundaries.detection),
        "recognition": list(boundaries.recognition),
        "shift": painting.shift,
        "weights": painting.weights,
        "recognitionIsStale": moved > _STALE_SHARE * len(boundaries.detection),
        "canUndo": bool(timeline.past),
        "canRedo": bool(timeline.future),
    }


@api.get("files")
def suggested_files(workbench: Workbench) -> JsonObject:
    """Suggest unused paths to save to. Labels go beside the images' folder, or they would be read as a second set."""
    folder = workbench.library.folder if workbench.library else Path.cwd()
    return {
        "recipe": str(unused_path(workbench.path or Path.cwd() / "station.oksa")),
        "labels": str(unused_path(folder.parent / f"{folder.stem}-labels.json")),
    }


@api.post("save")
def save(workbench: Workbench, request: PathRequest) -> None:
    """Save the recipe at the path."""
    workbench.save(request.resolved())
    workbench.tell(f"Saved {workbench.path}")


@api.post("labels/correct")
def correct_labels(workbench: Workbench, request: RelabelRequest) -> None:
    """Start the job that relabels the nodes' samples in every image of the folder."""
    painting, library = workbench.painting, workbench.images
    request.check(painting)
    if request.map != "recognition":
        raise OksaError("labels are corrected on the recognition map")
    name = class_at(painting, request.value).name

    def work(progress: Progress) -> None:
        corrections = correct(library, painting, set(request.nodes), name, progress)
        if corrections:
            with workbench.changing() as timeline:
                timeline.advance(painting.replace(corrections=painting.corrections | corrections))
        workbench.tell(f"Changed the labels of {len(corrections)} of {len(library.dataset.samples)} images.")

    workbench.start_job(f"Labelling as {name}", work)


@api.post("labels/export")
def export_labels(workbench: Workbench, request: PathRequest) -> None:
    """Write the corrected labels to a new COCO file."""
    path, painting = request.resolved(), workbench.painting
    if path.exists():
        raise OksaError(f"{path} exists already; choose another name")
    write_coco(corrected_dataset(workbench.images, painting), path)
    workbench.mark_exported(painting.corrections)
    workbench.tell(f"Wrote {path}")
