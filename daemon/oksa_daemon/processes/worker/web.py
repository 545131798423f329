"""A length of a web is inspected with rows of both neighbours, so that a defect across a cut is seen whole."""

from msgspec import structs

from oksa_daemon.ipc.messages import FaceReport
from oksa_fastpath import Inspector
from oksa_fastpath.regions.region import FaceImage
from oksa_fastpath.regions.silhouette import piece_rows
from oksa_fastpath.result import Defect


def keep_own_rows(report: FaceReport, image: FaceImage, own: range, inspector: Inspector) -> None:
    """Reduce the report of an image to the length that lies in its `own` rows.

    A defect that touches them stays, with its whole size in mm; only its box in px ends at the cuts. One that comes so
    near an end of the image that it may go on is listed in `runs_in` or `runs_out`.
    """
    face, recipe, along = report.face, inspector.recipe, inspector.pixel_size.along
    reach = max(recipe.crack_joining.max_gap, 1) * recipe.features.block  # px
    rows, shown = len(image.pixels), range(*piece_rows(image.spans))  # `shown` are the rows with material
    first, end = max(own.start, shown.start), min(own.stop, shown.stop)
    defects: list[Defect] = []
    for defect in face.defects:
        left, top, width, height = defect.bbox
        if top < own.stop and top + height > own.start:
            if top <= min(reach, own.start):
                report.runs_in.append(len(defects))
            if top + height >= max(rows - reach, own.stop):
                report.runs_out.append(len(defects))
            top_within, bottom_within = max(top, own.start), min(top + height, own.stop)
            x, _, width_mm, length_mm = defect.bbox_mm
            defects.append(
                structs.replace(
                    defect,
                    bbox=(left, top_within - own.start, width, bottom_within - top_within),
                    bbox_mm=(x, round((top - first) * along, 3), width_mm, length_mm),
                )
            )
    fault = face.fault or (None if first < end else "no piece in the image: it shows only the belt")
    report.face = structs.replace(face, defects=defects, length_mm=round(max(end - first, 0) * along, 3), fault=fault)
