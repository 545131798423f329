"""Routes for correcting labels, and exporting them."""

from oksa_fastpath.errors import OksaError
from oksa_tools.studio.edits import ClassName, OnNodes, class_number
from oksa_tools.studio.exporting import export_labels
from oksa_tools.studio.labels import correct, corrected_dataset
from oksa_tools.studio.library import describe_faults
from oksa_tools.studio.routes.api import Api, PathRequest
from oksa_tools.studio.workbench import Workbench
from oksa_tools.training import Progress

api = Api()


class RelabelRequest(OnNodes, kw_only=True, tag="label"):
    """Asks that the samples on some recognition nodes be labelled with the class of this name."""

    name: ClassName


@api.post("labels/correct")
def correct_labels(workbench: Workbench, request: RelabelRequest) -> None:
    """Start the job that relabels the nodes' samples in every image of the folder."""
    painting, library = workbench.painting, workbench.images
    request.check(painting)
    if request.map != "recognition":
        raise OksaError("labels are corrected on the recognition map")
    class_number(painting, request.name)

    def work(progress: Progress) -> None:
        workbench.corrections.reload()
        corrections, faults = correct(library, painting, set(request.nodes), request.name, progress)
        if corrections:
            with workbench.changing() as timeline:
                timeline.advance(painting.replace(corrections=painting.corrections | corrections))
        workbench.tell(f"Changed the labels of {len(corrections)} of {len(library.dataset.samples)} images.")
        if faults:
            workbench.complain(describe_faults(faults))

    workbench.start_job(f"Labelling as {request.name}", work)


@api.post("labels/discard")
def discard_corrections(workbench: Workbench) -> None:
    """Give the open images their own labels again. Undo brings the corrections back."""
    with workbench.changing() as timeline:
        workbench.check_idle()
        painting = timeline.present
        discarded = dict.fromkeys(workbench.images.corrected(painting))
        timeline.advance(painting.replace(corrections=painting.corrections | discarded))


@api.post("labels/export")
def export(workbench: Workbench, request: PathRequest) -> None:
    """Write the open images' labels, with the corrections, to a new COCO file."""
    path, painting, library = request.resolved(), workbench.painting, workbench.images
    written = export_labels(corrected_dataset(library, painting), library.folder, path)
    with workbench.changing():
        workbench.corrections.mark_exported(library.corrected(painting), painting.corrections)
    workbench.tell(f"Wrote the labels of {written} of {len(library.dataset.samples)} images to {path}")
