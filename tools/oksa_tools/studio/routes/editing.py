"""Routes for edits and saving, and the state that the page shows."""

import operator
from collections import Counter
from pathlib import Path

from msgspec import Struct

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.boundaries import PALETTE
from oksa_tools.evaluation.grouping import format_faces
from oksa_tools.studio.edits import (
    Edit,
    Index,
    Paint,
    RemoveClass,
    SetClass,
    SetScale,
    Shift,
    Weigh,
)
from oksa_tools.studio.exporting import EXPORTS, suggested_export
from oksa_tools.studio.labels import corrected_dataset
from oksa_tools.studio.painting import MAP_NAMES
from oksa_tools.studio.restoring import unused_path
from oksa_tools.studio.routes import boards
from oksa_tools.studio.routes.api import Api, JsonObject, PathRequest
from oksa_tools.studio.rule_edits import RuleEdit
from oksa_tools.studio.workbench import Workbench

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

    edit: Look | Undo | Redo | Paint | Weigh | Shift | SetScale | SetClass | RemoveClass | RuleEdit
    board: str | None = None  # the key of a board, whose new result comes in the same answer
    notices: Index | None = None  # how many this tab has been given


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
        return {"state": _state(workbench, request.notices), "board": board}


@api.get("pulse")
def pulse(workbench: Workbench) -> list[object]:
    """Return a value that changes whenever the state does, so that every tab can follow it at little cost."""
    return [workbench.version, workbench.notices.count, bool(workbench.job and workbench.job.running)]


def _state(workbench: Workbench, shown_notices: int | None) -> JsonObject:
    # The job and the reader of images are asked first: once they have ended, all that they did is in the rest.
    job = workbench.job if workbench.job and workbench.job.running else None
    data = _data(workbench)
    notices, notice_count = workbench.notices.since(shown_notices)
    return {
        "job": job and {"title": job.title, "stage": job.stage, "share": job.share},
        "notices": notices,
        "noticeCount": notice_count,
        "station": workbench.link and workbench.link.address,
        "data": data,
        "recipe": workbench.timeline and _recipe(workbench),
        "painting": _painting(workbench),
    }


def _data(workbench: Workbench) -> JsonObject | None:
    if not (library := workbench.library):
        return None
    painting = workbench.timeline.present if workbench.timeline else None
    corrected = library.corrected(painting) if painting else []
    unexported = sum(not workbench.corrections.is_exported(key, painting.corrections) for key in corrected if painting)
    trained_on = painting and painting.recipe.trained_on
    return {
        "folder": str(library.folder),
        "prefix": library.prefix,
        "images": len(library.dataset.samples),
        "faces": format_faces(library.pieces.mountings),
        "labelled": library.labelled or bool(corrected),
        "hasLabels": library.dataset.labelled or library.labelled or bool(corrected),  # if only in part
        "corrected": len(corrected),
        "unexported": unexported,
        "trainedOn": bool(
            trained_on
            and (library.folder.is_relative_to(trained_on) or Path(trained_on).is_relative_to(library.folder))
        ),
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
        "justLearned": bool(workbench.comparison and workbench.comparison["revision"] == recipe.revision),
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
        "examples": _examples(painting.recipe),
        "canUndo": bool(timeline.past),
        "canRedo": bool(timeline.future),
    }


def _examples(recipe: Recipe) -> JsonObject:
    """Count the examples: of each class, those not yet learned, and those of each class on each node."""
    shown = recipe.examples.shown if recipe.examples else ()
    on_nodes = {
        "detection": Counter((each.block_node, each.label.class_name) for each in shown),
        "recognition": Counter((each.node, each.label.class_name) for each in shown),
    }
    return {
        "hash": recipe.examples and recipe.examples.hash,
        "total": len(shown),
        "ofClass": list(Counter(each.label.class_name for each in shown).items()),
        "fresh": sum(not each.learned for each in shown),
        "waiting": sum(each.waits and not each.learned for each in shown),
        "complete": len({each.image for each in recipe.examples.snapshots if each.complete}) if recipe.examples else 0,
        **{
            name: [(*key, count) for key, count in counts.items() if key[0] is not None]
            for name, counts in on_nodes.items()
        },
    }


@api.get("files")
def suggested_files(workbench: Workbench) -> JsonObject:
    """Suggest unused paths for the recipe, the examples and the labels, and count the images that have labels."""
    path = workbench.path or Path.cwd() / "station.oksa"
    examples = unused_path(path.parent / EXPORTS / f"{path.stem}-examples")
    files: JsonObject = {"recipe": str(unused_path(path)), "examples": str(examples)}
    if (library := workbench.library) and workbench.timeline:
        samples = corrected_dataset(library, workbench.painting).samples
        labelled = sum(each.labels is not None or each.flawed or bool(each.sound) for each in samples)
        files |= {"labels": str(suggested_export(library.folder)), "labelled": labelled}
    return files


@api.post("save")
def save(workbench: Workbench, request: PathRequest) -> None:
    """Save the recipe at the path."""
    workbench.save(request.resolved())
    workbench.tell(f"Saved {workbench.path}")
