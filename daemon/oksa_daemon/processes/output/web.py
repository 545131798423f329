"""Follows a defect from one length of a web into the next, where it runs on past the rows that both lengths share."""

from msgspec import structs

from oksa_daemon.ipc.messages import FaceReport
from oksa_fastpath.result import Defect, Face

_ENDLESS_MM = 1e6


def extend_back(report: FaceReport, earlier: FaceReport) -> None:
    """Add to the defects in `runs_in` what the length before saw of them. Those with no start even so stay there."""
    report.runs_in = _extend(
        report.face, report.runs_in, earlier.face.defects, earlier.runs_in, -earlier.face.length_mm
    )


def extend_on(report: FaceReport, later: FaceReport, offset: float) -> None:
    """Add to the defects in `runs_out` what a length that starts `offset` mm further on saw of them."""
    report.runs_out = _extend(report.face, report.runs_out, later.face.defects, later.runs_out, offset)


def with_endless_defects(report: FaceReport) -> Face:
    """Return the face at its worst: each defect with an end that was never seen goes on and on."""
    defects = list(report.face.defects)
    for index in {*report.runs_in, *report.runs_out}:
        x, y, width, length = defects[index].bbox_mm
        before, after = (_ENDLESS_MM * (index in indices) for indices in (report.runs_in, report.runs_out))
        defects[index] = _stretched(defects[index], (x, y - before, width, before + length + after), defects[index])
    return structs.replace(report.face, defects=defects)


def _extend(
    face: Face, unended: list[int], others: list[Defect], others_unended: list[int], offset: float
) -> list[int]:
    """Add to the face's `unended` defects the `others` that touch them, which lie `offset` mm further along.

    Returns those that have no end still.
    """
    still_unended = []
    for index in unended:
        touching = [other for other, each in enumerate(others) if _touch(face.defects[index], each, offset)]
        for other in touching:
            face.defects[index] = _union(face.defects[index], others[other], offset)
        if set(touching) & set(others_unended):
            still_unended.append(index)
    return still_unended


def _touch(defect: Defect, other: Defect, offset: float) -> bool:
    """Whether two boxes overlap: across in the camera's px, and along in mm from the first one's leading end."""
    (left, _, width, _), (other_left, _, other_width, _) = defect.bbox, other.bbox
    start, other_start = defect.bbox_mm[1], other.bbox_mm[1] + offset
    across = left <= other_left + other_width and other_left <= left + width
    return across and start <= other_start + other.bbox_mm[3] and other_start <= start + defect.bbox_mm[3]


def _union(defect: Defect, other: Defect, offset: float) -> Defect:
    x, y, width, length = defect.bbox_mm
    other_x, other_y, other_width, other_length = other.bbox_mm
    left, start = min(x, other_x), min(y, other_y + offset)
    right, end = max(x + width, other_x + other_width), max(y + length, other_y + offset + other_length)
    columns = [column for each in (defect, other) for column in (each.bbox[0], each.bbox[0] + each.bbox[2])]
    widened = structs.replace(defect, bbox=(min(columns), defect.bbox[1], max(columns) - min(columns), defect.bbox[3]))
    return _stretched(widened, (left, start, right - left, end - start), other)


def _stretched(defect: Defect, box: tuple[float, float, float, float], like: Defect) -> Defect:
    """Return the defect with a longer box. Each added mm adds as much area as a mm of `like` has."""
    area = defect.area_mm2 + (box[3] - defect.bbox_mm[3]) * like.area_mm2 / like.bbox_mm[3]
    return structs.replace(defect, bbox_mm=tuple(round(mm, 3) for mm in box), area_mm2=round(area, 3))
