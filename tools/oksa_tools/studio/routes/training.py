"""Routes for opening images, training and retraining."""

import os
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features import KINDS
from oksa_fastpath.features.block_settings import MAX_BLOCK, MIN_BLOCK
from oksa_fastpath.images import is_image, natural_order
from oksa_fastpath.result import PixelSize
from oksa_tools.studio.earlier_work import earlier_work
from oksa_tools.studio.edits import Millimetres
from oksa_tools.studio.effects import retraining_effects
from oksa_tools.studio.painting import MapName
from oksa_tools.studio.restoring import unused_path
from oksa_tools.studio.routes.api import Api, JsonObject, PathRequest
from oksa_tools.studio.workbench import Workbench
from oksa_tools.training import Progress, TrainingOptions, rebuild_recognition, retrain, run_training
from oksa_tools.training.retraining import NoSuspects

api = Api()
_LISTED_FOLDERS = 500


class TrainRequest(PathRequest, rename="camel"):
    """The form for a new recipe: its folder of images, the block in px, and the pixel size in mm."""

    features: str | None = None
    map_size: tuple[int, int] | None = None
    block: Annotated[int, Meta(ge=MIN_BLOCK, le=MAX_BLOCK)] | None = None
    across: Millimetres | None = None
    along: Millimetres | None = None
    use_labels: bool = True
    effort: Annotated[float, Meta(gt=0, le=100)] = 1.0

    def options(self) -> TrainingOptions:
        """Return the form as training options."""
        if (self.across is None) != (self.along is None):
            raise OksaError("give the mm per pixel both across and along the belt, or neither")
        size: dict[str, Any] = {"detection_size": self.map_size} if self.map_size else {}
        pixel_size = PixelSize(self.across, self.along) if self.across and self.along else None
        return TrainingOptions(
            features=self.features, block=self.block, pixel_size=pixel_size, effort=self.effort, **size
        )


class RetrainRequest(Struct, rename="camel"):
    """Asks to retrain from this map on: "detection" builds both maps, and "recognition" only that one."""

    map: MapName
    take_in_unknown: bool = False


@api.get("folders")
def folders(workbench: Workbench, request: PathRequest) -> JsonObject:
    """List a folder's sub-folders and count its images, for the folder chooser."""
    folder = request.resolved()
    try:
        entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".") and entry.name.isprintable()]
    except OSError as error:
        raise OksaError(f"{folder}: {error.strerror}") from error
    children = sorted(filter(os.path.isdir, entries), key=natural_order)[:_LISTED_FOLDERS]
    return {
        "folder": str(folder),
        "parent": str(folder.parent),
        "children": [(child.name, str(child)) for child in children],
        "images": sum(map(is_image, entries)),
    }


@api.post("data")
def open_images(workbench: Workbench, request: PathRequest) -> None:
    """Open the folder of images."""
    workbench.check_idle()
    workbench.open_images(request.resolved())


@api.get("training")
def choices(workbench: Workbench) -> JsonObject:
    """Return what the form for a new recipe offers, and the earlier work that can be opened instead."""
    return {
        "features": list(KINDS),
        "path": workbench.path and str(workbench.path),
        "useLabels": workbench.use_labels,
        "earlier": earlier_work(workbench.drafts_folder, workbench.library.folder if workbench.library else None),
    }


@api.post("open")
def open_recipe(workbench: Workbench, request: PathRequest) -> None:
    """Open a recipe file, with its unsaved work, instead of training a new one."""
    with workbench.lock:
        _check_is_blank(workbench)
        workbench.open_file(request.resolved())
    workbench.open_training_images()


def _check_is_blank(workbench: Workbench) -> None:
    workbench.check_idle()
    if workbench.timeline:
        raise OksaError("a recipe is open already; reload the page")


@api.post("train")
def train(workbench: Workbench, request: TrainRequest) -> None:
    """Start the job that trains, opens and saves a new recipe."""
    _check_is_blank(workbench)
    options, library = request.options(), workbench.open_images(request.resolved())

    def work(progress: Progress) -> None:
        dataset = library.readable(progress, workbench.complain)
        training = run_training(dataset if request.use_labels else dataset.without_labels(), options, progress)
        for note in training.notes:
            workbench.tell(note)
        workbench.start_recipe(
            training.recipe, unused_path(workbench.path or Path.cwd() / f"{library.folder.stem}.oksa")
        )

    workbench.start_job("Training", work)


@api.post("retrain")
def train_again(workbench: Workbench, request: RetrainRequest) -> None:
    """Start the job that builds the maps anew from the open images, and carries the painted classes over."""
    old, library = workbench.painting, workbench.images

    def work(progress: Progress) -> None:
        recipe, dataset = old.recipe, library.readable(progress, workbench.complain)
        if request.map == "detection":
            recipe = retrain(recipe, dataset, old.weights["detection"], progress=progress)
        try:
            options: dict[str, Any] = {"progress": progress, "take_in_unknown": request.take_in_unknown}
            recipe = rebuild_recognition(recipe, dataset, old.weights["recognition"], **options)
        except NoSuspects:
            if request.map == "recognition":
                raise
            workbench.tell("Nothing is suspect in these images, so the recognition map stays as it was.")
        recipe = workbench.with_examples_placed(recipe, progress)
        effects = retraining_effects(list(library.held.values()), old.recipe, recipe, progress)
        with workbench.changing() as timeline:
            timeline.advance(old.moved_to(recipe))
        workbench.tell("Your painted classes are carried over. Look along the boundaries before you push.")
        for text, is_warning in effects:
            workbench.notices.post(text, failed=is_warning)

    workbench.start_job("Retraining" if request.map == "detection" else "Rebuilding the recognition map", work)


@api.post("stop")
def stop(workbench: Workbench) -> None:
    """Stop the running job."""
    if workbench.job:
        workbench.job.stop()
