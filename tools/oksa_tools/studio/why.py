"""Why one piece got its grade and its value, as the page draws it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from oksa_fastpath.grading.explanation import Explanation
from oksa_fastpath.grading.wording import describe_cause
from oksa_fastpath.result import Cause, Defect, PixelSize, Result
from oksa_tools.pictures.piece import FaceView


class ShownFace(NamedTuple):
    """One face of the piece. `key` is that of its board, or None if its pixels are only a plain panel."""

    view: FaceView
    pixel_size: PixelSize
    name: str
    key: str | None


def describe_why(faces: Sequence[ShownFace], result: Result, why: Explanation | None) -> dict[str, Any]:
    """Return the faces, the defects, the parts and each broken limit. The defects' `bbox` are on the faces' views.

    A `box` is in mm: from the piece's leading end, from the image's left border, the length and the width.
    """
    deciding = set(result.cause.defects if result.cause else ())
    return {
        "grade": result.grade,
        "accept": result.accept,
        "reason": result.reason,
        "value": result.value,
        "uncutValue": why and why.uncut_value,
        "sizes": [size for size in (result.length_mm, result.width_mm, result.thickness_mm) if size],
        "parts": result.parts,
        "faces": [
            {"name": face.name, "key": face.key, "box": _box(face, (0, 0, *face.view.pixels.shape[1::-1]))}
            for face in faces
        ],
        "defects": [
            {
                "name": defect.class_name,
                "face": defect.face,
                "box": _box(faces[defect.face], defect.bbox),
                "bbox": defect.bbox,
                "size": defect.bbox_mm[2:],
                "deciding": index in deciding,
            }
            for index, defect in enumerate(result.defects)
        ],
        "missed": [
            {
                "grade": missed.grade,
                "value": missed.value,
                "places": [_place(cause, faces, result.defects) for cause in missed.causes],
            }
            for missed in (why.missed if why else ())
        ],
        "gains": why.gains if why else [],
    }


def _box(face: ShownFace, bbox: Sequence[int]) -> tuple[float, ...]:
    (x, y, width, height), size = bbox, face.pixel_size
    return (y - face.view.leading_row) * size.along, x * size.across, height * size.along, width * size.across


def _place(cause: Cause, faces: Sequence[ShownFace], defects: list[Defect]) -> dict[str, Any]:
    return {
        "rule": cause.rule,
        "finding": describe_cause(cause).removeprefix(f"not {cause.grade}: {cause.rule}: "),
        "faces": [faces[number].name for number in sorted({defects[index].face for index in cause.defects})],
        "start": cause.start_mm,
        "end": cause.end_mm,
        "defects": cause.defects,
    }
